"""Where the search for rest points starts Newton's method."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from restpoint.core.arrays import Array
from restpoint.dynamics.field import Field, flow, scatter, width

_LAST_FLOWS = 256
_FLOW_STEPS = np.minimum(0.8, 5 / np.arange(1, 15))  # falling, so that flows can settle on a jump


@dataclass(frozen=True)
class Starts:
    """Starts that suit any field on a box. A subclass adds what it knows of its own field."""

    @property
    def most(self) -> int:
        """The number of starts after which the search gives up."""
        return 5000

    @property
    def rounds(self) -> int:
        """The number of rounds of starts after which the search gives up."""
        return 16

    @property
    def description(self) -> str:
        return (
            "scattered, symmetric, at the ends of flows, and near and between points already found"
        )

    def draw(self, field: Field, random: Generator, count: int) -> Array:
        return scatter(field, random, count)

    def on_faces(self, field: Field, random: Generator, count: int) -> Array:
        """Points of which many lie on the boundary, once they are confined to the box."""
        return 2 * scatter(field, random, count) - (field.lower + field.upper) / 2

    def relatives(self, points: Array, random: Generator) -> Array:
        """Other points worth trying, such as the images of these under a symmetry."""
        return points[:0]

    def round(self, number: int, field: Field, known: Array, random: Generator) -> Array:
        """Scattered points, some on faces; the ends of flows; and points near and between roots."""
        count = (32 + 8 * min(len(field.lower), 16)) * (1 + number // 4)
        middle = (field.lower + field.upper) / 2
        anywhere = self.draw(field, random, count)
        starts = [middle[None], anywhere, self.on_faces(field, random, count // 4)]
        starts.append(flow(field, anywhere[: count // 4], _FLOW_STEPS)[-1])
        starts.append(self.relatives(np.concatenate([anywhere[: count // 8], known]), random))
        if len(known):
            draws = np.clip(4 * len(known), count // 2, 2 * count)
            first, second = known[random.integers(len(known), size=(2, draws))]
            radius = 10 ** random.uniform(-2.5, -0.5, (draws, 1))
            starts.append(first + radius * random.normal(size=first.shape) * width(field))
            starts.append(first + random.uniform(0.2, 0.8, (draws, 1)) * (second - first))
        return np.concatenate(starts)

    def last(self, field: Field, random: Generator) -> Array:
        """The last starts. Where roots are too many to list, flows find those that attract."""
        return flow(field, self.draw(field, random, _LAST_FLOWS), _FLOW_STEPS.repeat(2))[-1]
