"""Paths of the inclusion by the learners' own recursion, with a small and constant step."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from restpoint.core.arrays import Array
from restpoint.core.cores import on_cores
from restpoint.engine.matchup import Matchup
from restpoint.learners.tabular.changes import noting_changes
from restpoint.learners.tabular.greedy.rows import Rows
from restpoint.learners.tabular.greedy.trembling import TremblingGame
from restpoint.learners.tabular.q_learning import QLearning

LARGEST_STEP = 1e-3

_SMALLEST_STEP = 1e-4
_SAMPLES = 512


@dataclass(frozen=True)
class Recursion:
    """Points are in the terms of `game`: for every state, and measured from its levels."""

    rows: Rows
    learners: Sequence[Any]
    game: TremblingGame
    explorations: Array  # [player]
    own_step: float  # the largest of the learners' steps

    @property
    def step(self) -> float:
        return float(np.clip(self.own_step, _SMALLEST_STEP, LARGEST_STEP))

    def late_paths(self, starts: Sequence[Array], periods: int) -> list[Array]:
        """[sample, player, state, action]: the second half of each path, at even times.

        `periods` are for the largest step, and a smaller one takes more in proportion.
        """
        if not starts:
            return []
        total = int(periods * LARGEST_STEP / self.step)
        matchup = self._matchup(total)
        matchup.warm([1])
        times = np.linspace(total / 2, total, _SAMPLES).astype(int).tolist()
        return on_cores(
            partial(self._path, matchup, times), [*enumerate(starts)], None, lambda done: None
        )

    def _matchup(self, periods: int) -> Matchup:
        played, learners = self.rows.played, [*self.learners]
        for i in self.game.learners:
            held = {"step": self.step * self.game.speeds[i], "exploration": self.explorations[i]}
            learners[i] = QLearning(update=learners[i].update, initial=0, **held)
        programs = [learner.program(played, i, periods) for i, learner in enumerate(learners)]
        return Matchup(played.arena(), [noting_changes(own, played) for own in programs])

    def _path(self, matchup: Matchup, times: list[int], numbered: tuple[int, Array]) -> Array:
        (number, start), levels = numbered, self.game.levels[:, None, None]
        runs, histories = matchup.new_batch(0, range(number, number + 1))
        first = np.where(
            self.rows.played.allowed, self.rows.by_observation(start) + levels, -np.inf
        )
        held = {i: runs[matchup.player_keys[i]]["q"][0] for i in self.game.learners}
        for i, q in held.items():
            q[...] = first[i]
        samples = np.zeros((len(times), *first.shape))
        for sample, until in zip(samples, times, strict=True):
            matchup.kernel(runs, histories, until)
            for i, q in held.items():
                sample[i] = q - levels[i]
        return self.rows.in_every_state(np.where(np.isfinite(samples), samples, 0))
