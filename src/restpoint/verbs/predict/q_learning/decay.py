"""The dataset `decay`: the periods for which each rest point exists, as exploration dies out."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from restpoint.learners.tabular.greedy.branches import follow_branches
from restpoint.learners.tabular.greedy.points import Points
from restpoint.learners.tabular.greedy.sliding import lists_every_tie
from restpoint.learners.tabular.greedy.system import GreedySystem

if TYPE_CHECKING:
    from restpoint.verbs.predict.q_learning.greedy import GreedyPredictor

_STATIONS = np.linspace(0, 1, 25).tolist()
_QUICK_SEARCH = 10_000  # joint policies
_MOST_PRECISE = 24  # strict points
_LAST_LEVEL = 1e-3


def describe_decay(predictor: GreedyPredictor) -> dict[str, xr.Dataset]:
    """Stations are at even ratios of the exploration that takes longest to fall."""
    limit, held = predictor.limit, predictor.held
    schedules = [
        own.exploration
        for own in limit.learners
        if own.is_greedy and own.exploration_at(1) > max(own.exploration_at(None), _LAST_LEVEL)
    ]
    if not schedules:
        return {}
    slowest = max(schedules, key=lambda own: own.reaches(max(own.limit, _LAST_LEVEL)))
    first, last = slowest.at(1), max(slowest.limit, _LAST_LEVEL)

    def period(share: float) -> float:
        return max(slowest.reaches(max(first * (last / first) ** share, last)), 1)

    @lru_cache(maxsize=256)
    def at(share: float) -> GreedySystem:
        return replace(limit, period=period(share))

    is_quick = limit.strict.complete and limit.strict.tried <= _QUICK_SEARCH
    seeds = {share: at(share).strict.points for share in _STATIONS if is_quick}
    middle = min(
        _STATIONS, key=lambda share: abs(slowest.at(period(share)) - held.explorations.max())
    )
    known = [
        (1.0, limit.strict.points),
        (middle, held.strict.points),
        (middle, followed_sliding(held)),
    ]
    for share, points in known:
        seeds[share] = Points.joined([seeds.get(share, points[:0]), points])
    is_precise = len(limit.strict.points) <= _MOST_PRECISE
    branches = follow_branches(
        lambda share: at(share).game, _STATIONS, seeds, is_precise and is_quick
    )
    if not branches:
        return {}
    by_station = defaultdict(list)  # each is described at its last station
    for branch in branches:
        by_station[max(set(branch.shares) & set(_STATIONS))].append(branch)
    parts = [
        predictor.columns(at(share), Points.joined(own.point_at(share) for own in alike))
        for share, alike in by_station.items()
    ]
    branches = [branch for alike in by_station.values() for branch in alike]
    ends = np.array([[period(branch.shares[k]) for k in (0, -1)] for branch in branches])
    dataset = predictor.as_dataset("stretch", parts).assign(
        from_period=("stretch", ends[:, 0]),
        until_period=(
            "stretch",
            np.where([b.ends[1] == "range" for b in branches], np.inf, ends[:, 1]),
        ),
        from_exploration=("stretch", [*map(slowest.at, ends[:, 0])]),
        until_exploration=("stretch", [*map(slowest.at, ends[:, 1])]),
    )
    about = {"last_period": period(1.0), "last_exploration": last, "complete": int(is_quick)}
    return {"decay": dataset.sortby("from_period").assign_attrs(about)}


def followed_sliding(system: GreedySystem, most: int = 4) -> Points:
    """The sliding points to follow along a parameter: first those with the learners alike."""
    if system.model.state_count > 1 and not lists_every_tie(system.game):
        return Points.strict(np.empty((0, *system.game.options.shape), dtype=np.intp))
    found = system.sliding
    shares = np.abs(found.points.shares[:, system.game.learners] - 0.5)
    are_unlike = np.ptp(shares, axis=1) > 1e-6
    return found.points[np.argsort(are_unlike, kind="stable")[:most]]
