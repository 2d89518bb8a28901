"""The check that learners' mean update is their limiting field."""

from typing import cast

import numpy as np
import xarray as xr

from restpoint.core.errors import InputError
from restpoint.dynamics.field import width
from restpoint.games.continuous.model import ContinuousModel
from restpoint.learners.continuous.system import limiting_field
from restpoint.study.files import StudyLike, load_study
from restpoint.verbs.predict.frozen import finite_ode, updates
from restpoint.verbs.predict.predictors import predictor_of

_STANDARD_ERRORS = 5
_ROUNDING = 1e-3  # as a share of the field's size
_POINTS, _RUNS = 3, 24


def check_conformance(study: StudyLike, periods: int = 100_000) -> xr.Dataset:
    """Compares the learners' mean update per unit step with their field, at three random points.

    Gives `increment`, its `standard_error`, `field` and `agrees` by `point` and `coordinate`; the
    attribute `conforms` says whether all agree. Critics first settle for `periods`.
    """
    study, random = load_study(study), np.random.default_rng(0)
    model, learners = study.model, study.player_learners
    if periods < 1:
        raise InputError("periods", "should be at least 1.", periods)
    ode = finite_ode(study)
    if reason := predictor_of(study).system.why_none():
        raise InputError("study", f"has no field to check. {reason}")
    if ode:
        policies = ode.equilibria.admissible(ode.model.draw(random, _POINTS, 3))
        names = ode.coordinates
        found = [updates(study, policy, _RUNS, periods, periods) for policy in policies]
        field = np.array([ode.mean_update(points).mean(axis=0) for _, points in found])
    else:
        model = cast(ContinuousModel, model)
        limit = limiting_field(model, learners)
        names = [f"{player} in {state}" for player in model.players for state in model.states]
        points = limit.lower + width(limit) * random.uniform(0.3, 0.7, (_POINTS, len(names)))
        found = [
            updates(study, point.reshape(model.shape), _RUNS, periods, periods) for point in points
        ]
        field = limit.own_drift(points)
    means = np.array([mean for mean, _ in found])
    increment, error = means.mean(axis=1), means.std(axis=1, ddof=1) / np.sqrt(_RUNS)
    agrees = np.abs(increment - field) <= _STANDARD_ERRORS * error + _ROUNDING * np.abs(field).max()
    variables = {"increment": increment, "standard_error": error, "field": field, "agrees": agrees}
    axes = {"point": np.arange(1, _POINTS + 1), "coordinate": names}
    return xr.Dataset(
        {name: ([*axes], array) for name, array in variables.items()},
        axes,
        {"conforms": bool(agrees.all())},
    )
