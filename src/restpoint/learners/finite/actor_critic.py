"""`actor-critic`: sees only the state, its own action and its own payoff.

It plays its policy pi (Leslie and Collins, 2003). In the state s where it played the action a,

    pi(s) <- pi(s) + step (softmax(Q(s) / temperature) - pi(s))
    Q(s, a) <- Q(s, a) + critic_step (payoff + discount pi(next) . Q(next) - Q(s, a))

With the critic on the faster timescale, the slow ODE is the smooth best-response dynamics.
"""

from typing import Literal

import numpy as np

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import inline
from restpoint.engine.parts import Program
from restpoint.games.finite.model import FiniteModel
from restpoint.learners.finite.base import Pace, Seat
from restpoint.learners.finite.q_learning import PayoffBased
from restpoint.learners.finite.steps import mean, move_toward, play_policy, soften, start_policy
from restpoint.learners.schedule import Rate, Schedule, rate


class ActorCritic(PayoffBased):
    """A slow actor that follows the smooth best response to a fast critic."""

    kind: Literal["actor-critic"] = "actor-critic"
    step: Rate = Schedule(power=1, offset=1000, scale=2)
    critic_step: Rate = Schedule(power=0.55, offset=100, scale=2)

    def variables(self, model: FiniteModel, player: int) -> dict[str, Pace]:
        return {"policy": Pace(self.step), "q": Pace(self.critic_step, when_played=True)}

    def mixes(self, seat: Seat) -> Array:
        return seat.own["policy"]

    def targets(self, seat: Seat, plays: Array) -> dict[str, Array]:
        earned = (seat.own["policy"] * seat.own["q"]).sum(axis=-1)
        return {"policy": seat.logit(seat.own["q"]), "q": seat.payoffs(plays, earned)}

    def program(self, model: FiniteModel, player: int, periods: int) -> Program:
        layout, values = self.memory(model, player)
        return Program(
            layout=[*layout, ("response", np.float64, model.shape[2:])],
            values=values | {"q": values["value"] * model.allowed[player]},
            start=start_policy,
            act=play_policy,
            learn=_learn,
            needs=("ended",),
            recorded=("q", "value"),
        )


@inline
def _learn(
    me: Record,
    history: Array,
    period: int,
    state: int,
    action: int,
    payoff: float,
    following: int,
    ended: bool,
) -> None:
    me.visits[state] += 1
    q, policy, visits = me.q[state], me.policy[state], me.visits[state]
    soften(q, me.counts[state], rate(me.temperature[state], visits), me.response)
    move_toward(policy, me.response, rate(me.step[state], visits))
    target = payoff if ended else payoff + me.discount * me.value[following]
    q[action] += rate(me.critic_step[state], visits) * (target - q[action])
    me.value[state] = mean(policy, q)
