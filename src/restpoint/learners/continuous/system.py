"""Learners in a continuous game as a system: the field F + g, on its timescales."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.field import confine, flow, scatter, width
from restpoint.dynamics.orbits import DURATION, Ending, Fate, Flows, ending, far_apart, integrate
from restpoint.dynamics.rest_points import RestPoints
from restpoint.dynamics.stability import Stability, Timescales, linearisations
from restpoint.games.continuous.model import ContinuousModel
from restpoint.learners.continuous.actor import ContinuousLearner
from restpoint.learners.limit import timescales, why_no_field
from restpoint.solvers.continuous.field import ResponseField

_STILL = 1e-3
_SETTLING_STEPS = np.concatenate([np.full(50, 0.4), np.geomspace(0.4, 0.02, 20), np.full(10, 0.02)])
_MOST_STEPS = 3000


@dataclass(frozen=True)
class ContinuousMotion:
    """Its variables are the policies."""

    field: ResponseField
    speeds: Array

    @cached_property
    def lower(self) -> Array:
        return self.field.lower

    @cached_property
    def upper(self) -> Array:
        return self.field.upper

    @property
    def ranges(self) -> Array:
        return width(self.field)

    def drift(self, points: Array) -> Array:
        # A solver may step just outside the box, where the formulas need not hold.
        return self.speeds * (self.field.targets(confine(self, points)) - points)

    def draw(self, random: np.random.Generator, count: int) -> Array:
        return scatter(self.field, random, count)

    def lift(self, policies: Array) -> Array:
        return policies

    def policies(self, points: Array) -> Array:
        return confine(self, points)

    def flows(self, starts: Array) -> Flows:
        """The paths from these starts. Fixed steps come first, since they show most at rest."""
        rates = self.speeds / self.speeds.max()
        early = flow(self.field, starts, _SETTLING_STEPS, rates)
        last = early[-1].copy()
        endings = [Ending(Fate.RESTS, point[None]) for point in last]
        pull = np.abs(self.field.drift(last) / self.ranges * rates).max(axis=1)
        # A path at rest on a jump is pulled hard, and gets nowhere.
        made_good = np.abs((early[-1] - early[-11]) / self.ranges).max(axis=1)
        held = made_good < 0.15 * pull * _SETTLING_STEPS[-10:].sum()
        if (moving := np.flatnonzero((pull > rates.min() * _STILL / 10) & ~held)).size:
            pace = self.speeds.min()
            times, paths = integrate(
                lambda unit: self.drift(self.lower + unit * self.ranges) / (self.ranges * pace),
                (last[moving] - self.lower) / self.ranges,
                DURATION,
                _MOST_STEPS,
            )
            last[moving] = self.policies(self.lower + paths[-1] * self.ranges)
            for k, path in zip(moving, paths.swapaxes(0, 1), strict=True):
                fate, loop, turn = ending(times, path, _STILL)
                endings[k] = Ending(fate, self.lower + loop * self.ranges, float(turn / pace))
        return Flows(early, endings, last, _STILL)


@dataclass(frozen=True)
class ContinuousSystem:
    model: ContinuousModel
    learners: Sequence[ContinuousLearner]

    @cached_property
    def fields(self) -> list[ResponseField]:
        return limiting_field(self.model, self.learners).versions()

    @cached_property
    def timescales(self) -> Timescales:
        steps = [learner.step for learner in self.learners]
        scales = timescales(steps, [len(self.model.states)] * len(steps))
        return replace(scales, weights=scales.weights * self.fields[0].speeds)

    @cached_property
    def motion(self) -> ContinuousMotion:
        """The motion on the cheapest field that has the rest points to within 1e-4 of the box."""
        points = self.search().points
        field = next(
            (
                version
                for version in self.fields
                if len(points)
                and np.abs(version.equations(points).residual / width(version)).max() < 1e-4
            ),
            self.fields[-1],
        )
        return ContinuousMotion(field, self.timescales.weights * far_apart(self.timescales.levels))

    def why_none(self) -> str | None:
        return why_no_field(self.model, self.learners)

    def search(self) -> RestPoints[ResponseField]:
        return self._found

    @cached_property
    def _found(self) -> RestPoints[ResponseField]:
        return self.fields[-1].rest_points(self.timescales)

    def polish(self, roots: Array) -> Array:
        return roots

    def jacobians(self, roots: Array, version: int) -> list[Array | Stability]:
        return linearisations(self.fields[version], roots)

    def pieces(self, point: Array, version: int) -> Indexes:
        return self.fields[version].pieces(point)


def limiting_field(model: ContinuousModel, learners: Sequence[ContinuousLearner]) -> ResponseField:
    """F + g of Possnig's Proposition 1."""
    return ResponseField(model, [each.aim(model, i, learners) for i, each in enumerate(learners)])
