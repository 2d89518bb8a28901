"""The dataset `learning`: what went on inside the learners, along the first runs."""

from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Indexes
from restpoint.engine.orders import Played
from restpoint.evaluation.dense import DenseEvaluator
from restpoint.evaluation.evaluator import BY_STATE
from restpoint.learners.tabular.lyapunov import lyapunov
from restpoint.learners.tabular.ode import LearningODE
from restpoint.solvers.values import values
from restpoint.study.study import Study

_ALONG = ("run", "period")
_MOST_RUNS = 100
_WORK = 1e8  # entries of the game's tables to visit, over all runs and snapshots


Variables = dict[tuple[int, str], Array]  # by player and name; each is [run, time, ...]


def variables_and_values(
    study: Study, evaluator: DenseEvaluator, played: Played, runs: xr.Dataset
) -> dict[str, xr.Dataset]:
    model, learners = evaluator.model, study.player_learners
    work = len(played.times) * (model.payoffs.size + model.transitions.size)
    count = min(len(played.paths), int(np.clip(_WORK // work, 1, _MOST_RUNS)))
    if len(completed := np.flatnonzero(played.is_sound)[:count]) == 0:
        return {"learning": xr.Dataset()}
    variables, ode = _variables(played, completed), LearningODE(model, learners)
    axes = {"player": [*model.players], "state": [*model.states]}
    dataset = xr.Dataset(coords={"run": completed + 1, "period": played.times, **axes})
    dataset["value"] = (*_ALONG, *BY_STATE), values(model, played.paths[completed])
    if (estimated := played.by_player(played.records, "value", axis=2)) is not None:
        dataset["estimate"] = (*_ALONG, *BY_STATE), estimated[completed]
    if not (study.has_q_learner or ode.why_none()):
        dataset["gap"] = _gaps(ode, variables, len(completed))
        if model.is_zero_sum and learners[0].kind == learners[1].kind and not ode.equilibria.rules:
            dataset["lyapunov"] = (*_ALONG, "state"), _lyapunov(ode, variables, dataset)
    return {"learning": dataset}


def _variables(played: Played, runs: Indexes) -> Variables:
    variables = {}
    for i in range(played.paths.shape[2]):
        variables[i, "policy"] = played.paths[runs, :, i]
        for (owner, name), record in played.records.items():
            if owner in ("world", f"player{i}"):
                variables[i, name] = record[runs, :, i] if owner == "world" else record[runs]
    return variables


def _gaps(ode: LearningODE, variables: Variables, count: int) -> xr.DataArray:
    """The root mean square of each variable's target, less the variable."""
    points = ode.pack(
        {key: array.reshape(-1, *array.shape[2:]) for key, array in variables.items()}
    )
    squares = ode.gaps(points).reshape(count, -1, ode.size) ** 2
    blocks = [block for block in ode.blocks if block.kept.any()]
    gaps = np.stack([np.sqrt(squares[..., block.place].mean(axis=-1)) for block in blocks], axis=-1)
    levels = [ode.timescales.levels[block.place.start] + 1 for block in blocks]
    names = {"variable": [*map(ode.name, blocks)], "timescale": ("variable", levels)}
    return xr.DataArray(gaps, names, (*_ALONG, "variable"))


def _lyapunov(ode: LearningODE, variables: Variables, dataset: xr.Dataset) -> Array:
    def both(name: str, otherwise: Any) -> Any:
        own = [variables[i, name] for i in (0, 1) if (i, name) in variables]
        return np.stack(own, axis=2) if len(own) == 2 else otherwise

    visits = np.maximum(dataset["period"].values / len(ode.model.states), 1)
    schedules = [learner.schedules["temperature"] for learner in ode.learners]
    temperature = np.array([[[schedule.at(n)] for schedule in schedules] for n in visits])
    average, worth = both("average", both("policy", None)), both("value", dataset["value"].values)
    return lyapunov(ode.model, both("q", None), average, worth, temperature)
