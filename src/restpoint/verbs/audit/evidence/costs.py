"""Takes the pass-through of a cost column out of a log's prices, so that it is not read as a reaction."""

import numpy as np

from restpoint.core.arrays import Array, Mask
from restpoint.core.errors import InputError

_LAGS = 3
_LEAST_EXPLAINED = 0.02  # the share of the prices' variance that costs, or their lags, must explain
_RARE_CHANGES = 0.1  # as a share of the periods


def check_level(costs: Array, base: Array, slack: float) -> None:
    """Refuses costs [firm, period] that are never near those of the study."""
    for own, level in zip(costs, base, strict=True):
        if not np.nanmin(own) - slack <= level <= np.nanmax(own) + slack:
            problem = (
                f"has a mean cost of {np.nanmean(own):.4g}, and the study's cost is {level:.4g}."
            )
            raise InputError("log", f"{problem} Set game.costs to agree, or give --cost none.")


def at_cost(prices: Array, costs: Array, base: Array) -> tuple[Array, Array]:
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


def after_changes(costs: Array) -> Mask:
    """[period]: those at or just after a change of cost, if costs seldom change.

    Firms may pass such a change on one after the other, which looks like a cut and its punishment.
    """
    changes = np.append(False, (np.abs(np.diff(costs)) > 0).any(axis=0))
    if changes.mean() > _RARE_CHANGES:
        return np.zeros_like(changes)
    return np.convolve(changes, np.ones(_LAGS + 1))[: len(changes)] > 0
