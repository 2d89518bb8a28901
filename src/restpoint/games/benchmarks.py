"""The static Nash equilibrium and the joint optimum, between which profit gain is measured."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array


class Benchmarks(NamedTuple):
    """The first axis of each array has the static Nash equilibrium and then the joint optimum."""

    actions: Array  # [2, player]: long-run means, which need not lie on a market's grid
    payoffs: Array  # [2, player]
    measures: Mapping[str, Array]  # [2]
    substitute: str = ""  # which equilibrium stands in for a pure static Nash that was not found
    policies: Array = np.empty(0)  # [2, ...]; empty if only the actions are known
    products: Mapping[str, str] = {}  # each one's owner, if firms have several

    @property
    def upward(self) -> float:
        """1 if higher actions compete less, and otherwise -1."""
        return 1.0 if (self.actions[1] - self.actions[0]).sum() >= 0 else -1.0

    def gain_of(self, payoffs: Array) -> Array:
        """The share of the way from Nash to joint optimum that payoffs [..., player] have gone."""
        low, high = self.payoffs.sum(axis=1)
        return (payoffs.sum(axis=-1) - low) / (high - low)


def mean_benchmarks(chances: Sequence[float], cases: Sequence[Benchmarks]) -> Benchmarks:
    """The long-run means of the benchmarks that hold in several cases."""
    if len(cases) == 1:
        return cases[0]

    def mean(arrays: Iterable[Array]) -> Array:
        return np.tensordot(chances, [*arrays], axes=1)

    return Benchmarks(
        mean(case.actions for case in cases),
        mean(case.payoffs for case in cases),
        {name: mean(case.measures[name] for case in cases) for name in cases[0].measures},
        max(case.substitute for case in cases),
        products=cases[0].products,
    )
