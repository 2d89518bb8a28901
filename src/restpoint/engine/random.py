"""Random numbers for compiled steps: SplitMix64 (Steele, Lea and Flood, 2014).

The world and each player own a stream, a counter in the `stream` field of their record. A stream
depends only on the seed, the run's index and its owner.
"""

import math

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Layout, Record
from restpoint.core.compiler import inline

STREAM: Layout = [("stream", np.uint64), ("spare_normal", np.float64)]

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)


def streams(seed: int, run: int, count: int) -> NDArray[np.uint64]:
    return np.random.SeedSequence(seed, spawn_key=(run,)).generate_state(count, np.uint64)  # type: ignore[return-value]


@inline
def bits(owner: Record) -> np.uint64:
    mixed = owner.stream + _INCREMENT
    owner.stream = mixed
    mixed = (mixed ^ (mixed >> np.uint64(30))) * _FIRST_MIX
    mixed = (mixed ^ (mixed >> np.uint64(27))) * _SECOND_MIX
    return mixed ^ (mixed >> np.uint64(31))


@inline
def uniform(owner: Record) -> float:
    """A draw from [0, 1)."""
    return np.int64(bits(owner) >> np.uint64(11)) * 2.0**-53


@inline
def normal(owner: Record) -> float:
    """A standard normal draw, by Marsaglia's polar method, which makes two at a time."""
    if owner.spare_normal != 0.0:
        draw, owner.spare_normal = owner.spare_normal, 0.0
        return draw
    x = y = square = 0.0
    while not 0.0 < square < 1.0:
        x, y = 2 * uniform(owner) - 1, 2 * uniform(owner) - 1
        square = x * x + y * y
    stretch = math.sqrt(-2 * math.log(square) / square)
    owner.spare_normal = y * stretch
    return x * stretch
