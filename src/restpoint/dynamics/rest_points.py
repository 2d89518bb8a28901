"""The rest points that a search found, with their stability."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.dynamics.field import Field, Restricted, distance
from restpoint.dynamics.newton import find_roots
from restpoint.dynamics.search import Search, find_rest_points
from restpoint.dynamics.sets import RestSet, joined
from restpoint.dynamics.stability import Reading, Stability, Timescales, linearisations


@dataclass(frozen=True)
class RestPoints[F: Field]:
    field: F
    search: Search
    timescales: Timescales

    @property
    def sets(self) -> list[RestSet]:
        return self.search.sets

    @property
    def points(self) -> Array:
        """[rest point, coordinate]; a continuum is shown by a central member."""
        return np.reshape([found.point for found in self.sets], (-1, len(self.field.lower)))

    def jacobian(self, position: int) -> Array | Stability:
        """The ODE's Jacobian before the timescales' weights, or why there is none."""
        return linearisations(self.field, self.sets[position].point[None])[0]

    @cached_property
    def verdicts(self) -> list[Reading]:
        return [
            Reading.of(self.jacobian(k), self.timescales, rest.is_continuum)
            for k, rest in enumerate(self.sets)
        ]

    @property
    def stability(self) -> list[Stability]:
        return [verdict.stability for verdict in self.verdicts]

    def nearest(self, points: Array) -> tuple[Indexes, Array]:
        """For each point, the position of the nearest set and the nearest member of it."""
        members = np.stack([self._nearest_member(found, points) for found in self.sets], axis=1)
        which = distance(self.field, members, points[:, None]).argmin(axis=1)
        return which, members[np.arange(len(points)), which]

    def _nearest_member(self, found: RestSet, points: Array) -> Array:
        def sampled(targets: Array) -> Array:
            return found.members[[distance(self.field, found.members, t).argmin() for t in targets]]

        if not found.is_continuum or not len(points):
            return np.broadcast_to(found.point, points.shape)
        # The sample has gaps, so also try the root that Newton's method finds from each point.
        members = sampled(points)
        roots, converged = find_roots(self.field, points)
        nearer = distance(self.field, roots, points) < distance(self.field, members, points)
        trying = np.flatnonzero(converged & nearer)
        belongs = trying[joined(self.field, roots[trying], sampled(roots[trying]))]
        members[belongs] = roots[belongs]
        return members


def fast_rest_points(
    field: Field, anchor: Array, free: Mask, scales: Timescales
) -> RestPoints[Any]:
    """The rest points of the `free` coordinates, with the others held as in `anchor`."""
    fast = Restricted(field, anchor, free)
    return RestPoints(
        fast, find_rest_points([fast]), Timescales(scales.levels[free], scales.weights[free])
    )


def unsettled_levels(field: Field, anchors: Sequence[Array], scales: Timescales) -> list[int]:
    """The fast timescales that at some anchor have anything but one rest point, a stable one."""
    return [
        level
        for level in range(1, scales.levels.max() + 1)
        if any(
            fast_rest_points(field, anchor, scales.levels >= level, scales).stability
            != [Stability.STABLE]
            for anchor in anchors
        )
    ]
