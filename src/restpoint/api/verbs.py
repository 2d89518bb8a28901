"""The verbs. Each takes a study: a `Study`, the path of a study file, or an example's name.

`overrides` changes settings by dotted key. `out` is a folder for the results and the report;
without it nothing is written. `workers` is the number of threads, by default one per core.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from restpoint.api.auditing import check_market, describe_audit
from restpoint.api.controls import Controls
from restpoint.api.describe import BY_STATE, ContinuousAppraiser
from restpoint.api.finite import solutions
from restpoint.api.given import given_runs
from restpoint.api.predictors import AnyPredictor, predictor_of
from restpoint.api.results import (
    PredictionResults,
    Results,
    RunResults,
    SimulationResults,
    TraceResults,
)
from restpoint.api.simulation import Simulator, check_workers
from restpoint.api.statics.basins import check_basins, describe_basins, has_rival_attractors
from restpoint.api.statics.remedies import RemedyTable
from restpoint.api.statics.sensitivities import describe_sensitivities
from restpoint.api.statics.tracing import Tracer
from restpoint.core.errors import InputError
from restpoint.equilibrium.values import action_values, best_responses
from restpoint.games.finite.model import FiniteModel
from restpoint.games.game import Game
from restpoint.study import storage
from restpoint.study.files import StudyLike, load_study
from restpoint.study.study import checked_model

Overrides: TypeAlias = Mapping[str, Any] | None
Folder: TypeAlias = str | PathLike[str] | None
Datasets: TypeAlias = dict[str, xr.Dataset]
R = TypeVar("R", bound=Results)

_RUN_STARTS = 400


def predict(
    study: StudyLike, overrides: Overrides = None, *, out: Folder = None
) -> PredictionResults:
    """Find the rest points of the learners' limiting ODE, and say which can be learnt."""
    predictor = predictor_of(load_study(study, overrides))
    return _carry_out(PredictionResults, predictor, out, predictor.datasets)


def simulate(
    study: StudyLike,
    overrides: Overrides = None,
    *,
    out: Folder = None,
    workers: int | None = None,
    device: str = "cpu",
) -> SimulationResults:
    """Play many seeded runs. The numbers do not depend on `workers`."""
    predictor = predictor_of(load_study(study, overrides))
    simulator = Simulator(predictor.study, workers, device)
    return _carry_out(
        SimulationResults, predictor, out, lambda: simulator.datasets(predictor.appraiser)
    )


def trace(study: StudyLike, overrides: Overrides = None, *, out: Folder = None) -> TraceResults:
    """Follow the rest points and their stability over the parameter of the study's `[trace]`."""
    predictor = predictor_of(load_study(study, overrides))
    tracer = None if predictor.system.why_none() else Tracer(predictor.study)

    def compute() -> Datasets:
        return predictor.datasets(brief=True) | (tracer.datasets() if tracer else {})

    return _carry_out(TraceResults, predictor, out, compute)


def audit(
    study: StudyLike,
    overrides: Overrides = None,
    *,
    policy: Any = None,
    controls: bool = False,
    out: Folder = None,
    workers: int | None = None,
    device: str = "cpu",
) -> SimulationResults:
    """Simulate, and say whether each run's outcome is collusion or only high prices.

    With `policy`, a file or an array, those policies are audited instead. `controls` also plays the
    study without memory, without patience, and with firms that were trained apart.
    """
    predictor = predictor_of(load_study(study, overrides))
    appraiser = predictor.appraiser
    check_workers(workers)
    check_market(appraiser)
    if policy is not None:
        if controls:
            raise InputError(
                "controls", "need the learners, so they do not go with given policies."
            )
        runs = given_runs(appraiser, policy)
        digest = hashlib.sha256(runs["policy"].values.tobytes()).hexdigest()
        return _carry_out(
            SimulationResults,
            predictor,
            out,
            lambda: {"runs": runs} | describe_audit(appraiser, runs, workers),
            digest,
        )
    simulator = Simulator(predictor.study, workers, device)
    others = Controls(simulator, workers, device) if controls else None

    def compute() -> Datasets:
        datasets = simulator.datasets(appraiser, others.rematch if others else None)
        datasets |= describe_audit(appraiser, datasets["runs"], workers)
        if others and "audit" in datasets:
            datasets |= others.datasets(appraiser, datasets["runs"], datasets["audit"])
        return datasets

    return _carry_out(SimulationResults, predictor, out, compute)


def basins(
    study: StudyLike,
    overrides: Overrides = None,
    *,
    starts: int = 10_000,
    out: Folder = None,
    workers: int | None = None,
) -> PredictionResults:
    """Predict, and find the share of uniformly drawn policies that flows to each attractor."""
    predictor = predictor_of(load_study(study, overrides))
    check_workers(workers)
    check_basins(predictor, starts)

    def compute() -> Datasets:
        return predictor.datasets() | describe_basins(predictor, starts, workers)

    return _carry_out(PredictionResults, predictor, out, compute)


def sensitivities(
    study: StudyLike, overrides: Overrides = None, *, out: Folder = None
) -> PredictionResults:
    """Predict, and rank the settings by how fast they move each rest point's stability."""
    predictor = predictor_of(load_study(study, overrides))
    return _carry_out(
        PredictionResults,
        predictor,
        out,
        lambda: predictor.datasets() | describe_sensitivities(predictor),
    )


def remedies(
    study: StudyLike, overrides: Overrides = None, *, out: Folder = None, workers: int | None = None
) -> PredictionResults:
    """Predict, and compare the variants of the market and the learners in `[remedies]`."""
    predictor = predictor_of(load_study(study, overrides))
    check_workers(workers)
    table = RemedyTable(predictor.study)
    return _carry_out(
        PredictionResults,
        predictor,
        out,
        lambda: predictor.datasets(brief=True) | table.datasets(workers),
    )


def run(
    study: StudyLike,
    overrides: Overrides = None,
    *,
    out: Folder = None,
    workers: int | None = None,
    device: str = "cpu",
) -> RunResults:
    """Predict, simulate match the two and audit a market; trace and compare remedies if asked."""
    study = load_study(study, overrides)
    predictor, simulator = predictor_of(study), Simulator(study, workers, device)
    tracer = Tracer(study) if study.trace and not predictor.system.why_none() else None
    along = tracer.simulators(workers, device) if tracer else {}
    table = RemedyTable(study) if study.remedies else None

    def compute() -> Datasets:
        datasets = predictor.datasets() | simulator.datasets(predictor.appraiser)
        datasets |= predictor.match(datasets["runs"])
        if predictor.appraiser.benchmarks:
            datasets |= describe_audit(predictor.appraiser, datasets["runs"], workers)
        if has_rival_attractors(predictor):
            datasets |= describe_basins(predictor, _RUN_STARTS, workers)
        if tracer:
            datasets |= describe_sensitivities(predictor) | tracer.datasets() | tracer.runs(along)
        return datasets | (table.datasets(workers) if table else {})

    return _carry_out(RunResults, predictor, out, compute)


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


def _carry_out(
    kind: type[R],
    predictor: AnyPredictor,
    out: Folder,
    compute: Callable[[], Datasets],
    given_policies: str = "",
) -> R:
    """An audit of `given_policies`, by their digest, is another study than that of its runs."""
    resolved = predictor.study.model_dump_json()
    if given_policies:
        resolved = json.dumps(json.loads(resolved) | {"given_policies": f"sha256 {given_policies}"})
    if out is not None:
        storage.claim(Path(out), resolved)
    results = kind(storage.stamp(compute() | predictor.appraiser.market(), resolved))
    if out is not None:
        results.save(out)
    return results
