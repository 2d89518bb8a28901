"""Numbers that stand in a log where there is no price, or that are slips of the keyboard.

A product's prices form a body, in which neighbouring values are near each other. A price outside
it is left out if it is:

- zero or negative, with a gap between it and the others;
- all nines, such as 9999 or 99.99, and over 2.5 times the next lower price;
- beyond a gap of a factor of 4, as when a decimal point has slipped, and rare in its series.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes, Mask

_NINES_GAP = 2.5
_SLIP_GAP = 4
_MOST_SLIPS = 0.1  # as a share of a product's rows
_USUAL_ROWS = 5  # that a series needs for its own level to count


def placeholders(prices: Array, series: NDArray[np.int32], products: Indexes) -> Mask:
    """[row]: the prices to leave out. `products` has each series' product."""
    found = np.zeros(len(prices), dtype=bool)
    frame = pd.DataFrame({"price": prices, "series": series}, copy=False)
    ends = frame.groupby("series")["price"].agg(["min", "max"])
    ends = ends.groupby(products[ends.index]).agg({"min": "min", "max": "max"})
    spread = ends.index[(ends["min"] <= 0) | (ends["max"] > _NINES_GAP * ends["min"])]
    rows = np.flatnonzero(np.isin(products, spread)[series] & np.isfinite(prices))
    for own in pd.Series(rows).groupby(products[series[rows]]).indices.values():
        found[rows[own]] = _outside(prices[rows[own]], series[rows[own]])
    return found


def _outside(prices: Array, series: NDArray[np.int32]) -> Mask:
    values = np.unique(prices)
    positive = values[values > 0]
    while (
        len(positive) > 1 and _is_nines(positive[-1]) and positive[-1] > _NINES_GAP * positive[-2]
    ):
        positive = positive[:-1]
    if not len(positive):
        return np.zeros(len(prices), dtype=bool)
    found = prices > positive[-1]
    usual_gap = np.median(np.diff(positive)) if len(positive) > 1 else 0
    if (values <= 0).sum() <= 3:  # more are real prices, as of electricity
        found |= prices < 0 if positive[0] <= 1.5 * usual_gap else prices <= 0
    is_positive = (prices > 0) & ~found
    edges = positive[1:][positive[1:] > _SLIP_GAP * positive[:-1]]
    if len(edges):
        parts = np.searchsorted(edges, prices, side="right")
        sizes = np.bincount(parts[is_positive], minlength=len(edges) + 1)
        slips = is_positive & (sizes[parts] <= _MOST_SLIPS * sizes.sum())
        totals = np.bincount(series, is_positive)
        is_usual = (totals >= _USUAL_ROWS) & (np.bincount(series, slips) > totals / 4)
        found |= slips & ~is_usual[series]
    return found


def _is_nines(price: float) -> bool:
    digits = f"{price:.10g}".replace(".", "").strip("0")
    return len(digits) >= 3 and {*digits} == {"9"}
