"""The rest points of learners in a finite game: logit equilibria, judged by the learners' ODE."""

from dataclasses import dataclass
from functools import cached_property

from restpoint.core.arrays import Array
from restpoint.dynamics.rest_points import RestPoints
from restpoint.dynamics.stability import Spectrum, Stability, judge, spectrum
from restpoint.equilibrium.finite.field import EquilibriumField
from restpoint.equilibrium.finite.search import find_equilibria
from restpoint.learners.finite.ode import LearningODE


@dataclass(frozen=True)
class LearnersRestPoints(RestPoints[EquilibriumField]):
    """Points are flattened policies; `timescales` are of the coordinates of `ode`."""

    ode: LearningODE

    @classmethod
    def find(cls, ode: LearningODE) -> "LearnersRestPoints":
        return cls(ode.equilibria, find_equilibria(ode.equilibria), ode.timescales, ode)

    @cached_property
    def spectra(self) -> list[tuple[Spectrum, int]]:
        """The eigenvalues that decide each point, and their timescale; none if unsmoothed."""
        if self.ode.unsmoothed.any():
            return []
        return [spectrum(self.jacobian(k), self.timescales) for k in range(len(self.sets))]

    def jacobian(self, position: int) -> Array:
        policy = self.sets[position].point.reshape(1, *self.ode.model.shape)
        return self.ode.jacobian(self.ode.lift(policy, at_rest=True)[0])

    @cached_property
    def verdicts(self) -> list[tuple[Stability, Spectrum | None]]:
        if not self.spectra:
            return [(Stability.NOT_APPLICABLE, None)] * len(self.sets)
        return [judge(it, rest) for (it, _), rest in zip(self.spectra, self.sets, strict=True)]
