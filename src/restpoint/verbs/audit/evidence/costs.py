"""Allows for a log's cost column, so that a common cost is not read as a reaction.

If the study has a cost shock, cost is part of the state. If not, its pass-through is taken out.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.core.errors import InputError
from restpoint.games.tabular.repeated import RepeatedGame
from restpoint.games.tabular.shocks import ShockProcess
from restpoint.logs.log import Calendar, PriceLog
from restpoint.results.wording import listing
from restpoint.verbs.audit.evidence.known import with_earlier

_LAGS = 3
_LEAST_EXPLAINED = 0.02  # the share of the prices' variance that costs, or their lags, must explain
_RARE_CHANGES = 0.1  # as a share of the periods


class Allowed(NamedTuple):
    prices: Array  # [firm, period]
    shocks: Indexes  # [period]: the lasting shocks as a digit of the state; -1 to leave it out
    outside_state: Array | None = None  # [period]: the mean cost, if it varies and is no shock
    note: str = ""


def costs_by_period(log: PriceLog, calendar: Calendar) -> Array | None:
    """[firm, period]. A firm with no costs at all has those of the others."""
    if log.costs is None or np.isnan(log.costs).all():
        return None
    costs = log.by_period(calendar, log.costs)
    return np.where(np.isnan(costs).all(axis=1, keepdims=True), np.fmax.reduce(costs), costs)


def allow_for_costs(
    model: RepeatedGame, base: Array | None, prices: Array, costs: Array | None
) -> Allowed:
    """`base` has the study's unit costs, if it states any."""
    calm = np.zeros(prices.shape[1], dtype=np.intp)
    if costs is None:
        return Allowed(prices, calm)
    base = np.nanmean(costs, axis=1) if base is None else base
    if model.cost_shocks is not None:
        note = "Each period's cost is taken as the nearest value of the study's shock."
        return Allowed(prices, _shocks(model.space.shocks, costs - base[:, None]), note=note)
    _check_level(costs, base, float(np.nanmax(np.diff(model.grids), initial=0)) / 2)
    if (np.nanmax(costs, axis=1) == np.nanmin(costs, axis=1)).all():
        return Allowed(prices, calm)
    adjusted, passed = _at_cost(prices, costs, base)
    rates = listing([f"{own:z.0%}" for own in passed])
    note = f"Prices are adjusted to the study's cost, for a pass-through of {rates}."
    return Allowed(adjusted, np.where(_after_changes(costs), -1, calm), costs.mean(axis=0), note)


def _shocks(process: ShockProcess, shifts: Array) -> Indexes:
    values = np.array([shift.costs for shift in process.shifts()])
    codes, is_known = np.full(shifts.shape[1], -1), np.isfinite(shifts).all(axis=0)
    distance, codes[is_known] = KDTree(values).query(shifts.T[is_known], p=np.inf)
    if is_known.any() and distance.mean() > np.diff(np.unique(values)).min() / 2:
        problem = (
            f"has costs that differ from game.costs by {np.nanmean(shifts):+.4g} on average, which "
            "is far from every value of game.shocks.cost."
        )
        raise InputError("log", f"{problem} Make them agree, or remove the shock.")
    return with_earlier(codes, process.depth, process.count)


def _check_level(costs: Array, base: Array, slack: float) -> None:
    """Refuses costs [firm, period] that are never near those of the study."""
    for own, level in zip(costs, base, strict=True):
        if not np.nanmin(own) - slack <= level <= np.nanmax(own) + slack:
            problem = (
                f"has a mean cost of {np.nanmean(own):.4g}, and the study's cost is {level:.4g}."
            )
            raise InputError("log", f"{problem} Set game.costs to agree, or give --cost none.")


def _at_cost(prices: Array, costs: Array, base: Array) -> tuple[Array, Array]:
    """The prices [firm, period] had costs stayed at `base`, and each firm's pass-through.

    Each firm's price is regressed on all firms' costs, and on their lags if those explain more.
    """
    shifts = _distinct(costs - base[:, None])
    padded = np.hstack([shifts[:, :1].repeat(_LAGS, axis=1), shifts])
    lags = np.vstack([padded[:, _LAGS - lag : padded.shape[1] - lag] for lag in range(_LAGS + 1)])
    lags = np.where(np.isnan(lags), np.tile(shifts, (_LAGS + 1, 1)), lags)
    adjusted, passed = prices.copy(), np.zeros(len(prices))
    for firm, own in enumerate(prices):
        if not (is_known := np.isfinite(own + shifts.sum(axis=0))).any():
            continue
        left = own[is_known].var()
        for terms in (shifts, lags):
            centred = terms[:, is_known] - terms[:, is_known].mean(axis=1, keepdims=True)
            slopes = np.linalg.lstsq(centred @ centred.T, centred @ own[is_known], rcond=1e-10)[0]
            if (now := (own - slopes @ terms)[is_known].var()) < (1 - _LEAST_EXPLAINED) * left:
                adjusted[firm], passed[firm], left = own - slopes @ terms, slopes.sum(), now
    return adjusted, passed


def _distinct(shifts: Array) -> Array:
    """One row, if all firms have the same."""
    return (
        shifts[:1] if np.allclose(shifts, shifts[0], rtol=1e-9, atol=0, equal_nan=True) else shifts
    )


def _after_changes(costs: Array) -> Mask:
    """[period]: those at or just after a change of cost, if costs seldom change.

    Firms may pass such a change on one after the other, which looks like a cut and its punishment.
    """
    changes = np.append(False, (np.abs(np.diff(costs)) > 0).any(axis=0))
    if changes.mean() > _RARE_CHANGES:
        return np.zeros_like(changes)
    return np.convolve(changes, np.ones(_LAGS + 1))[: len(changes)] > 0
