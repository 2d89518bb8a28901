"""Tests of whether a firm's price depends on more than its state: on older prices, cost or time.

The statistic is the number of prices that the commonest price of each cell gets right. It responds
to a change of rule, and not to a change in how often the firm departs from its rule. Its law under
no dependence comes from shuffling the cells among the periods that have the same state.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from restpoint.core.arrays import Array, Indexes

THRESHOLD = 5.0  # standard deviations, which is strict since many tests are made
_SHUFFLES = 20
_MOST_PERIODS = 60_000
_SPLITS = np.append(np.linspace(0, 0.95, 20), [0.975, 0.99])  # as shares of the periods


def _informative(states: Indexes, cells: Indexes, actions: Indexes) -> Indexes:
    """Periods whose state has several prices, in the order of the states; a few of each cell."""
    by_state = pd.Series(actions).groupby(states)
    rows = np.flatnonzero(by_state.transform("min") < by_state.transform("max"))
    if len(rows) > _MOST_PERIODS:
        rows = np.random.default_rng(0).permutation(rows)
        own = pd.factorize(cells[rows])[0]
        ranks = pd.Series(own).groupby(own).cumcount().to_numpy()
        # The first of a cell tells nothing without a second.
        ranks = np.where(np.bincount(own)[own] > 1, ranks.clip(1), ranks.max() + 1)
        order = (
            np.lexsort((own, ranks))
            if (ranks <= 1).sum() > _MOST_PERIODS
            else ranks.argsort(kind="stable")
        )
        rows = rows[order[:_MOST_PERIODS]]
    return rows[np.argsort(states[rows], kind="stable")]


def _excess(hits: Callable[[Indexes], Any], states: Indexes, cells: Indexes) -> tuple[Any, Any]:
    """The hits beyond those of shuffled cells, and the same in standard deviations."""
    random, numbers = np.random.default_rng(0), np.cumsum(np.diff(states, prepend=-1) != 0)
    orders = (np.argsort(numbers + random.random(len(cells))) for _ in range(_SHUFFLES))
    shuffled = np.array([hits(cells[order]) for order in orders])
    excess = hits(cells) - shuffled.mean(axis=0)
    return excess, excess / np.sqrt(shuffled.var(axis=0, ddof=1) + 1)


def depends_on(states: Indexes, cells: Indexes, actions: Indexes) -> bool:
    """Whether the cells, which divide the states further, predict the actions better."""
    if not len(rows := _informative(states, cells, actions)):
        return False
    chosen, count = actions[rows], actions.max() + 1

    def hits(own: Indexes) -> int:
        keys, numbers = np.unique(own * count + chosen, return_counts=True)
        return int(
            np.maximum.reduceat(numbers, np.flatnonzero(np.diff(keys // count, prepend=-1))).sum()
        )

    return bool(_excess(hits, states[rows], pd.factorize(cells[rows])[0])[1] > THRESHOLD)


def change_point(states: Indexes, actions: Indexes) -> int:
    """The number of periods before the clearest change of rule; 0 if none is found."""
    edges = np.append((_SPLITS * len(states)).astype(np.intp), len(states))
    blocks, states = np.arange(len(_SPLITS)).repeat(np.diff(edges)), pd.factorize(states)[0]
    if not len(rows := _informative(states, states * len(_SPLITS) + blocks, actions)):
        return 0
    count = actions.max() + 1
    pairs, pair_of = np.unique(states[rows] * count + actions[rows], return_inverse=True)
    firsts = np.flatnonzero(np.diff(pairs // count, prepend=-1))

    def hits(own: Indexes) -> Indexes:
        numbers = np.bincount(own * len(pairs) + pair_of, minlength=len(_SPLITS) * len(pairs))
        before = numbers.reshape(-1, len(pairs)).cumsum(axis=0)
        sides = np.stack([before[:-1], before[-1] - before[:-1]])
        return np.asarray(np.maximum.reduceat(sides, firsts, axis=2).sum(axis=(0, 2)))

    excess, size = _excess(hits, states[rows], blocks[rows])
    if size.max() <= THRESHOLD:
        return 0
    split = 1 + np.where(size > THRESHOLD, excess, 0).argmax()
    near = slice(edges[split - 1], edges[split + 1])
    sides = slice(edges[split]), slice(edges[split], None)
    before, after = (
        _commonest(states[side], actions[side], int(states.max()) + 1)[states[near]]
        for side in sides
    )
    is_shared = (before >= 0) & (after >= 0)
    balance = np.cumsum(is_shared * (1 * (actions[near] == before) - (actions[near] == after)))
    return int(near.stop - balance[::-1].argmax())


def _commonest(states: Indexes, actions: Indexes, count: int) -> Indexes:
    """[state]: its commonest action, or -1."""
    found, width = np.full(count, -1), actions.max(initial=0) + 1
    keys, numbers = np.unique(states * width + actions, return_counts=True)
    ranked = keys[numbers.argsort(kind="stable")]
    found[ranked // width] = ranked % width
    return found


def move_together(states: Indexes, prices: Array) -> bool:
    """Whether two firms' prices [firm, period] are high at once, beyond what states explain."""
    states = pd.factorize(states)[0]
    means = np.array([np.bincount(states, own) / np.bincount(states) for own in prices])
    surprises = prices - means[:, states]
    surprises[np.abs(surprises) < 1e-9 * np.abs(prices)] = 0
    products = (one * other for one, other in combinations(surprises, 2))
    # Few periods bound the statistic by the root of their number, so the threshold is lower.
    return any(own.sum() > (THRESHOLD - 1.5) * np.linalg.norm(own) for own in products)
