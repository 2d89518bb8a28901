"""The dataset `match` of runs with a Q-learner: the kind of place at which each one ended."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.results.facts import FAULTS
from restpoint.study.study import Study
from restpoint.verbs.predict.matching import shares_of

_UNTRIED = 1e-4  # a Boltzmann learner's chance of an action
_FROZEN = 10  # times the level at which exploring has all but ended


class Located(NamedTuple):
    """Where a prediction puts each run. Arrays are [run], and numbers count from 1."""

    kind: NDArray[np.str_]  # of its rest point or attractor; empty if it is at none
    rest_point: Indexes
    attractor: Indexes
    distance: Array  # from the nearest of them, in shares of time or in chances
    rest_points: int  # how many there are

    @classmethod
    def nowhere(cls, runs: int, rest_points: int) -> Located:
        none = np.zeros(runs, dtype=np.intp)
        return cls(np.full(runs, ""), none, none, np.full(runs, np.nan), rest_points)


def describe_match(study: Study, runs: xr.Dataset, located: Located) -> xr.Dataset:
    """A run that the prediction does not place is judged by itself.

    It is `strict` if it settled on policies that are strict best replies to each other. It is
    `frozen` if it settled on others, and some action was all but never tried any more or the
    stopping rule ended it. Otherwise it is `moving`.
    """
    model: Any = study.model
    settled, periods = runs["settled"].values, runs["periods"].values
    fades = [
        own.randomness.reaches(_FROZEN * own.faded(model, i))
        for i, own in enumerate(study.player_learners)
        if own.is_greedy
    ]
    has_stopped = (periods >= min(fades)) | (runs["status"].values == "converged")
    for i, own in enumerate(study.player_learners):
        if own.is_greedy and own.is_smooth and "late_policy" in runs:
            chances = np.where(model.allowed[i], runs["late_policy"].values[:, i], 1)
            has_stopped |= chances.min(axis=(1, 2)) < _UNTRIED
    is_strict = runs["is_strict"].values & ~np.any(
        [own.is_greedy and own.is_smooth for own in study.player_learners]
    )
    kinds = np.select(
        [located.kind != "", settled & is_strict, settled & has_stopped],
        [located.kind, "strict", "frozen"],
        "moving",
    )
    by_run = {
        "kind": np.where(np.isin(runs["status"].values, FAULTS), "", kinds),
        "rest_point": located.rest_point,
        "attractor": located.attractor,
        "distance": located.distance,
        **{name: runs[name].values for name in ("target_gap", "largest_target_gap")},
    }
    variables = {name: ("run", values) for name, values in by_run.items()}
    coords = {"run": runs["run"].values, "outcome": np.arange(located.rest_points + 1)}
    about = {"payoff_range": float(model.payoff_range.max())}
    return xr.Dataset(
        variables | shares_of(located.rest_point, located.rest_points + 1), coords, about
    )
