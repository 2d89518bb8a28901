"""A limiting ODE as a whole: how to find its rest points, judge them, and follow its paths."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Protocol

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.field import Field
from restpoint.dynamics.orbits import Motion
from restpoint.dynamics.rest_points import RestPoints
from restpoint.dynamics.stability import Reading, Stability, Timescales


class Piece(IntEnum):
    """Which formula a coordinate of the field follows. Within one piece, the field is smooth."""

    FREE = 0
    LOWER = 1  # held on its lower bound
    UPPER = 2
    UNPLAYED = 3  # the chance of an action that is no best response
    TIED = 4  # between two responses that are equally good


class System(Protocol):
    """Its points are flattened policies."""

    @property
    def fields(self) -> Sequence[Field]:
        """Versions of a field with its rest points, from the cheapest to the most exact."""

    @property
    def timescales(self) -> Timescales: ...

    @property
    def motion(self) -> Motion: ...

    def search(self) -> RestPoints[Any]: ...

    def polish(self, roots: Array) -> Array:
        """The rest points that these roots of a field stand for."""

    def jacobians(self, roots: Array, version: int) -> list[Array | Stability]:
        """The ODE's Jacobian at each root before the timescales' weights, or why it has none."""

    def pieces(self, point: Array, version: int) -> Indexes:
        """[coordinate]: the piece of the field that each follows at this point."""


def read(system: System, roots: Array, version: int) -> list[Reading]:
    """The verdicts on isolated rest points."""
    return [
        Reading.of(jacobian, system.timescales) for jacobian in system.jacobians(roots, version)
    ]
