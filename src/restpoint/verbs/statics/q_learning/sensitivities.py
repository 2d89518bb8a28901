"""The dataset `sensitivities` for epsilon-greedy Q-learners.

A strict point always attracts, and ends when its `margin` is used up: the least lead in Q of a
greedy action, over the stakes. So that margin takes the place of the leading eigenvalue.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, cast

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.progress import progress_bar
from restpoint.dynamics.stability import Stability
from restpoint.evaluation.evaluator import BY_ACTION
from restpoint.learners.tabular.greedy.attractors import Attractor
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
_PATHS, _ROUGHLY = 2, 0.04  # that test an attractor, and how nearly its end is placed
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
    featured, attractor = system.points[chosen[:1]], None
    if featured.is_sliding[0]:
        attractors, numbers = predictor.listed_attractors
        attractor = attractors[np.flatnonzero(numbers == chosen[0] + 1)[0]]
    with progress_bar("Moving each setting") as progress:
        for key, value in levers.items():
            slopes.append(_slopes(predictor, variants, key, value, points))
            breaks.append(_nearest_end(variants, key, value, featured, attractor))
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
    return cast(GreedyPredictor, predictor_of(variants.nearby({key: value})))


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


def _nearest_end(
    variants: Variants, key: str, value: float, point: Points, attractor: Attractor | None
) -> tuple[float, str]:
    """The nearest value within a factor of 2 at which the point ends, and the kind of event."""
    ends = [(np.inf, np.nan, "")]
    for factor in (2.0, 0.5) if value else ():
        if not (span := furthest_valid(variants, key, value, factor * value) - value):
            continue

        @cache
        def at(share: float, span: float = span) -> GreedyPredictor:
            return _at(variants, key, value + share * span)

        if attractor:
            shares, kind = [*_where_paths_leave(at, attractor)], "escape"
        else:
            branches = follow_branches(partial(_game_at, at), _STATIONS, {0.0: point})
            shares = [own.shares[-1] for own in branches if own.ends[1] != "range"]
            kind = "boundary"
        ends += [(abs(share * span), value + share * span, kind) for share in shares]
    return min(ends)[1:]


def _where_paths_leave(
    at: Callable[[float], GreedyPredictor], attractor: Attractor
) -> Iterator[float]:
    """The first share at which all paths from a sliding attractor come to rest, if any.

    Paths can wander on after a sliding point has ended, so its own end says nothing of theirs.
    """
    last = attractor.endings[0].q[:: len(attractor.endings[0].q) // _PATHS + 1]
    inside, step = 0.0, _STATIONS[1]
    while inside < 1:
        endings = at(inside + step).held.flow.endings(last)
        if wandering := [ending.q[-1] for ending in endings if not ending.rests]:
            inside, last = inside + step, np.resize(wandering, last.shape)
        elif step > _ROUGHLY:
            step /= 2
        else:
            yield inside + step
            return


def _game_at(at: Callable[[float], GreedyPredictor], share: float) -> TremblingGame:
    return at(share).limit.game
