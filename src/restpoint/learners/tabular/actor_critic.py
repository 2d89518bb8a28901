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
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.schedule import Rate, Schedule, rate
from restpoint.learners.tabular.base import Pace, PlayerView, kept_values
from restpoint.learners.tabular.softmax_q import PayoffBased
from restpoint.learners.tabular.steps import mean, move_toward, play_policy, softmax, start_policy


class ActorCritic(PayoffBased):
    """A slow actor that follows the smooth best response to a fast critic."""

    kind: Literal["actor-critic"] = "actor-critic"
    step: Rate = Schedule(power=1, offset=1000, scale=2)
    critic_step: Rate = Schedule(power=0.55, offset=100, scale=2)

    def variables(self, model: TabularGame, player: int) -> dict[str, Pace]:
        return {"policy": Pace(self.step), "q": Pace(self.critic_step, when_played=True)}

    def mixes(self, view: PlayerView) -> Array:
        return view.own["policy"]

    def targets(self, view: PlayerView, plays: Array) -> dict[str, Array]:
        earned = (view.own["policy"] * view.own["q"]).sum(axis=-1)
        return {"policy": view.logit(view.own["q"]), "q": view.payoffs(plays, earned)}

    def program(self, model: TabularGame, player: int, periods: int) -> Program:
        layout, values = self.memory_with_values(model, player)
        return Program(
            layout=[*layout, ("response", np.float64, model.shape[2:])],
            values=values | {"q": values["value"] * model.allowed[player]},
            start=start_policy,
            act=play_policy,
            learn=_learn,
            recorded=("q", "value"),
            kept=kept_values(model),
            policy=(np.float64, model.shape[1:]),
        )


@inline
def _learn(
    me: Record, period: int, state: int, action: int, payoff: float, next_state: int
) -> None:
    me.visits[state] += 1
    q, policy, visits = me.q[state], me.policy[state], me.visits[state]
    softmax(q, me.counts[state], rate(me.temperature[state], visits), me.response)
    move_toward(policy, me.response, rate(me.step[state], visits))
    target = payoff if next_state < 0 else payoff + me.discount * me.value[next_state]
    q[action] += rate(me.critic_step[state], visits) * (target - q[action])
    me.value[state] = mean(policy, q)
