"""The screen for a stretch of higher or steadier prices (Abrantes-Metz and others, 2006).

It tests the level of the price, and the size of its movements from one period to the next. Where
the log has costs, it tests the margin.
"""

from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.verbs.screen.breaks import block_means, differing_stretch, is_within, joined_chunks
from restpoint.verbs.screen.panel import Panel, ratio

_EDGE = 0.04  # a break this near an end, as a share of the blocks, is moved to that end


class Variance(NamedTuple):
    measures: dict[str, Array]  # [series]
    p_values: Array  # [series]
    marked: Mask  # [series, block]: the higher or the steadier regime


def variance(panel: Panel) -> Variance:
    return Variance(*joined_chunks(panel, [_screened(panel, chunk) for chunk in panel.chunks()]))


def _screened(panel: Panel, chunk: slice) -> Variance:
    prices, margins, blocks = panel.prices[chunk], panel.margins(chunk), panel.blocks
    movements = np.abs(np.diff(margins, axis=1, prepend=np.nan))
    # Rounding in a price less its cost is no movement.
    movements[movements < 1e-9 * np.abs(prices)] = 0
    scores = block_means(margins, panel.block_length), -block_means(movements, panel.block_length)
    tests = [*map(differing_stretch, scores)]
    by_level = ~(tests[1].p_values < tests[0].p_values)
    p_values, first, last = (np.where(by_level, *pair) for pair in zip(*tests, strict=True))
    score = np.where(by_level[:, None], *scores)
    inside = is_within(first, last, blocks)
    within, without = _moments(score, inside)[0], _moments(score, ~inside)[0]
    # Ranks place a break only roughly. It is moved to where the blocks pass the midpoint.
    first, last = _heaviest((score - (within + without)[:, None] / 2) * (within - without)[:, None])
    first[first <= _EDGE * blocks], last[last >= (1 - _EDGE) * blocks] = 0, blocks
    marked = is_within(first, last, blocks) == (within > without)[:, None]
    by_period = marked.repeat(panel.block_length, axis=1)[:, : prices.shape[1]]
    measures = {}
    for name, chosen in {"price": True, "marked": by_period, "other": ~by_period}.items():
        measures[f"{name}_mean"], measures[f"{name}_sd"] = _moments(prices, chosen)
    return Variance(measures, np.minimum(2 * p_values, 1), marked)


def _heaviest(weights: Array) -> tuple[Indexes, Indexes]:
    """[series]: the first block of the stretch with the greatest sum, and the first after it."""
    sums = np.cumulative_sum(np.nan_to_num(weights), axis=1, include_initial=True)
    last = (sums - np.minimum.accumulate(sums, axis=1)).argmax(axis=1)
    return np.where(np.arange(sums.shape[1]) <= last[:, None], sums, np.inf).argmin(axis=1), last


def _moments(values: Array, chosen: Mask | bool) -> tuple[Array, Array]:
    """[series]: the mean and the standard deviation of the chosen values that are known."""
    chosen = np.isfinite(values) & chosen
    counts = chosen.sum(axis=1)
    mean = ratio(values.sum(axis=1, where=chosen), counts)
    return mean, np.sqrt(
        ratio(((values - mean[:, None]) ** 2).sum(axis=1, where=chosen), counts - 1)
    )
