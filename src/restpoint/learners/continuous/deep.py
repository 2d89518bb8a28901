"""`deep-actor-critic`: the learner of Possnig's section 5, with a neural critic.

Each period it plays its policy, or with probability `exploration` a uniform draw; adds the state,
its own action, its own payoff and the next state to its replay window; and moves (equation 4)

    x <- x + step_n (argmax_a Q~(s, a) - x + M).

The compiled step draws minibatches from the window. Every `train_every` periods the engine hands
them to `network`, which trains all the runs of a batch at once. The critic's bias has no closed
form, so the limiting field is taken to be F_B, and the critic's error is measured instead.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import inline
from restpoint.core.errors import InputError
from restpoint.core.records import record_type
from restpoint.core.settings import Number, Whole
from restpoint.engine.parts import Hook, Program
from restpoint.engine.random import normal, uniform
from restpoint.games.continuous.model import ContinuousModel
from restpoint.learners.continuous.actor import (
    ContinuousLearner,
    Follower,
    actor_layout,
    explore,
    move_actor,
    start_actor,
    unexplored,
)
from restpoint.learners.continuous.critic import scaled
from restpoint.learners.continuous.window import window_capacity
from restpoint.learners.schedule import SCHEDULE, Rate, Schedule
from restpoint.solvers.continuous.field import Aim, true_aim

GRID = 17  # the actions, evenly spaced, at which the critic's Q is searched and recorded

_SAMPLE = 4  # floats: state, scaled action, payoff, next state


class DeepActorCritic(Follower):
    """Moves toward the best action of a neural network trained on its own recent experience."""

    kind: Literal["deep-actor-critic"] = "deep-actor-critic"
    exploration: Rate = Schedule(scale=0.2)
    hidden: list[Whole] = Field(
        [32, 32], min_length=1, max_length=8, description="Give each layer's width, as in [32, 32]."
    )
    learning_rate: Rate = Schedule(scale=0.002)
    batch_size: Whole = Field(128, ge=1, le=65_536)
    train_every: Whole = Field(256, ge=1, le=10**6)
    updates: Whole = Field(4, ge=1, le=256)
    target_every: Whole = Field(1, ge=1)
    window_power: Number = Field(0.75, ge=0, le=1, description="Give v for a window of periods^v.")
    window_scale: Number = Field(1.0, gt=0, le=1e12)

    @property
    def lasting_exploration(self) -> float:
        return self.exploration.limit

    def is_biased(self) -> bool:
        return False

    def why_no_field(self) -> str | None:
        return unexplored(self.exploration) or super().why_no_field()

    def caveat(self) -> str | None:
        return (
            "A neural critic's bias is not known in advance, so this prediction takes its best "
            "responses to be exact (the field F_B)."
        )

    def check(self, model: ContinuousModel, player: int) -> None:
        super().check(model, player)
        if not 1 <= min(self.hidden) <= max(self.hidden) <= 1024:
            raise InputError("hidden", "has a width that is not from 1 to 1,024.", self.hidden)

    def aim(
        self, model: ContinuousModel, player: int, learners: Sequence[ContinuousLearner]
    ) -> Aim:
        return true_aim(model, player)

    def program(self, model: ContinuousModel, player: int, periods: int) -> Program:
        from restpoint.learners.continuous.network import Network

        states = len(model.states)
        network = Network(states, tuple(self.hidden), GRID)
        capacity = window_capacity(periods, self.window_power, self.window_scale)

        def train(memories: Record, histories: Array, period: int, platform: str = "cpu") -> None:
            rounds = period // self.train_every
            learnt, (level, spread) = memories["critic"], _payoff_scale(memories, period)
            samples = memories["samples"].copy()
            samples[..., 2] = (samples[..., 2] - level[:, None, None]) / spread[:, None, None]
            pace = self.learning_rate.at(period), (rounds - 1) * self.updates
            state, q, best = network.train(
                learnt["state"], learnt["target"], samples, model.discount[player], *pace, platform
            )
            learnt["state"] = state
            memories["diverged"] |= ~np.isfinite(q).all(axis=(1, 2))
            if rounds % self.target_every == 0:
                learnt["target"] = q.max(axis=-1)
            memories["q"] = q * spread[:, None, None]
            memories["aim"] = model.middle[player] + best * model.width[player] / 2

        # The weights, then Adam's two moments; and the target network's value of each state.
        critic = record_type(
            [("state", np.float32, (3, network.size)), ("target", np.float32, (states,))]
        )
        scalars = (
            "lower",
            "upper",
            "window_power",
            "window_scale",
            "first_payoff",
            "total",
            "squares",
        )
        return Program(
            layout=[
                *actor_layout(states),
                *((name, np.float64) for name in scalars),
                *((name, np.int64) for name in ("capacity", "train_every", "newest", "waited")),
                ("exploration", SCHEDULE),
                ("critic", critic),
                ("first_spread", np.float32, (network.size,)),
                ("samples", np.float32, (self.updates, self.batch_size, _SAMPLE)),
                ("q", np.float64, (states, GRID)),
            ],
            values={
                **self.actor_values(model, player),
                **self.model_dump(
                    include={"exploration", "window_power", "window_scale", "train_every"}
                ),
                "capacity": capacity,
                "first_spread": network.first_spread(),
            },
            start=_start,
            act=explore,
            learn=_learn,
            needs=("past",),
            history_length=_SAMPLE * capacity,
            hook=Hook(
                self.train_every, train, compiles=True, on_gpu=partial(train, platform="gpu")
            ),
            recorded=("q",),
        )


def _payoff_scale(memories: Record, period: int) -> tuple[Array, Array]:
    """The mean and standard deviation of each run's payoffs so far, from its first."""
    level = memories["total"] / period
    spread = np.sqrt(np.maximum(memories["squares"] / period - level**2, 0))
    return level, np.where(spread > 0, spread, 1.0)


def _start(me: Record) -> None:
    start_actor(me)
    for index in range(len(me.first_spread)):
        me.critic.state[0, index] = me.first_spread[index] * normal(me)


@inline
def _learn(
    me: Record, period: int, state: int, action: float, payoff: float, next_state: int, past: Array
) -> None:
    if period == 1:
        me.first_payoff = payoff  # sums of payoffs from this level keep their digits
    payoff -= me.first_payoff
    me.total += payoff
    me.squares += payoff * payoff
    me.newest = me.newest + 1 if me.newest + 1 < me.capacity else 0
    at = _SAMPLE * me.newest
    past[at], past[at + 1] = state, scaled(me, action)
    past[at + 2], past[at + 3] = payoff, next_state
    me.waited += 1
    if me.waited == me.train_every:
        me.waited = 0
        _draw_samples(me, past, period)
    move_actor(me, period)


def _draw_samples(me: Record, past: Array, period: int) -> None:
    held = min(period, math.ceil(me.window_scale * period**me.window_power))
    for update in range(len(me.samples)):
        for row in range(me.samples.shape[1]):
            place = me.newest - int(uniform(me) * held)
            at = _SAMPLE * (place + me.capacity if place < 0 else place)
            for entry in range(_SAMPLE):
                me.samples[update, row, entry] = past[at + entry]
