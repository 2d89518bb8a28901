"""The verbs. Each takes a study: a `Study`, the path of a study file, or an example's name.

`overrides` changes settings by dotted key. `out` is a folder for the results and the report;
without it nothing is written. `workers` is the number of threads, by default one per core.
"""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from restpoint.api.describe import POLICY, Appraiser
from restpoint.api.matching import match
from restpoint.api.prediction import Predictor
from restpoint.api.results import PredictionResults, Results, RunResults, SimulationResults
from restpoint.api.simulation import Simulator
from restpoint.core.errors import InputError
from restpoint.equilibrium.values import action_values, best_responses
from restpoint.games.continuous import Game
from restpoint.study import storage
from restpoint.study.files import StudyLike, load_study
from restpoint.study.study import Study

Overrides: TypeAlias = Mapping[str, Any] | None
Folder: TypeAlias = str | PathLike[str] | None
R = TypeVar("R", bound=Results)


def predict(
    study: StudyLike, overrides: Overrides = None, *, out: Folder = None
) -> PredictionResults:
    """Find the rest points of the learners' limiting ODE, and say which can be learnt."""
    study = load_study(study, overrides)
    return _carry_out(PredictionResults, study, out, lambda it: Predictor(study, it).datasets())


def simulate(
    study: StudyLike,
    overrides: Overrides = None,
    *,
    out: Folder = None,
    workers: int | None = None,
    device: str = "cpu",
) -> SimulationResults:
    """Play many seeded runs. The numbers do not depend on `workers`."""
    study = load_study(study, overrides)
    simulator = Simulator(study, workers, device)
    return _carry_out(SimulationResults, study, out, lambda it: {"runs": simulator.runs(it)})


def run(
    study: StudyLike,
    overrides: Overrides = None,
    *,
    out: Folder = None,
    workers: int | None = None,
    device: str = "cpu",
) -> RunResults:
    """Predict, simulate, and match the runs to the rest points."""
    study = load_study(study, overrides)
    simulator = Simulator(study, workers, device)

    def compute(appraiser: Appraiser) -> dict[str, xr.Dataset]:
        predictor = Predictor(study, appraiser)
        datasets = predictor.datasets() | {"runs": simulator.runs(appraiser)}
        if found := predictor.rest_points:
            tolerance, rates = study.simulation.tolerance, predictor.final_rates()
            datasets["match"] = match(found, datasets["runs"], tolerance, rates)
        return datasets

    return _carry_out(RunResults, study, out, compute)


def evaluate(game: Game, policy: ArrayLike, points: int = 201) -> xr.Dataset:
    """What a policy, [player][state], is worth: W, Q, the best response and exploitability.

    Q is given at `points` evenly spaced actions, which the variable `action` lists.
    """
    model = type(game)(**game.given()).model
    appraiser = Appraiser(model)
    given = np.asarray(policy, dtype=float)
    lower, upper = model.lower[:, None], model.upper[:, None]
    if given.shape != model.shape or not ((lower <= given) & (given <= upper)).all():
        fix = "Give {} rows, one per player, of {} actions within bounds.".format(*model.shape)
        raise InputError("policy", f"does not fit the game. {fix}", given.tolist())
    actions = np.linspace(model.lower, model.upper, points, axis=1)
    q = [action_values(appraiser.field, given, i, own) for i, own in enumerate(actions)]
    return (
        appraiser.describe("policies", given[None])
        .squeeze("policies", drop=True)
        .assign(
            best_response=(POLICY, best_responses(appraiser.field, given[None])[0]),
            action=(("player", "grid"), actions),
            q=((*POLICY, "grid"), np.array(q)),
        )
    )


def _carry_out(
    kind: type[R], study: Study, out: Folder, compute: Callable[[Appraiser], dict[str, xr.Dataset]]
) -> R:
    resolved = study.model_dump_json()
    if out is not None:
        storage.claim(Path(out), resolved)
    appraiser = Appraiser(study.game.model)
    results = kind(storage.stamp(compute(appraiser) | appraiser.market(), resolved))
    if out is not None:
        results.save(out)
    return results
