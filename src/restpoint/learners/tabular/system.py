"""Learners in a finite game as a system: logit equilibria, judged by the learners' own ODE."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.rest_points import RestPoints
from restpoint.dynamics.search import Search
from restpoint.dynamics.stability import Stability, Timescales
from restpoint.games.tabular.dense import DenseGame
from restpoint.learners.tabular.base import MixedLearner
from restpoint.learners.tabular.flows import FiniteMotion
from restpoint.learners.tabular.ode import LearningODE
from restpoint.solvers.tabular.field import EquilibriumField
from restpoint.solvers.tabular.search import find_equilibria


@dataclass(frozen=True)
class LearnersRestPoints(RestPoints[EquilibriumField]):
    """Points are flattened policies; `timescales` are of the coordinates of `ode`."""

    ode: LearningODE

    def jacobian(self, position: int) -> Array | Stability:
        return _jacobian(self.ode, self.sets[position].point)


@dataclass(frozen=True)
class FiniteSystem:
    model: DenseGame
    learners: Sequence[MixedLearner]

    @cached_property
    def ode(self) -> LearningODE:
        # To a user's rule, the level of payoffs may matter.
        custom = any(learner.is_custom for learner in self.learners)
        return LearningODE(self.model if custom else self.model.centred, self.learners)

    @property
    def fields(self) -> list[EquilibriumField]:
        return [self.ode.equilibria]

    @property
    def timescales(self) -> Timescales:
        return self.ode.timescales

    @cached_property
    def motion(self) -> FiniteMotion:
        return FiniteMotion.of(self.ode)

    def why_none(self) -> str | None:
        return self.ode.why_none()

    def search(self) -> LearnersRestPoints:
        return self._found

    @cached_property
    def _found(self) -> LearnersRestPoints:
        field = self.ode.equilibria
        if self.why_none():
            return LearnersRestPoints(field, Search([], 0, True), Timescales.single(0), self.ode)
        search = find_equilibria(field, self.model)
        return LearnersRestPoints(field, search, self.timescales, self.ode)

    def polish(self, roots: Array) -> Array:
        return self.ode.equilibria.polish(roots)

    def jacobians(self, roots: Array, version: int) -> list[Array | Stability]:
        return [_jacobian(self.ode, point) for point in (self.polish(roots) if len(roots) else ())]

    def pieces(self, point: Array, version: int) -> Indexes:
        return self.ode.equilibria.pieces(point)


def _jacobian(ode: LearningODE, point: Array) -> Array | Stability:
    if ode.unsmoothed.any() and not _is_strict(ode, point):
        return Stability.NOT_APPLICABLE
    (rest,) = ode.lift(point.reshape(1, *ode.model.shape), at_rest=True)
    return ode.in_units(ode.jacobian(rest))


def _is_strict(ode: LearningODE, point: Array) -> bool:
    """Whether all who respond exactly are Q-learners with no tie, so that no jump is near."""
    exact = np.flatnonzero(ode.unsmoothed).tolist()
    if not all(ode.learners[i].is_greedy for i in exact) or ode.equilibria.has_tie(point):
        return False
    chosen = point.reshape(ode.model.shape) - ode.equilibria.choices.given
    return bool(((chosen[exact] > 1e-9).sum(axis=-1) <= 1).all())
