"""The verbs of comparative statics. `verbs.saving` explains their arguments."""

import xarray as xr

from restpoint.jobs.executor import check_workers
from restpoint.study.files import StudyLike, load_study
from restpoint.verbs.predict.predictors import predictor_of
from restpoint.verbs.predict.verb import PredictionResults
from restpoint.verbs.saving import Datasets, Folder, Overrides, carry_out
from restpoint.verbs.statics.basins import check_basins, describe_basins
from restpoint.verbs.statics.levers import describe_levers
from restpoint.verbs.statics.remedies.predicted import affordable_predictor
from restpoint.verbs.statics.remedies.table import RemedyTable
from restpoint.verbs.statics.tracing import Tracer


class TraceResults(PredictionResults):
    """Each of these is None if nothing was traced, as when the learners have no limiting ODE."""

    @property
    def branches(self) -> xr.Dataset | None:
        """Rest points along the axis `row`, each with its `branch` and `parameter`."""
        return self.datasets.get("branches")

    @property
    def events(self) -> xr.Dataset | None:
        """Folds, branch points, Hopf points and boundaries."""
        return self.datasets.get("events")

    @property
    def map(self) -> xr.Dataset | None:
        """What can be learnt over two parameters, if `[trace.against]` names a second."""
        return self.datasets.get("map")


def trace(study: StudyLike, overrides: Overrides = None, *, out: Folder = None) -> TraceResults:
    """Follow the rest points and their stability over the parameter of the study's `[trace]`."""
    predictor = predictor_of(load_study(study, overrides))
    tracer = None if predictor.system.why_none() else Tracer(predictor.study)

    def compute() -> Datasets:
        return predictor.datasets(brief=True) | (tracer.datasets() if tracer else {})

    return carry_out(TraceResults, predictor.study, out, compute)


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

    return carry_out(PredictionResults, predictor.study, out, compute)


def sensitivities(
    study: StudyLike, overrides: Overrides = None, *, out: Folder = None
) -> PredictionResults:
    """Predict, and rank the settings by how fast they move each rest point's stability."""
    predictor = predictor_of(load_study(study, overrides))
    return carry_out(
        PredictionResults,
        predictor.study,
        out,
        lambda: predictor.datasets() | describe_levers(predictor),
    )


def remedies(
    study: StudyLike, overrides: Overrides = None, *, out: Folder = None, workers: int | None = None
) -> PredictionResults:
    """Rank changes to the market by what buyers gain: those in `[remedies]`, or those that fit."""
    predictor = affordable_predictor(load_study(study, overrides))
    check_workers(workers)
    table = RemedyTable(predictor.study)
    return carry_out(
        PredictionResults,
        predictor.study,
        out,
        lambda: predictor.datasets(brief=True) | table.datasets(workers),
    )
