"""Which rest point or attractor each run of epsilon-greedy Q-learners is at, by shares of time."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from restpoint.learners.tabular.greedy.attractors import apart, nearest_attractor
from restpoint.verbs.predict.q_learning.match import Located

if TYPE_CHECKING:
    from restpoint.verbs.predict.q_learning.greedy import GreedyPredictor

_AT = 0.05  # a run is at a strict point if it is this near, by default
_ABOUT = 0.25  # and it is about a sliding one within this


def locate_runs(predictor: GreedyPredictor, runs: xr.Dataset) -> Located:
    """A run that settled as its exploration died out cannot slide: its Q has all but stopped."""
    system, points = predictor.limit, predictor.limit.points
    if "late_policy" not in runs:
        return Located.nowhere(runs.sizes["run"], len(points))
    late = system.rows.in_every_state(np.nan_to_num(runs["late_policy"].values))
    switches = (late[:, system.game.learners].max(axis=-1) < 1).any(axis=(1, 2))
    can_slide = switches & ~(predictor.dies_out & runs["settled"].values)
    # The first row stands for no rest point, so that positions are the points' numbers.
    gaps = np.array(
        [np.ones(len(late)), *(apart(system.game, late, own) for own in system.shares(points))]
    )
    is_sliding = np.append(False, points.is_sliding)[:, None]
    within = predictor.study.simulation.tolerance or _AT
    at = np.where(~is_sliding & (gaps <= within), gaps, np.inf).argmin(axis=0)
    about = np.where(is_sliding & (gaps <= _ABOUT) & can_slide, gaps, np.inf).argmin(axis=0)
    distance = gaps.min(axis=0, where=~is_sliding | can_slide, initial=1.0)
    attractors, numbers = predictor.listed_attractors if predictor.is_followed else ([], at[:0])
    attractor = (1 + nearest_attractor(system.game, attractors, late)) * (can_slide & (at == 0))
    for number, (own, rest_point) in enumerate(zip(attractors, numbers, strict=True), start=1):
        on_it = attractor == number
        about[on_it], distance[on_it] = rest_point, apart(system.game, late[on_it], own.shares)
        attractor[(at > 0) & (at == rest_point)] = number
    kinds = np.select([at > 0, (about > 0) | (attractor > 0)], ["strict", "sliding"], "")
    return Located(kinds, np.where(at > 0, at, about), attractor, distance, len(points))
