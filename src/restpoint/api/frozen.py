"""Runs whose steps are so small that every variable stays put, to measure the updates there.

The mean update per unit step must be the field: that is the conformance check. Its covariance is
the noise that sets the rates.
"""

from typing import Any, cast

import numpy as np
import xarray as xr

from restpoint.api.simulation import seat
from restpoint.core.arrays import Array, Record
from restpoint.core.errors import InputError
from restpoint.dynamics.field import width
from restpoint.games.finite.model import FiniteModel
from restpoint.games.model import ContinuousModel
from restpoint.learners.custom import explaining_rules
from restpoint.learners.finite.ode import LearningODE
from restpoint.learners.limit import limiting_field, why_no_field
from restpoint.learners.schedule import SCHEDULE
from restpoint.study.files import StudyLike, load_study
from restpoint.study.study import Study

_STEP = 1e-9
_POINTS, _RUNS = 3, 24
_NO_NOISE = 1e-9
_STANDARD_ERRORS = 5
_ROUNDING = 1e-3  # as a share of the field's size


def check_conformance(study: StudyLike, periods: int = 100_000) -> xr.Dataset:
    """Compares the learners' mean update per unit step with their field, at three random points.

    Gives `increment`, its `standard_error`, `field` and `agrees` by `point` and `coordinate`; the
    attribute `conforms` says whether all agree. Critics first settle for `periods`.
    """
    study, random = load_study(study), np.random.default_rng(0)
    model, learners = study.model, cast(list[Any], study.seats)
    if periods < 1:
        raise InputError("periods", "should be at least 1.", periods)
    ode = _finite_ode(study)
    if reason := ode.why_none() if ode else why_no_field(model, learners):
        raise InputError("study", f"has no field to check. {reason}")
    if ode:
        policies, names = (
            ode.equilibria.admissible(ode.model.draw(random, _POINTS, 3)),
            ode.coordinates,
        )
        found = [updates(study, policy, _RUNS, periods, periods) for policy in policies]
        field = np.array([ode.mean_update(points).mean(axis=0) for _, points in found])
    else:
        model = cast(ContinuousModel, model)
        limit = limiting_field(model, learners)
        names = [f"{player} in {state}" for player in model.players for state in model.states]
        points = limit.lower + width(limit) * random.uniform(0.3, 0.7, (_POINTS, len(names)))
        found = [updates(study, it.reshape(model.shape), _RUNS, periods, periods) for it in points]
        field = limit.own_drift(points)
    means = np.array([mean for mean, _ in found])
    increment, error = means.mean(axis=1), means.std(axis=1, ddof=1) / np.sqrt(_RUNS)
    agrees = np.abs(increment - field) <= _STANDARD_ERRORS * error + _ROUNDING * np.abs(field).max()
    variables = {"increment": increment, "standard_error": error, "field": field, "agrees": agrees}
    axes = {"point": np.arange(1, _POINTS + 1), "coordinate": names}
    return xr.Dataset(
        {name: ([*axes], it) for name, it in variables.items()},
        axes,
        {"conforms": bool(agrees.all())},
    )


def measured_noise(study: Study, policy: Array) -> Array:
    """The covariance of a period's updates at a rest point, to about 2%."""
    settling, periods = 1000, 256
    means, _ = updates(study, policy, 5000, settling, periods, at_rest=True)
    return periods * np.atleast_2d(np.cov(means.T)) * (means.std(axis=0).max() > _NO_NOISE)


def updates(
    study: Study, policy: Array, runs: int, settling: int, periods: int, at_rest: bool = False
) -> tuple[Array, Array]:
    """[run, coordinate]: the mean update per unit step from this policy, and where it was made."""
    table, ode = seat(study, settling + periods), _finite_ode(study)
    batch, histories = table.new_batch(0, range(runs))
    for name, own in zip(table.seats, policy, strict=True):
        if "draws_start" in batch[name].dtype.names:
            batch[name]["draws_start"], batch[name]["policy"] = False, own
    for owner in ("world", *table.seats):
        _freeze(batch[owner], every_step=ode is not None)

    def held(player: int, name: str) -> Record:
        return (
            batch["world"][name][:, player]
            if name == "frequency"
            else batch[table.seats[player]][name]
        )

    def advance(since: int, until: int) -> Array:
        with explaining_rules(study.seats):
            table.advance(batch, histories, since, until)
        if ode:
            return ode.pack({(it.player, it.name): held(it.player, it.name) for it in ode.blocks})
        return np.hstack([batch[name]["policy"] for name in table.seats])

    advance(0, 0)
    if ode and at_rest:
        for (player, name), entries in ode.unpack(ode.lift(policy[None], at_rest=True)).items():
            held(player, name)[...] = entries
    before, after = advance(0, settling), advance(settling, settling + periods)
    return (after - before) / (_STEP * periods), before


def _finite_ode(study: Study) -> LearningODE | None:
    model, learners = study.model, cast(list[Any], study.seats)
    return LearningODE(model, learners) if isinstance(model, FiniteModel) else None


def _freeze(memories: Record, every_step: bool) -> None:
    """A finite game's ODE has every variable. In a continuous one, all but policies must settle."""
    for name in memories.dtype.names:
        is_step = name == "step" or (every_step and "step" in name)
        if is_step and memories[name].dtype == SCHEDULE:
            memories[name] = np.zeros((), SCHEDULE)
            memories[name]["scale"] = _STEP
