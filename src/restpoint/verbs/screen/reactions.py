"""How prices react to rivals' last prices, in each group (Fish, Gonczarowski and Shorrer).

    price = firm effect + own x last price + rival x rivals' last mean price + controls + error

The controls are both prices of two periods before, which keep the test valid when prices drift,
and the cost in all three periods. Without costs, the mean price of the product in other markets
stands in for them. Standard errors are clustered by period.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from restpoint.core.arrays import Array, Mask
from restpoint.verbs.screen.panel import Panel

_MOST_PERIODS = 200_000  # at the end of the log
_LEAST_PERIODS = 20
_LEAST_CHANGES = 30  # in a group
_LAGS = 2


def reactions(panel: Panel) -> dict[str, Array]:
    """[group]: `own`, `rival`, its `standard_error`, and the `p_value` that it is not positive."""
    groups, count = panel.groups, panel.groups[-1] + 1
    found = {name: np.full(count, np.nan) for name in ("own", "rival", "standard_error", "p_value")}
    if panel.calendar.count < _LEAST_PERIODS + _LAGS or not panel.rival_counts.any():
        return found
    periods = slice(-_MOST_PERIODS, None)
    prices, rivals = panel.prices[:, periods], panel.others_mean(groups, panel.owners, periods)
    products = pd.factorize(panel.log.labels["product"])[0]
    costs = None if panel.costs is None else panel.costs[:, periods]
    if costs is None and products.max() + 1 < count:
        costs = panel.others_mean(products, groups, periods)

    def design(chunk: slice) -> tuple[Array, Mask]:
        return _demeaned(prices[chunk], rivals[chunk], None if costs is None else costs[chunk])

    terms = 2 * _LAGS + (0 if costs is None else _LAGS + 1)
    moments = np.zeros((count, terms + 1, terms + 1))
    for chunk in panel.chunks():
        columns = design(chunk)[0]
        np.add.at(moments, groups[chunk], columns @ columns.mT)
    inverse, is_identified = _inverse(moments[:, 1:, 1:])
    slopes = (inverse @ moments[:, 1:, :1])[..., 0]
    scores, is_used = np.zeros((2, count, prices.shape[1] - _LAGS))
    for chunk in panel.chunks():
        (columns, is_known), own = design(chunk), groups[chunk]
        fitted, weights = (
            np.stack([slopes[own], inverse[own, 1]], axis=1) @ columns[:, 1:]
        ).swapaxes(0, 1)
        present, firsts = np.unique(own, return_index=True)
        scores[present] += np.add.reduceat((columns[:, 0] - fitted) * weights, firsts)
        is_used[present] += np.logical_or.reduceat(is_known, firsts)
    clusters = (is_used > 0).sum(axis=1)
    is_fitted = is_identified & (clusters >= _LEAST_PERIODS)
    is_fitted &= np.bincount(groups, panel.change_counts) >= _LEAST_CHANGES
    freedom = (clusters - terms - 1).clip(1)
    error = np.sqrt((scores**2).sum(axis=1) * clusters / freedom)
    p_values = stdtr(freedom, -slopes[:, 1] / error.clip(1e-6))
    for name, values in zip(found, (slopes[:, 0], slopes[:, 1], error, p_values), strict=True):
        found[name][is_fitted] = values[is_fitted]
    return found


def _demeaned(prices: Array, rivals: Array, costs: Array | None) -> tuple[Array, Mask]:
    """[series, 1 + term, period]: the price and the terms, less their means; 0 in a gap."""

    def lagged(table: Array, lag: int) -> Array:
        return table[:, _LAGS - lag : table.shape[1] - lag]

    terms = [lagged(table, lag) for lag in range(1, _LAGS + 1) for table in (prices, rivals)]
    if costs is not None:
        costs = np.where(np.isnan(costs).all(axis=1, keepdims=True), 0, costs)
        terms += [lagged(costs, lag) for lag in range(_LAGS + 1)]
    columns = np.stack([lagged(prices, 0), *terms], axis=1)
    is_known = np.isfinite(columns).all(axis=1, keepdims=True)
    np.copyto(columns, 0, where=~is_known)
    means = columns.sum(axis=2, keepdims=True) / is_known.sum(axis=2, keepdims=True).clip(1)
    columns -= means
    columns *= is_known & (np.abs(columns) > 1e-12 * np.abs(means))
    return columns, is_known[:, 0]


def _inverse(squares: Array) -> tuple[Array, Mask]:
    """The pseudo-inverses, and whether the rivals' price varies apart from the other terms."""
    sizes = np.sqrt(np.diagonal(squares, axis1=1, axis2=2))
    sizes = np.where(sizes > 0, sizes, 1)
    scales = sizes[:, :, None] * sizes[:, None]
    inverse = np.linalg.pinv(squares / scales, rtol=1e-10, hermitian=True)
    return inverse / scales, np.abs((inverse @ (squares / scales))[:, 1, 1] - 1) < 1e-4
