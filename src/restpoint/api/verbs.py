"""The verbs. Each takes a study: a `Study`, the path of a study file, or an example's name.

`overrides` changes settings by dotted key. `out` is a folder for the results and the report;
without it nothing is written. `workers` is the number of threads, by default one per core.
"""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from restpoint.api.describe import BY_STATE, Appraiser, ContinuousAppraiser, FiniteAppraiser
from restpoint.api.finite import solutions
from restpoint.api.finite.prediction import FinitePredictor
from restpoint.api.prediction import ContinuousPredictor
from restpoint.api.results import PredictionResults, Results, RunResults, SimulationResults
from restpoint.api.simulation import Simulator
from restpoint.core.errors import InputError
from restpoint.equilibrium.values import action_values, best_responses
from restpoint.games.finite.model import FiniteModel
from restpoint.games.game import Game
from restpoint.study import storage
from restpoint.study.files import StudyLike, load_study
from restpoint.study.study import Study, checked_model

Overrides: TypeAlias = Mapping[str, Any] | None
Folder: TypeAlias = str | PathLike[str] | None
R = TypeVar("R", bound=Results)


def predict(
    study: StudyLike, overrides: Overrides = None, *, out: Folder = None
) -> PredictionResults:
    """Find the rest points of the learners' limiting ODE, and say which can be learnt."""
    study = load_study(study, overrides)
    return _carry_out(PredictionResults, study, out, lambda it: _predictor(study, it).datasets())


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
    return _carry_out(SimulationResults, study, out, simulator.datasets)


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

    def compute(appraiser: Appraiser[Any]) -> dict[str, xr.Dataset]:
        predictor = _predictor(study, appraiser)
        datasets = predictor.datasets() | simulator.datasets(appraiser)
        return datasets | predictor.match(datasets["runs"])

    return _carry_out(RunResults, study, out, compute)


def evaluate(game: Game, policy: ArrayLike, points: int = 201) -> xr.Dataset:
    """What a policy is worth: W, Q, the best response and exploitability.

    In a continuous game the policy is [player][state], and Q is given at `points` evenly spaced
    actions, which the variable `action` lists. In a finite game it is [player][state][action].
    """
    model = checked_model(game)
    if isinstance(model, FiniteModel):
        return solutions.evaluate(model, policy)
    appraiser = ContinuousAppraiser(model)
    given = np.asarray(policy, dtype=float)
    lower, upper = model.lower[:, None], model.upper[:, None]
    if given.shape != model.shape or not ((lower <= given) & (given <= upper)).all():
        fix = "Give {} rows, one per player, of {} actions within bounds.".format(*model.shape)
        raise InputError("policy", f"does not fit the game. {fix}", given.tolist())
    actions = np.linspace(model.lower, model.upper, points, axis=1)
    q = [action_values(appraiser.field, given[None], i, own)[0] for i, own in enumerate(actions)]
    return (
        appraiser.describe("policies", given[None])
        .squeeze("policies", drop=True)
        .assign(
            best_response=(BY_STATE, best_responses(appraiser.field, given[None])[0]),
            action=(("player", "grid"), actions),
            q=((*BY_STATE, "grid"), np.array(q)),
        )
    )


def _predictor(study: Study, appraiser: Any) -> ContinuousPredictor | FinitePredictor:
    kind = FinitePredictor if isinstance(appraiser, FiniteAppraiser) else ContinuousPredictor
    return kind(appraiser, cast(list[Any], study.seats), study)


def _carry_out(
    kind: type[R],
    study: Study,
    out: Folder,
    compute: Callable[[Appraiser[Any]], dict[str, xr.Dataset]],
) -> R:
    resolved = study.model_dump_json()
    if out is not None:
        storage.claim(Path(out), resolved)
    model = study.game.model
    appraiser = (
        FiniteAppraiser(model) if isinstance(model, FiniteModel) else ContinuousAppraiser(model)
    )
    results = kind(storage.stamp(compute(appraiser) | appraiser.market(), resolved))
    if out is not None:
        results.save(out)
    return results
