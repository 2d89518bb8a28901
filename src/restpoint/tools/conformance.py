"""The check that learners' mean update is their limiting field."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.dynamics.field import width
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.continuous.system import limiting_field
from restpoint.learners.schedule import Schedule
from restpoint.study.files import StudyLike, load_study
from restpoint.study.study import Study
from restpoint.verbs.predict.frozen import finite_ode, updates
from restpoint.verbs.predict.predictors import predictor_of

_STANDARD_ERRORS = 5
_ROUNDING = 1e-3  # as a share of the field's size
_POINTS, _RUNS = 3, 24
_EXPLORATION = 0.3


def check_conformance(study: StudyLike, periods: int = 100_000) -> xr.Dataset:
    """Compares the learners' mean update per unit step with their field, at three random points.

    Gives `increment`, its `standard_error`, `field` and `agrees` by `point` and `coordinate`; the
    attribute `conforms` says whether all agree. Critics first settle for `periods`. A
    Q-learner's exploration or temperature is held at its limit, or at a usual level if that is 0.
    """
    study, random = load_study(study), np.random.default_rng(0)
    model: Any = study.model
    if periods < 1:
        raise InputError("periods", "should be at least 1.", periods)
    predictor: Any = predictor_of(study)
    if reason := predictor.system.why_none() or getattr(predictor, "why_simulated", ""):
        raise InputError("study", f"has no field to check. {reason}")
    if study.has_q_learner:
        predictor = predictor_of(study := _still_exploring(study))
    if ode := finite_ode(study):
        policies = ode.equilibria.admissible(ode.model.draw(random, _POINTS, 3))
        names = ode.coordinates
        found = [
            updates(study, policy, _RUNS, periods, periods, first_q=_random_q(study, random))
            for policy in policies
        ]
        field = np.array([ode.mean_update(points).mean(axis=0) for _, points in found])
    elif study.has_q_learner:
        starts = [_random_q(study, random) for _ in range(_POINTS)]
        found = [updates(study, model.uniform, _RUNS, periods, periods, first_q=q) for q in starts]
        names, field = (
            _names_of_q(model, starts[0]),
            np.array([predictor.limit.drift(q) for q in starts]),
        )
    else:
        limit = limiting_field(model, study.player_learners)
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


def _still_exploring(study: Study) -> Study:
    model: Any = study.model
    learners = []
    for i, own in enumerate(study.player_learners):
        if own.is_greedy and own.choice == "boltzmann":
            own = own.model_copy(
                update={"temperature": Schedule(scale=own.temperature.limit or model.stakes[i])}
            )
        elif own.is_greedy:
            own = own.model_copy(
                update={"exploration": Schedule(scale=own.exploration.limit or _EXPLORATION)}
            )
        learners.append(own)
    return Study(game=study.game, learners=learners)


def _random_q(study: Study, random: np.random.Generator) -> dict[int, Array]:
    """For each Q-learner. Under Boltzmann choice, every action keeps a fair chance."""
    model: Any = study.model
    return {
        i: model.middle[i] / (1 - model.discount[i])
        + (own.temperature.limit if own.is_smooth else model.stakes[i])
        * random.uniform(-1, 1, model.shape[1:])
        for i, own in enumerate(study.player_learners)
        if own.is_greedy
    }


def _names_of_q(model: TabularGame, players: Iterable[int]) -> list[str]:
    return [
        f"Q of {model.players[i]} [{model.states[state]}, {model.actions[i][state][action]}]"
        for i in players
        for state, action in np.argwhere(model.allowed[i])
    ]
