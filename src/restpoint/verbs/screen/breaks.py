"""Tests for a break in a measure that is taken over blocks of time, for many series at once.

The statistic is the cumulative sum of the blocks' ranks, so that no outlier decides it. Its
variance is widened for the serial correlation that is left around the fitted break, since a price
that merely drifts would otherwise always break.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.verbs.screen.panel import Panel, ratio

_LEAST_CHANGES = 20  # that a series needs to be tested
_LEAST_BLOCKS = 16
_HIGHEST_CORRELATION = 0.95


class Break(NamedTuple):
    """[series]. The blocks from `first` up to `last` differ from the others."""

    p_values: Array  # NaN if it was not tested
    first: Indexes
    last: Indexes


def joined_chunks(
    panel: Panel, parts: Sequence[Sequence[Any]]
) -> tuple[dict[str, Array], Array, Any]:
    """A screen's measures, p-values and blocks, from those of each of the panel's chunks.

    A series with too few changes is left untested.
    """
    by_name, by_series, blocks = zip(*parts, strict=True)
    measures = {name: np.concatenate([own[name] for own in by_name]) for name in by_name[0]}
    p_values = np.where(panel.change_counts < _LEAST_CHANGES, np.nan, np.concatenate(by_series))
    return measures, p_values, np.concatenate(blocks)


def block_means(values: Array, length: int) -> Array:
    """[series, block]: the mean of what is known in each block of so many periods."""
    edges, is_known = np.arange(0, values.shape[1], length), np.isfinite(values)
    sums = np.add.reduceat(np.where(is_known, values, 0), edges, axis=1)
    return ratio(sums, np.add.reduceat(is_known, edges, axis=1, dtype=np.intp))


def differing_stretch(values: Array) -> Break:
    """Whether some stretch is higher or lower than the rest, by Kuiper's statistic."""
    ranks, sums = _ranks(values)
    low, high = sums.argmin(axis=1), sums.argmax(axis=1)
    first, last = np.minimum(low, high), np.maximum(low, high)
    size = np.ptp(sums, axis=1) / _scale(ranks, first, last)
    terms = (np.arange(1, 6)[:, None] * size) ** 2
    p_values = np.where(size < 0.6, 1, 2 * ((4 * terms - 1) * np.exp(-2 * terms)).sum(axis=0))
    return Break(np.clip(p_values, 0, 1), first, last)


def lasting_rise(values: Array) -> Break:
    """Whether it is higher from some block to the end, by Smirnov's statistic."""
    ranks, sums = _ranks(values)
    first, last = sums.argmin(axis=1), np.full(len(values), values.shape[1])
    size = sums.min(axis=1) / _scale(ranks, first, last)
    return Break(np.exp(-2 * size**2), first, last)


def is_within(first: Indexes, last: Indexes, count: int) -> Mask:
    """[series, position]: whether it is from `first` up to `last`."""
    return (np.arange(count) >= first[:, None]) & (np.arange(count) < last[:, None])


def _ranks(values: Array) -> tuple[Array, Array]:
    """The ranks less their mean, NaN where not known; and their sums before each block."""
    is_known = np.isfinite(values)
    size = np.max(np.abs(values), axis=1, keepdims=True, where=is_known, initial=1e-300)
    ranks = rankdata(np.where(is_known, (values / size).round(9), np.inf), axis=1)
    ranks = np.where(is_known, ranks - (is_known.sum(axis=1, keepdims=True) + 1) / 2, np.nan)
    return ranks, np.cumulative_sum(np.nan_to_num(ranks), axis=1, include_initial=True)


def _scale(ranks: Array, first: Indexes, last: Indexes) -> Array:
    """[series]: the standard deviation of a sum of as many ranks, drawn with replacement."""
    is_known, inside = np.isfinite(ranks), is_within(first, last, ranks.shape[1])
    counts, residuals = is_known.sum(axis=1), np.nan_to_num(ranks)
    total = (residuals**2).sum(axis=1)
    for side in (inside & is_known, ~inside & is_known):
        residuals -= side * ((residuals * side).sum(axis=1) / side.sum(axis=1).clip(1))[:, None]
    residuals = np.take_along_axis(residuals, np.argsort(~is_known, axis=1, kind="stable"), axis=1)
    lagged = (residuals[:, 1:] * residuals[:, :-1]).sum(axis=1)
    correlation = lagged / (residuals**2).sum(axis=1).clip(1e-9)
    # A fitted break takes up part of any drift, and so the estimate is too low by about this.
    correlation = (correlation + (2 + 8 * correlation.clip(0)) / counts.clip(1)).clip(
        0, _HIGHEST_CORRELATION
    )
    variance = total.clip(1e-9) * (1 + correlation) / (1 - correlation)
    return np.where(counts >= _LEAST_BLOCKS, np.sqrt(variance), np.nan)
