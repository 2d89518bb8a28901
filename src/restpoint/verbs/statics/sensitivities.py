"""The dataset `sensitivities`: how each rest point, and its stability, moves with each setting.

Each rest point is solved for again with the setting a little higher and a little lower. A repeated
leading eigenvalue may split, and then has a different slope either way, so both are kept.

A slope can mislead, since the eigenvalue that leads need not be the one that crosses zero first. So
the most profitable stable point is also followed along each setting until it is lost.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.progress import progress_bar
from restpoint.dynamics.continuation.breaking import first_loss
from restpoint.dynamics.continuation.events import Event
from restpoint.dynamics.continuation.family import Family
from restpoint.dynamics.continuation.walk import End
from restpoint.dynamics.field import distance
from restpoint.dynamics.newton import find_roots
from restpoint.dynamics.stability import Stability
from restpoint.dynamics.system import System, read
from restpoint.study.variants import Variants
from restpoint.verbs.predict.predictors import AnyPredictor, predictor_of

MOST_VARIABLES = 200

_MOST_POINTS = 16
_NUDGE = 1e-4  # as a share of the setting, or of 1 if it is 0
_SAME_POINT = 0.02
_NOTHING = 1e-5  # a setting is idle if doubling it would move nothing by more


def describe_sensitivities(predictor: AnyPredictor) -> dict[str, xr.Dataset]:
    """The sensitivities of the hyperbolic rest points, stable ones first."""
    system, variants = predictor.system, Variants(predictor.study)
    if system.why_none() or len(system.timescales.levels) > MOST_VARIABLES:
        return {}
    found, levers = system.search(), variants.levers()
    stability = np.array(found.stability, dtype=str)
    order = [
        np.flatnonzero(stability == verdict) for verdict in (Stability.STABLE, Stability.UNSTABLE)
    ]
    chosen = np.sort(np.concatenate(order)[:_MOST_POINTS])
    chosen = chosen[[not found.sets[k].is_continuum for k in chosen]]
    if not (len(chosen) and levers):
        return {}
    points, version = found.points[chosen], found.search.version
    base = _observe(predictor, points, version)
    slopes = np.full((len(levers), 2, *base.shape), np.nan)  # [lever, up or down, point, entry]
    with progress_bar("Moving each setting") as progress:
        for k, (key, value) in enumerate(levers.items()):
            for side, nudge in enumerate(_NUDGE * (abs(value) or 1.0) * np.array([1, -1])):
                try:
                    moved = predictor_of(variants.nearby({key: value + nudge}))
                except InputError:  # the setting is at its limit
                    continue
                slopes[k, side] = (_observe(moved, points, version) - base) / nudge
            progress((k + 1) / len(levers))
    dataset = _describe(predictor, slopes.swapaxes(0, 2), np.array([*levers.values()]))
    dataset = dataset.assign_coords(point=chosen + 1, lever=[*levers])
    featured = np.lexsort(
        [-np.nan_to_num(base[:, 1]).round(6), stability[chosen] != Stability.STABLE]
    )[0]
    if stability[chosen[featured]] == Stability.STABLE:
        active = dataset["lever"][~dataset["idle"][featured] & (dataset["value"] != 0)].values
        pushed = {key: levers[key] for key in active.tolist()}
        dataset = dataset.merge(
            _breaks(variants, pushed, points[featured], version),
            join="left",
            fill_value={"break_kind": ""},
        )
    return {"sensitivities": dataset.assign_attrs(featured=chosen[featured] + 1)}


def _breaks(variants: Variants, levers: dict[str, float], point: Array, version: int) -> xr.Dataset:
    """For each lever, the nearest value within a factor of 2 at which the point is lost."""
    values, kinds = np.full(len(levers), np.nan), [""] * len(levers)
    with progress_bar("Pushing each setting") as progress:
        for k, (key, value) in enumerate(levers.items()):
            for factor in (2.0, 0.5):
                span = furthest_valid(variants, key, value, factor * value) - value

                def at(
                    share: float, key: str = key, value: float = value, span: float = span
                ) -> System:
                    return predictor_of(variants.nearby({key: value + share * span})).system

                loss = first_loss(Family(lru_cache(16)(at), version), point) if span else End.RANGE
                if isinstance(loss, Event):
                    if not abs(values[k] - value) <= abs(loss.node.share * span):
                        values[k], kinds[k] = value + loss.node.share * span, loss.kind
                elif loss == End.STALLED:
                    kinds[k] = kinds[k] or loss
            progress((k + 1) / len(levers))
    variables = {
        "breaks_at": ("lever", values),
        "break_kind": ("lever", np.array(kinds, dtype=str)),
    }
    return xr.Dataset(variables, {"lever": np.array([*levers], dtype=str)})


def furthest_valid(variants: Variants, key: str, valid: float, wanted: float) -> float:
    """The value nearest to `wanted` that the setting can take, by bisection."""
    trial = wanted
    for _ in range(10):
        try:
            if predictor_of(variants.nearby({key: trial}, checked=True)).system.why_none():
                wanted = trial
            elif (valid := trial) == wanted:
                break
        except InputError:
            wanted = trial
        trial = (valid + wanted) / 2
    return valid


def _observe(predictor: AnyPredictor, near: Array, version: int) -> Array:
    """[point, entry]: the leading real part, the profit gain, then the policy."""
    system, evaluator = predictor.system, predictor.evaluator
    field = system.fields[version]
    roots, converged = find_roots(field, near)
    points = system.polish(roots)
    leading = [reading.leading.real for reading in read(system, roots, version)]
    outcomes = evaluator.outcomes(points.reshape(-1, *evaluator.model.shape))
    seen = np.column_stack(
        [leading, outcomes.get("profit_gain", np.full(len(near), np.nan)), points]
    )
    return np.where(
        (converged & (distance(field, roots, near) < _SAME_POINT))[:, None], seen, np.nan
    )


def _describe(predictor: AnyPredictor, slopes: Array, values: Array) -> xr.Dataset:
    """`slopes` is [point, up or down, lever, entry]."""
    up, down = slopes[:, 0], slopes[:, 1]
    central = np.where(np.isnan(up), down, np.where(np.isnan(down), up, (up + down) / 2))
    gains = up[..., 0], -down[..., 0]  # of the leading eigenvalue, by a unit rise and a unit fall
    smooth = np.abs(up - down)[..., 0] <= 0.02 * np.abs(central[..., 0]) + 1e-3
    effect = np.where(smooth, np.abs(central[..., 0]), np.fmax(*gains)) * np.abs(values) / 100
    effect = np.where(values == 0, np.nan, np.where(np.abs(effect) < 1e-7, 0.0, effect))
    order = np.lexsort([-np.nan_to_num(np.abs(central[..., 0])), -np.nan_to_num(effect).round(9)])
    axes, evaluator = ("point", "lever"), predictor.evaluator
    variables: dict[str, Any] = {
        "value": ("lever", values),
        "eigenvalue_slope": (axes, central[..., 0]),
        "eigenvalue_slope_up": (axes, up[..., 0]),
        "eigenvalue_slope_down": (axes, down[..., 0]),
        "effect": (axes, effect),
        "idle": (
            axes,
            np.nan_to_num(np.abs(slopes)).max(axis=(1, 3)) * np.where(values, np.abs(values), 1)
            < _NOTHING,
        ),
        "direction": (axes, np.where(np.fmax(*gains) == gains[0], 1, -1)),
        "rank": (axes, 1 + order.argsort()),
        "policy_slope": (
            (*axes, *evaluator.axes),
            central[..., 2:].reshape(*effect.shape, *evaluator.model.shape),
        ),
    }
    if evaluator.benchmarks:
        variables["profit_gain_slope"] = axes, central[..., 1]
    return evaluator.blank().assign(variables)
