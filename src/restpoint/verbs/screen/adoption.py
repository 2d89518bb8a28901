"""The screen for the adoption of a pricing algorithm (Assad, Clark, Ershov and Xu).

Its sign is a lasting break, within eight weeks of each other, in two of three measures: changes
become more frequent, they become smaller, and replies to rivals become quicker.
"""

import math
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.verbs.screen.breaks import joined_chunks, lasting_rise
from restpoint.verbs.screen.leading import reply_times
from restpoint.verbs.screen.panel import Panel, ratio

_NEAR_DAYS = 56
_NEAR_BLOCKS = 2  # where blocks are so long that eight weeks cannot be told


class Adoption(NamedTuple):
    measures: dict[str, Array]  # [series]
    p_values: Array  # [series]
    block: Indexes  # [series]: the first after the break


def adoption(panel: Panel) -> Adoption:
    (series, times, sizes), replies = panel.changes, reply_times(panel)
    parts = []
    for chunk in panel.chunks():
        own = slice(*np.searchsorted(series, [chunk.start, chunk.stop]))
        cells = panel.calendar.period_of(times[own]) // panel.block_length
        cells += (series[own] - chunk.start) * np.intp(panel.blocks)
        parts.append(_screened(panel, chunk, cells, np.abs(sizes[own]), replies[own]))
    return Adoption(*joined_chunks(panel, parts))


def _screened(panel: Panel, chunk: slice, cells: Indexes, sizes: Array, replies: Array) -> Adoption:
    def summed(values: Any) -> Array:
        shape = chunk.stop - chunk.start, panel.blocks
        return np.bincount(cells, values, math.prod(shape)).reshape(shape)

    edges = np.arange(0, panel.calendar.count, panel.block_length)
    periods = np.add.reduceat(np.isfinite(panel.prices[chunk]), edges, axis=1, dtype=np.intp)
    day = panel.calendar.length / panel.days
    totals = {
        "changes_per_day": (changes := summed(None), periods * panel.days),
        "change_size": (summed(sizes), changes),
        "reply_days": (summed(np.nan_to_num(replies)) / day, summed(np.isfinite(replies))),
    }
    tests = [
        lasting_rise(sign * ratio(*own))
        for sign, own in zip((1, -1, -1), totals.values(), strict=True)
    ]
    near = max(_NEAR_DAYS / (panel.days * panel.block_length), _NEAR_BLOCKS)
    p_values, block = np.ones(len(changes)), tests[0].first
    for one, other in combinations(tests, 2):
        both = np.maximum(one.p_values, other.p_values)
        is_better = (np.abs(one.first - other.first) <= near) & (both < p_values)
        p_values, block = np.where(is_better, both, p_values), np.where(is_better, one.first, block)
    after = np.arange(panel.blocks) >= block[:, None]
    measures = {
        f"{name}_{when}": ratio((sums * chosen).sum(axis=1), (counts * chosen).sum(axis=1))
        for name, (sums, counts) in totals.items()
        for when, chosen in (("before", ~after), ("after", after))
    }
    # At most one measure breaks by itself if there was no adoption, which leaves two by chance.
    p_values = np.where(np.isnan(tests[0].p_values), np.nan, np.minimum(2 * p_values, 1))
    return Adoption(measures, p_values, block)
