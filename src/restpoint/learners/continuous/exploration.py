"""Expectations over everyone's epsilon-greedy play (Possnig, proof of Lemma 6).

Each player plays its policy or, with its own chance, a uniform draw. For each set of explorers the
rule is a Gauss-Legendre product, with fewer nodes a side as the set grows. Where that takes too
many nodes, the largest sets, which are the rarest, share a Sobol sample instead.
"""

import math
from functools import cache, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Mask


class Rule(NamedTuple):
    positions: Array  # [node, player] in [-1, 1]; read only where the player explores
    explores: Mask  # [node, player]
    weights: Array  # [node]

    def select(self, nodes: Mask) -> Rule:
        return Rule(self.positions[nodes], self.explores[nodes], self.weights[nodes])


@cache
def uniform_rule(nodes: int) -> tuple[Array, Array]:
    """Positions and weights for the uniform distribution on [-1, 1]."""
    positions, weights = np.polynomial.legendre.leggauss(nodes)
    return positions, weights / 2


def product_size(chances: tuple[float, ...], side: int, fewest: int) -> list[int]:
    """The nodes that the product rule spends on sets of 0, 1, 2, ... explorers."""
    able = np.count_nonzero(chances)
    return [math.comb(able, k) * _side(side, k, fewest) ** k for k in range(able + 1)]


@lru_cache(maxsize=32)
def exploration_rule(chances: tuple[float, ...], side: int, fewest: int, budget: int) -> Rule:
    """`side` nodes for a lone explorer, never under `fewest` a side, and about `budget` in all."""
    epsilon, able = np.array(chances), np.flatnonzero(chances).tolist()
    totals = np.cumsum(np.array(product_size(chances, side, fewest), dtype=float))
    sizes = max(2, int((totals <= budget).sum()))
    parts = [
        _product(epsilon, explorers, _side(side, size, fewest))
        for size in range(sizes)
        for explorers in combinations(able, size)
    ]
    if sizes < len(totals):
        remaining = 1 - float(sum(part.weights.sum() for part in parts))
        parts.append(_sample(epsilon, sizes, remaining, budget))
    rule = Rule(*map(np.concatenate, zip(*parts, strict=True)))
    return rule._replace(weights=rule.weights / rule.weights.sum()).select(rule.weights > 0)


def _side(side: int, explorers: int, fewest: int) -> int:
    return max(fewest, round(side / max(explorers, 1) ** 0.8))


def _product(epsilon: Array, explorers: tuple[int, ...], side: int) -> Rule:
    positions, weights = uniform_rule(side)
    grid = np.indices((side,) * len(explorers)).reshape(len(explorers), side ** len(explorers)).T
    explores = np.isin(np.arange(len(epsilon)), explorers)
    placed = np.zeros((len(grid), len(epsilon)))
    placed[:, explores] = positions[grid]
    chance = np.where(explores, epsilon, 1 - epsilon).prod()
    return Rule(placed, np.tile(explores, (len(grid), 1)), chance * weights[grid].prod(axis=1))


def _sample(epsilon: Array, fewest_explorers: int, chance: float, budget: int) -> Rule:
    from scipy.stats.qmc import Sobol

    draws = min(budget / max(chance, 1e-6), 2**20)
    unit = Sobol(len(epsilon), rng=0).random_base2(int(math.log2(draws)))
    unit = unit[(unit < epsilon).sum(axis=1) >= fewest_explorers]
    positions = np.clip(2 * unit / np.where(epsilon > 0, epsilon, 1) - 1, -1, 1)
    return Rule(positions, unit < epsilon, np.full(len(unit), chance / max(len(unit), 1)))
