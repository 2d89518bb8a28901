"""Paths of the inclusion, and the last stretch of each."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.core.compiler import Step, compile_kernel
from restpoint.core.cores import on_cores
from restpoint.games.tabular.policies import as_chances
from restpoint.learners.tabular.greedy import flow_steps
from restpoint.learners.tabular.greedy.flow_steps import (
    DURATION,
    ERROR,
    RATE,
    RESTS,
    SAMPLES,
    SHORTEST,
    STEPS,
)
from restpoint.learners.tabular.greedy.trembling import TremblingGame

LONGEST = 1e12  # in the ODE's time

_PRECISION = 1e-4  # as a share of the stakes
_STEP, _STEPS = 0.01, 30_000  # near a tie, and the most on one path for each state
_MOST_PATH_WORK = 2.5e8  # operations
_SAMPLES = 1024
_FIRST_DURATION = 20.0  # times the horizon, 1 / (1 - discount)
_ARGUMENTS = ", ".join(inspect.signature(flow_steps.follow).parameters)
_SOURCE = f"def kernel({_ARGUMENTS}):\n    follow({_ARGUMENTS})\n"

_kernels: list[Step] = []  # one serves every game, since no shape is compiled into it


@dataclass(frozen=True, eq=False)
class Ending:
    """The last stretch of a path."""

    rests: bool  # whether its regime is sure to last
    step: float  # of the learners' own recursion; NaN if Euler's method was used throughout
    duration: float  # of the whole path, in the ODE's time
    q: Array  # [sample, player, state, action], at even times; one sample if it rests
    regimes: Indexes  # [sample, player, state]

    @cached_property
    def shares(self) -> Array:
        """[player, state, action]: the share of the time for which each action is greedy."""
        return np.asarray(as_chances(self.regimes, self.q.shape[-1]).mean(axis=0))


def work_per_step(shape: tuple[int, ...]) -> int:
    """Roughly the operations in one step, for policies of this shape."""
    players, states, actions = shape
    return players * states * actions * (states + 10) + states**3 // 10 + 30


def most_steps(shape: tuple[int, ...]) -> int:
    """The limit for one path."""
    return int(min(_STEPS * shape[1], _MOST_PATH_WORK / work_per_step(shape)))


@dataclass(frozen=True)
class Flow:
    game: TremblingGame
    waits: Mask  # [player, state]: where a firm that takes turns does not move

    def drift(self, q: Array) -> Array:
        """The field at one point, [player, state, action]."""
        work = self._advance(np.array(q, order="C"), 1, 0)[2]
        return np.asarray(work[ERROR] * work[RATE])

    def path(self, start: Array, duration: float) -> Array:
        """[sample, player, state, action]: from the start, until it is sure to rest."""
        samples, clock, _ = self._advance(
            np.array(start, order="C"), duration, most_steps(start.shape)
        )
        return np.concatenate([start[None], samples[: int(clock[SAMPLES])]])

    def endings(self, starts: Iterable[Array], workers: int | None = None) -> list[Ending]:
        self.drift(np.zeros(self.game.model.shape))  # compiles, before each thread would
        return on_cores(self._ending, [*starts], workers, lambda done: None)

    def regimes(self, q: Array) -> Indexes:
        return np.where(self.game.allowed, q, -np.inf).argmax(axis=-1)

    def _ending(self, start: Array) -> Ending:
        """Follows a path over stretches that double, until it rests or has used its steps."""
        q, total, kept = np.array(start, order="C"), 0.0, start[None]
        duration = _FIRST_DURATION / (1 - float(self.game.model.discount.max()))
        steps = most_steps(start.shape)
        while total < LONGEST:
            samples, clock, _ = self._advance(q, duration, steps)
            filled = int(clock[SAMPLES])
            if clock[RESTS]:
                kept, total = q[None], total + duration * filled / _SAMPLES
                break
            if filled > _SAMPLES // 2 or (filled and not total):
                kept, total = samples[:filled], total + duration * filled / _SAMPLES
            if (steps := steps - int(clock[STEPS])) < 1.2 * clock[STEPS]:
                break
            duration *= 2
        return Ending(bool(clock[RESTS]), np.nan, total, kept, self.regimes(kept))

    def _advance(self, q: Array, duration: float, steps: int) -> tuple[Array, ...]:
        """Moves `q` on, and gives the arrays `samples`, `clock` and `work` of `follow`."""
        clock, (players, states, _) = np.zeros(5), q.shape
        clock[[DURATION, SHORTEST, STEPS]] = duration, _STEP * max(1, states / 3), steps
        given = np.zeros((_SAMPLES if steps else 1, *q.shape)), clock, np.zeros((4, *q.shape))
        scratch = np.zeros((states, states)), np.zeros((players + 1, states), dtype=np.intp)
        arguments = *self._tables, q, *given, *scratch
        if not _kernels:
            _kernels.append(compile_kernel(_SOURCE, {"follow": flow_steps.follow}, *arguments))
        _kernels[0](*arguments)
        return given

    @cached_property
    def _tables(self) -> tuple[Any, ...]:
        game, model = self.game, self.game.model
        updates = game.updates * (game.speeds[:, None] * ~self.waits)[..., None, None]
        tables = game.options, self.waits, game.rewards, game.moves, game.chain, updates
        by_player = model.strides, model.discount.astype(float), _PRECISION * model.stakes
        return tuple(np.array(table, order="C") for table in (*tables, *by_player))
