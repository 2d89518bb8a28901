"""Epsilon-greedy Q-learners in a game that is written out: their field and rest points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from restpoint.core.arrays import Array
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import TabularGame
from restpoint.games.tabular.policies import as_chances
from restpoint.learners.tabular.greedy.flows import Flow, work_per_step
from restpoint.learners.tabular.greedy.points import Points, time_in_regimes
from restpoint.learners.tabular.greedy.recursion import Recursion
from restpoint.learners.tabular.greedy.rows import Rows
from restpoint.learners.tabular.greedy.sliding import sliding_points
from restpoint.learners.tabular.greedy.strict import Found, strict_points
from restpoint.learners.tabular.greedy.trembling import TremblingGame

VANISHING = 1e-6  # the exploration that stands for one which has died out
MOST_FOLLOWED = 1500  # operations in a step


@dataclass(frozen=True, eq=False)
class GreedySystem:
    """Each player is a Q-learner or is fixed.

    Exploration is that of `period`, or by default its limit. One that has died out is taken as
    `least_exploration`. `horizon` is the period at which the learners' steps are compared.
    """

    played: TabularGame
    learners: Sequence[Any]
    horizon: float
    period: float | None = None
    least_exploration: float = VANISHING

    @property
    def model(self) -> DenseGame:
        return self.played.dense

    @cached_property
    def explorations(self) -> Array:
        """[player]: the chance of a uniform draw."""
        chances = np.zeros(len(self.learners))
        for i, learner in enumerate(self.learners):
            if learner.is_greedy:
                chances[i] = learner.exploration_at(self.period) or self.least_exploration
        return chances

    @cached_property
    def _steps(self) -> Array:
        """[player]: 0 for a fixed one."""
        return np.array(
            [
                max(own.step.at(self.horizon), 1e-300) if own.is_greedy else 0
                for own in self.learners
            ]
        )

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.played)

    @cached_property
    def game(self) -> TremblingGame:
        played, is_greedy = self.played, self._steps > 0
        # A learner draws from these chances when it explores, and a fixed player always does.
        drawn = [
            played.uniform[i] if own.is_greedy else own.policy_in(played, i)
            for i, own in enumerate(self.learners)
        ]
        draws = np.where(is_greedy, self.explorations, 1)[:, None, None, None]
        chances = (1 - draws) * np.eye(played.shape[-1]) + draws * self.rows.in_every_state(
            np.array(drawn)
        )[:, :, None]
        is_synchronous = [own.is_greedy and own.update == "synchronous" for own in self.learners]
        return TremblingGame(
            self.model, chances, self._steps / self._steps.max(), np.array(is_synchronous)
        )

    @cached_property
    def strict(self) -> Found:
        return strict_points(self.game)

    @cached_property
    def sliding(self) -> Found:
        return sliding_points(self.game, self.strict.points)

    @cached_property
    def points(self) -> Points:
        """The strict points, and then the sliding ones."""
        return Points.joined([self.strict.points, self.sliding.points])

    def shares(self, points: Points) -> Array:
        """[point, player, state, action]: the share of the time for which each action is greedy."""
        regimes, weights = time_in_regimes(self.game, points)
        return np.einsum("pc,pcisa->pisa", weights, as_chances(regimes, self.model.shape[-1]))

    @property
    def can_be_followed(self) -> bool:
        return work_per_step(self.model.shape) <= MOST_FOLLOWED

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.game, self.rows.waits)

    def drift(self, q: Mapping[int, Array]) -> Array:
        """The mean update per period and unit step, at each learner's Q [observation, action].

        It lists the entries that exist, for one learner after another.
        """
        game, whole = self.game, np.zeros(self.played.shape)
        for i, own in q.items():
            whole[i] = own - game.levels[i]
        drift = self.rows.by_observation(self.flow.drift(self.rows.in_every_state(whole)))
        return np.concatenate([drift[i][self.played.allowed[i]] / game.speeds[i] for i in q])

    @property
    def recursion(self) -> Recursion:
        return Recursion(
            self.rows, self.learners, self.game, self.explorations, float(self._steps.max())
        )


def are_greedy(learners: Sequence[Any]) -> bool:
    """Whether some are Q-learners whose field jumps, and all the others are fixed."""
    jumps = [own.is_greedy and not own.is_smooth for own in learners]
    return any(jumps) and all(
        jump or own.is_fixed for jump, own in zip(jumps, learners, strict=True)
    )
