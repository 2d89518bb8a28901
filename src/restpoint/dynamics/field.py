"""A vector field on a box, which may jump. Points are [batch, coordinate]."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from restpoint.core.arrays import Array, Mask


class Equations(NamedTuple):
    """Equations whose roots are the rest points, those with 0 in the hull of a jump included.

    Near a rest point where the field is single-valued, the residual is the field itself.
    """

    residual: Array  # [batch, coordinate]
    jacobian: Array  # [batch, coordinate, coordinate]; NaN where no formula holds
    set_valued: Mask  # [batch]: whether the field has several values here


class Drifting(Protocol):
    """A field that points into its box, so that flows stay there."""

    @property
    def lower(self) -> Array: ...

    @property
    def upper(self) -> Array: ...

    def drift(self, points: Array) -> Array: ...


class Field(Drifting, Protocol):
    """One whose rest points can be solved for."""

    def equations(self, points: Array) -> Equations: ...


@dataclass(frozen=True)
class Restricted:
    """A field in its `free` coordinates, with the others held where they are in `anchor`."""

    field: Field
    anchor: Array
    free: Mask

    @property
    def lower(self) -> Array:
        return self.field.lower[self.free]

    @property
    def upper(self) -> Array:
        return self.field.upper[self.free]

    def drift(self, points: Array) -> Array:
        return self.field.drift(self._embed(points))[:, self.free]

    def equations(self, points: Array) -> Equations:
        residual, jacobian, set_valued = self.field.equations(self._embed(points))
        return Equations(residual[:, self.free], jacobian[:, self.free][..., self.free], set_valued)

    def _embed(self, points: Array) -> Array:
        whole = np.tile(self.anchor, (len(points), 1))
        whole[:, self.free] = points
        return whole


def width(field: Field) -> Array:
    return field.upper - field.lower


def confine(field: Drifting, points: Array) -> Array:
    return np.clip(points, field.lower, field.upper)


def scatter(field: Field, random: np.random.Generator, count: int) -> Array:
    """Points drawn uniformly from the box."""
    return field.lower + random.random((count, len(field.lower))) * width(field)


def distance(field: Field, first: Array, second: Array) -> Array:
    """The largest difference in any coordinate, as a share of the box's width. Broadcasts."""
    return np.abs((first - second) / width(field)).max(axis=-1)


def flow(field: Drifting, starts: Array, steps: Array, rates: Array | float = 1.0) -> Array:
    """[time, batch, coordinate]: paths by Heun's method.

    The steps are fixed because an adaptive method stalls where a path slides along a jump.
    """
    path = [starts]
    for step in steps:
        first = step * rates * field.drift(path[-1])
        second = step * rates * field.drift(confine(field, path[-1] + first))
        path.append(confine(field, path[-1] + (first + second) / 2))
    return np.array(path)
