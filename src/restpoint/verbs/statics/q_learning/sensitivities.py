"""The dataset `sensitivities` for epsilon-greedy Q-learners.

A strict point always attracts, and ends when its `margin` is used up: the least lead in Q of a
greedy action, over the stakes. So that margin takes the place of the leading eigenvalue.
"""

from functools import cache
from typing import Any, cast

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.progress import progress_bar
from restpoint.dynamics.stability import Stability
from restpoint.evaluation.evaluator import BY_ACTION
from restpoint.learners.tabular.greedy.branches import carried, follow_branches
from restpoint.learners.tabular.greedy.points import Points
from restpoint.learners.tabular.greedy.trembling import TremblingGame
from restpoint.study.variants import Variants
from restpoint.verbs.predict.predictors import predictor_of
from restpoint.verbs.predict.q_learning.greedy import GreedyPredictor
from restpoint.verbs.statics.sensitivities import furthest_valid

_MOST_POINTS = 16
_NUDGE = 1e-5  # as a share of the setting, or of 1 if it is 0
_STATIONS = np.linspace(0, 1, 9).tolist()
_SLOPES = ("margin", "profit_gain", "earned_gain", "policy")


def describe_greedy_sensitivities(predictor: GreedyPredictor) -> dict[str, xr.Dataset]:
    """Those of the stable points with the highest profit gains."""
    variants, system = Variants(predictor.study), predictor.limit
    levers, stable = variants.levers(), np.flatnonzero(predictor.stability == Stability.STABLE)
    if not (levers and len(stable)):
        return {}
    gains = predictor.columns(system, system.points[stable]).get("profit_gain", 0 * stable)
    chosen = stable[np.argsort(-np.round(gains, 6), kind="stable")[:_MOST_POINTS]]
    points, slopes, breaks = system.points[np.sort(chosen)], [], []
    with progress_bar("Moving each setting") as progress:
        for key, value in levers.items():
            slopes.append(_slopes(predictor, variants, key, value, points))
            breaks.append(_nearest_end(variants, key, value, system.points[chosen[:1]]))
            progress(len(breaks) / len(levers))
    found = {name: np.stack([own[name] for own in slopes], axis=1) for name in slopes[0]}
    values, axes = np.array([*levers.values()]), ("point", "lever")
    sizes = np.fmax.reduce(
        [np.abs(own).reshape(*own.shape[:2], -1).max(axis=2) for own in found.values()]
    )
    effect = np.abs(found["margin"] * values) / 100
    variables: dict[str, Any] = {
        **{
            f"{name}_slope": ((*axes, *BY_ACTION[: own.ndim - 2]), own)
            for name, own in found.items()
        },
        "value": ("lever", values),
        "effect": (axes, np.where(effect < 1e-9, 0.0, effect)),
        "direction": (axes, np.where(found["margin"] < 0, 1, -1)),
        "idle": (axes, ~(sizes * np.where(values, np.abs(values), 1) > 1e-5)),
        "rank": (axes, 1 + np.argsort(-np.nan_to_num(effect).round(9), kind="stable").argsort()),
        "breaks_at": ("lever", [value for value, _ in breaks]),
        "break_kind": ("lever", np.array([kind for _, kind in breaks], dtype=str)),
    }
    dataset = predictor.evaluator.blank().assign(variables)
    dataset = dataset.assign_coords(point=np.sort(chosen) + 1, lever=[*levers])
    return {"sensitivities": dataset.assign_attrs(featured=chosen[0] + 1)}


def _at(variants: Variants, key: str, value: float) -> GreedyPredictor:
    return cast(GreedyPredictor, predictor_of(variants.at({key: value})))


def _slopes(
    predictor: GreedyPredictor, variants: Variants, key: str, value: float, points: Points
) -> dict[str, Array]:
    """Central differences, or one-sided ones where the setting is at its limit."""
    sides = []
    for nudge in _NUDGE * (abs(value) or 1.0) * np.array([1, -1]):
        try:
            moved = _at(variants, key, value + nudge)
        except InputError:
            moved, nudge = predictor, 0.0
        near = carried(moved.limit.game, points)[0]
        sides.append((nudge, moved.columns(moved.limit, near)))
    (up, above), (down, below) = sides
    wanted = [
        name
        for name in _SLOPES
        if name == "margin" or predictor.evaluator.benchmarks or name == "policy"
    ]
    blank = np.full(len(points), np.nan)
    return {
        name: (above.get(name, blank) - below.get(name, blank)) / ((up - down) or np.nan)
        for name in wanted
    }


def _nearest_end(variants: Variants, key: str, value: float, point: Points) -> tuple[float, str]:
    """The nearest value within a factor of 2 at which the point ends, and the kind of event."""
    ends = [(np.inf, np.nan, "")]
    for factor in (2.0, 0.5) if value else ():
        span = furthest_valid(variants, key, value, factor * value) - value

        @cache
        def game_at(share: float, span: float = span) -> TremblingGame:
            return _at(variants, key, value + share * span).limit.game

        for branch in follow_branches(game_at, _STATIONS, {0.0: point}) if span else ():
            if (end := branch.ends[1]) != "range":
                change = branch.shares[-1] * span
                ends.append((abs(change), value + change, "fold" if end == "fold" else "boundary"))
    return min(ends)[1:]
