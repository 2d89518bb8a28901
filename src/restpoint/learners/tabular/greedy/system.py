"""Epsilon-greedy Q-learners in a game that is written out: their rest points and attractors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.stability import Stability
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import TabularGame
from restpoint.games.tabular.policies import as_chances, own_policy
from restpoint.learners.tabular.greedy.attractors import Attractor, apart, attractors_from
from restpoint.learners.tabular.greedy.flows import Flow, most_steps, work_per_step
from restpoint.learners.tabular.greedy.points import Points, resting_q, time_in_regimes
from restpoint.learners.tabular.greedy.recursion import Recursion
from restpoint.learners.tabular.greedy.rows import Rows
from restpoint.learners.tabular.greedy.sliding import sliding_points
from restpoint.learners.tabular.greedy.strict import Found, strict_points
from restpoint.learners.tabular.greedy.trembling import TremblingGame

VANISHING = 1e-6  # the exploration that stands for one which has died out
MOST_FOLLOWED = 1500  # operations in a step

_STARTS, _STARTS_WORK = (12, 48), 6e8  # the fewest and the most, and their operations
_MOST_TESTED = 16  # sliding points
_JITTER = 0.01  # as a share of the stakes
_ABOUT = 0.4  # an attractor is about a sliding point if its shares of time differ by less


class Survey(NamedTuple):
    """Where paths lead. Positions are among the `attractors`."""

    attractors: list[Attractor]
    rest_points: Indexes  # [attractor]: the position of the point that it is at or about, or -1
    scattered: Indexes  # reached from uniformly drawn Q
    own: Indexes  # reached from beside the learners' own first Q
    tested: Indexes  # the positions of the sliding points from beside which a path came to an end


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
            played.uniform[i] if own.is_greedy else own_policy("policy", own.policy, played, i)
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

    @cached_property
    def value_range(self) -> tuple[Array, Array]:
        """[player]: the lowest and the highest Q that a policy can earn, less the game's levels."""
        model = self.model
        ends = model.middle + np.outer([-0.5, 0.5], np.maximum(model.payoff_range, model.stakes))
        if model.lasts_by_chance:
            ends = np.array([np.minimum(ends[0], 0), np.maximum(ends[1], 0)])
        low, high = ends / (1 - model.discount * (1 - model.mean_ending)) - self.game.levels
        return low, high

    def scattered(self, random: np.random.Generator, count: int) -> Array:
        """Points with every entry of Q drawn uniformly from the `value_range`."""
        low, high = (end[:, None, None] for end in self.value_range)
        return random.uniform(low, high, (count, *self.model.shape))

    def jittered(self, random: np.random.Generator, q: Array) -> Array:
        """Points close by, since a path that starts with the players alike keeps them so."""
        return q + _JITTER * self.model.stakes[:, None, None] * random.uniform(-1, 1, q.shape)

    def _own_starts(self, random: np.random.Generator, count: int) -> Array:
        q = np.zeros((count, *self.played.shape))
        for i in self.game.learners:
            first, spread = self.learners[i].first_q(self.played, i)
            q[:, i] = first + spread * random.random(q[:, i].shape) - self.game.levels[i]
        return self.jittered(random, self.rows.in_every_state(q))

    @cached_property
    def survey(self) -> Survey:
        shape, random = self.model.shape, np.random.default_rng(0)
        count = int(np.clip(_STARTS_WORK / (most_steps(shape) * work_per_step(shape)), *_STARTS))
        starts = [self.scattered(random, count - count // 3), self._own_starts(random, count // 3)]
        return self._surveyed(self.points, *starts)

    def tested(self, points: Points) -> Survey:
        """A brief survey, only from beside the sliding `points`."""
        nothing = np.empty((0, *self.model.shape))
        return self._surveyed(points, nothing, nothing)

    def _surveyed(self, points: Points, scattered: Array, own: Array) -> Survey:
        """Follows these starts, and others beside the first of the sliding `points`."""
        game, random = self.game, np.random.default_rng(1)
        q, shares = resting_q(game, points)[:, 0], self.shares(points)
        sliding = np.flatnonzero(points.is_sliding)
        tested = sliding[: _MOST_TESTED // (1 + work_per_step(game.model.shape) // 400)]
        tested = tested.repeat(2 if len(tested) <= 2 else 1)
        beside = self.jittered(random, q[tested])
        attractors, places = attractors_from(
            self.flow,
            self.recursion,
            np.concatenate([scattered, own]),
            beside,
            is_brief=not len(own),
        )
        positions = []
        for attractor in attractors:
            gaps = apart(game, shares, attractor.shares)
            is_near = (
                points.is_sliding & (gaps < _ABOUT) if attractor.kind == "sliding" else gaps == 0
            )
            gaps = (
                gaps
                + np.abs((q - attractor.q) * game.allowed / self.model.stakes[:, None, None]).max(
                    axis=(1, 2, 3)
                )
                / 1000
            )
            found = is_near.any() and attractor.kind != "unresolved"
            positions.append(np.where(is_near, gaps, np.inf).argmin() if found else -1)
        reached = np.split(places, np.cumsum([len(scattered), len(own)]))
        has_ended = np.array([attractors[k].kind != "unresolved" for k in reached[2]], dtype=bool)
        tested = np.unique(tested[has_ended])
        return Survey(
            attractors, np.array(positions, dtype=np.intp), reached[0], reached[1], tested
        )


def stability_of(points: Points, survey: Survey | None) -> NDArray[np.str_]:
    """[point]: a strict point attracts. A sliding one is stable if some path stays about it.

    It is unstable if a path from beside it ended elsewhere, and otherwise there is no verdict.
    """
    verdicts = np.where(points.is_sliding, Stability.SET_VALUED, Stability.STABLE)
    if survey:
        verdicts[survey.tested] = Stability.UNSTABLE
        verdicts[survey.rest_points[survey.rest_points >= 0]] = Stability.STABLE
    return verdicts


def are_greedy(learners: Sequence[Any]) -> bool:
    """Whether some are Q-learners whose field jumps, and all the others are fixed."""
    jumps = [own.is_greedy and not own.is_smooth for own in learners]
    return any(jumps) and all(
        jump or own.kind == "fixed" for jump, own in zip(jumps, learners, strict=True)
    )
