"""The verbs of comparative statics. Their arguments are those of the others."""

from restpoint.api.predictors import predictor_of
from restpoint.api.results import (
    PredictionResults,
    TraceResults,
)
from restpoint.api.saving import Datasets, Folder, Overrides, carry_out
from restpoint.api.statics.basins import check_basins, describe_basins
from restpoint.api.statics.remedies import RemedyTable
from restpoint.api.statics.sensitivities import describe_sensitivities
from restpoint.api.statics.tracing import Tracer
from restpoint.api.venue import check_workers
from restpoint.study.files import StudyLike, load_study


def trace(study: StudyLike, overrides: Overrides = None, *, out: Folder = None) -> TraceResults:
    """Follow the rest points and their stability over the parameter of the study's `[trace]`."""
    predictor = predictor_of(load_study(study, overrides))
    tracer = None if predictor.system.why_none() else Tracer(predictor.study)

    def compute() -> Datasets:
        return predictor.datasets(brief=True) | (tracer.datasets() if tracer else {})

    return carry_out(TraceResults, predictor, out, compute)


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

    return carry_out(PredictionResults, predictor, out, compute)


def sensitivities(
    study: StudyLike, overrides: Overrides = None, *, out: Folder = None
) -> PredictionResults:
    """Predict, and rank the settings by how fast they move each rest point's stability."""
    predictor = predictor_of(load_study(study, overrides))
    return carry_out(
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
    return carry_out(
        PredictionResults,
        predictor,
        out,
        lambda: predictor.datasets(brief=True) | table.datasets(workers),
    )
