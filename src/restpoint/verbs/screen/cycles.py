"""The screen for Edgeworth cycles: a few large rises, each followed by many small falls.

The measures are those of Holt, Igami and Scheidegger (2024). A stretch has the shape of a cycle if
its falls are at least 1.5 times as many as its rises, its mean rise is at least 1.5 times its mean
fall, and its rises restore at least half of what its falls took away.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.verbs.screen.panel import Panel, ratio

WINDOW_DAYS = 90
_SHORTEST, _LONGEST = 2, 45  # days, of the cycles in the periodogram
_FREQUENCIES = 130
_ASYMMETRY = 1.5
_MOST_WINDOWS = 200
_MOST_DAYS = 100 * WINDOW_DAYS  # at the end of the log, for the periodogram


class Moves(NamedTuple):
    """The number and the total size of the rises and of the falls, in each of some stretches."""

    rises: Indexes
    falls: Indexes
    risen: Array
    fallen: Array

    @classmethod
    def of(cls, stretches: NDArray[Any], sizes: Array, count: int) -> Moves:
        keys = 2 * stretches + (sizes < 0)
        numbers = np.bincount(keys, minlength=2 * count)
        totals: Any = np.bincount(keys, np.abs(sizes), 2 * count)
        return cls(numbers[::2], numbers[1::2], totals[::2], totals[1::2])

    @property
    def mirrored(self) -> Moves:
        return Moves(self.falls, self.rises, self.fallen, self.risen)

    @property
    def has_shape(self) -> Mask:
        is_larger = self.risen * self.falls >= (_ASYMMETRY - 1e-9) * self.fallen * self.rises
        is_rarer = (self.rises > 0) & (self.falls >= _ASYMMETRY * self.rises)
        return is_larger & is_rarer & (self.risen >= (0.5 - 1e-9) * self.fallen)

    @property
    def p_values(self) -> Array:
        """Of the sign test that falls are no likelier than rises; 1 without a cycle's shape."""
        p_values, shaped = np.ones(len(self.rises)), self.has_shape
        p_values[shaped] = bdtrc(self.falls[shaped] - 1, (self.falls + self.rises)[shaped], 0.5)
        return p_values


class Cycles(NamedTuple):
    measures: dict[str, Any]  # [series]
    p_values: Array  # [series]: allowing for its number of windows
    mirror_rate: Array  # [series]: see `_mirror_rates`
    windows: Mask  # [series, window]: those with the shape of a cycle
    edges: Array  # [window + 1]: their times


def cycles(panel: Panel) -> Cycles:
    series, times, sizes = panel.changes
    whole, calendar = Moves.of(series, sizes, panel.count), panel.calendar
    count = round(calendar.count * panel.days / WINDOW_DAYS)
    count = int(np.clip(count, 1, min(_MOST_WINDOWS, calendar.count)))
    keys = calendar.period_of(times) * count // calendar.count + series * np.intp(count)
    parts = Moves.of(keys, sizes, panel.count * count)
    least = parts.p_values.reshape(-1, count).min(axis=1) * count
    p_values = np.minimum(np.minimum(whole.p_values, least) * min(count, 2), 1)
    starts_run = np.append(True, (np.diff(series) != 0) | np.diff(sizes < 0))[: len(sizes)]
    runs = Moves.of(series[starts_run], sizes[starts_run], panel.count)
    medians = pd.Series(sizes).groupby(series).median().reindex(range(panel.count))
    measures = {
        "rises": whole.rises,
        "falls": whole.falls,
        "mean_rise": ratio(whole.risen, whole.rises),
        "mean_fall": ratio(whole.fallen, whole.falls),
        "median_change": medians.to_numpy(),
        "rising_run": ratio(whole.rises, runs.rises),
        "falling_run": ratio(whole.falls, runs.falls),
        **dict(zip(("cycle_length", "cycle_power"), _peaks(panel), strict=True)),
    }
    edges = calendar.time_of(np.linspace(0, calendar.count, count + 1).round())
    windows = parts.has_shape.reshape(-1, count)
    return Cycles(measures, p_values, _mirror_rates(panel, whole), windows, edges)


def _mirror_rates(panel: Panel, whole: Moves) -> Array:
    """[series]: for one with the shape, the least false discovery rate at which it is flagged.

    A series with five changes proves nothing alone. But by chance the mirror image of a cycle is
    as common as a cycle. So among a product's series that are at least as lopsided, the mirror
    images estimate the number of false cycles (Barber and Candes, 2015).
    """
    sizes = ratio(whole.risen, whole.rises) / ratio(whole.fallen, whole.falls)
    frame = pd.DataFrame({"shaped": whole.has_shape, "mirrored": whole.mirrored.has_shape})
    frame = frame.assign(product=panel.log.labels["product"], size=-np.abs(np.log(sizes)).round(9))
    frame = frame[frame["shaped"] | frame["mirrored"]]
    counts = frame.groupby(["product", "size"]).sum().groupby("product").cumsum()
    rates = (1 + counts["mirrored"]) / counts["shaped"].clip(lower=1)
    rates = rates[::-1].groupby("product").cummin().rename("rate")
    found = frame.join(rates, on=["product", "size"])["rate"].reindex(range(panel.count))
    return np.where(whole.has_shape, found, 1.0)


def _peaks(panel: Panel) -> Array:
    """[2, series]: the days and the power at the peak of its windows' mean periodogram."""
    stride = max(1, round(1 / panel.days))
    step, found = stride * panel.days, np.full((2, panel.count), np.nan)
    length = min(round(WINDOW_DAYS / step), math.ceil(panel.calendar.count / stride))
    if length < 8:
        return found
    frequencies = np.linspace(
        step / min(_LONGEST, length * step / 2), min(step / _SHORTEST, 0.5), _FREQUENCIES
    )
    for chunk in panel.chunks(_FREQUENCIES):
        prices = panel.prices[chunk, ::stride][:, -_MOST_DAYS:]
        windows = prices[:, prices.shape[1] % length :].reshape(len(prices), -1, length)
        powers = periodogram(windows, frequencies)
        mean = ratio(np.nansum(powers, axis=1), np.isfinite(powers).sum(axis=1))
        peaks = np.nan_to_num(mean).argmax(axis=1)
        power = mean[np.arange(len(mean)), peaks]
        found[:, chunk] = np.where(np.isfinite(power), step / frequencies[peaks], np.nan), power
    return found


def periodogram(windows: Array, frequencies: Array) -> Array:
    """[..., frequency]: Lomb and Scargle's, as a share of the variance, for prices with gaps.

    It is SciPy's `lombscargle` with `normalize`, for many windows on one calendar at once.
    """
    is_priced = np.isfinite(windows).astype(float)
    counts = is_priced.sum(axis=-1, keepdims=True)
    mean = ratio(np.nansum(windows, axis=-1, keepdims=True), counts)
    centred = np.nan_to_num(windows - mean)
    total = (centred**2).sum(axis=-1, keepdims=True)
    angles = 2 * np.pi * np.outer(np.arange(windows.shape[-1]), frequencies)
    cosines, sines = np.cos(angles), np.sin(angles)
    cc, cs, ss = (is_priced @ own for own in (cosines**2, cosines * sines, sines**2))
    c, s = centred @ cosines, centred @ sines
    cc, ss = cc + 1e-9, ss + 1e-9  # at a length of two periods, every sine is zero
    explained = (ss * c**2 - 2 * cs * c * s + cc * s**2) / (cc * ss - cs**2)
    is_usable = (counts >= 8) & (total > 1e-20 * counts * np.nan_to_num(mean) ** 2)
    return ratio(explained, total * is_usable)
