"""Who moves first among rivals, and how soon each replies.

A change *leads* if more of the rivals' changes in its direction come soon after it than soon
before, and *follows* if fewer do. Soon is half the mean time between one firm's changes in that
group. Where no firm leads, the two are equally likely. Changes at the same time count as neither.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from restpoint.core.arrays import Array, Indexes
from restpoint.verbs.screen.panel import Panel, ratio

_BATCHES = 40


class Leading(NamedTuple):
    measures: dict[str, Any]  # [series]
    p_values: Array  # [series]


def _moments(panel: Panel) -> Array:
    """[change]: its period, or its time from the start if the log has no periods."""
    calendar, times = panel.log.calendar, panel.changes.times
    return calendar.period_of(times).astype(float) if calendar else times - panel.spans[0].min()


def leading(panel: Panel) -> Leading:
    (series, _, sizes), moments, log = panel.changes, _moments(panel), panel.log
    unit = log.calendar.length if log.calendar else 1
    spans = np.bincount(panel.groups, (panel.spans[1] - panel.spans[0]) / unit)
    soon = spans / np.bincount(panel.groups, panel.change_counts).clip(1) / 2
    soon = soon.clip(1 if log.calendar else 0)[panel.groups]
    balance = _balance(panel.groups, soon, series, sizes, moments)
    balance -= _balance(panel.owners, soon, series, sizes, moments)
    signs = np.sign(balance, out=balance)
    leads, follows = (np.bincount(series[signs == own], minlength=panel.count) for own in (1, -1))
    spread = np.sqrt(np.maximum(leads + follows, _batch_variance(panel, signs)))
    size = ratio((np.abs(leads - follows) - 1).clip(0), spread)
    return Leading({"leads": leads, "follows": follows}, 2 * ndtr(-size))


def _balance(sets: Indexes, soon: Array, series: Any, sizes: Array, moments: Array) -> Any:
    """[change]: the like changes of its set of series that come soon after, less those before."""
    stride = moments.max(initial=0) + soon.max() + 2
    keys = (2 * sets[series] + (sizes > 0)) * stride + moments
    order = np.argsort(keys, kind="stable")
    keys, reach = keys[order], soon[series[order]]
    counts = np.searchsorted(keys, keys + reach, side="right").astype(np.int32)
    counts += np.searchsorted(keys, keys - reach)
    del reach
    edges = _run_edges(keys)
    counts -= (edges[:-1] + edges[1:]).repeat(np.diff(edges))
    found = np.empty_like(counts)
    found[order] = counts
    return found


def _run_edges(keys: Array) -> NDArray[np.int32]:
    """The position at which each run of equal keys starts, and then their number."""
    return np.flatnonzero(np.diff(keys, prepend=-np.inf, append=np.inf)).astype(np.int32)


def _batch_variance(panel: Panel, signs: Any) -> Array:
    """[series]: the variance of the sum of its signs, from batches, since neighbours are alike."""
    series, counts = panel.changes.series, panel.change_counts
    batches = (counts // 4).clip(1, _BATCHES)
    places = np.arange(len(series)) - (counts.cumsum() - counts)[series]
    places = places * batches[series] // counts[series] + (batches.cumsum() - batches)[series]
    sums, whose = np.bincount(places, signs, batches.sum()), np.arange(panel.count).repeat(batches)
    squares = np.bincount(whose, sums**2) - np.bincount(whose, sums) ** 2 / batches
    return np.asarray(squares * batches / (batches - 1).clip(1))


def reply_times(panel: Panel) -> Array:
    """[change]: the time since a rival's latest change; NaN if the firm has changed since."""
    series, times, _ = panel.changes
    if not len(series):
        return times
    keys = panel.groups[series] * (np.ptp(times) + 1) + (times - times.min())
    order = np.argsort(keys, kind="stable")
    keys, owners = keys[order], panel.owners.astype(np.int32)[series[order]]
    edges = _run_edges(keys)
    latest = edges[:-1].repeat(np.diff(edges)) - 1
    del keys
    # Changes by its own owner are passed over, back to the one before their run.
    starts = np.arange(len(order)) * np.append(True, np.diff(owners) != 0)
    np.maximum.accumulate(starts, out=starts)
    latest = np.where(owners[latest] == owners, starts[latest] - 1, latest)
    rivals = np.empty_like(order)
    rivals[order] = np.where(latest < 0, order, order[latest])
    del order, latest, starts
    is_reply = (panel.groups[series[rivals]] == panel.groups[series]) & (times[rivals] < times)
    is_reply[1:] &= (np.diff(series) != 0) | (times[rivals[1:]] >= times[:-1])
    return np.where(is_reply, times - times[rivals], np.nan)
