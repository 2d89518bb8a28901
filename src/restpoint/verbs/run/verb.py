"""The verb `run`, which does the work of the others, and its results."""

from typing import Any

import xarray as xr

from restpoint.jobs.executor import Executor
from restpoint.study.files import StudyLike, load_study
from restpoint.verbs.audit.findings import describe_audit
from restpoint.verbs.predict.predictors import predictor_of
from restpoint.verbs.run.causes import describe_causes
from restpoint.verbs.saving import Datasets, Folder, Overrides, carry_out
from restpoint.verbs.simulate.simulator import Simulator
from restpoint.verbs.simulate.verb import SimulationResults
from restpoint.verbs.statics.basins import describe_basins, has_rival_attractors
from restpoint.verbs.statics.levers import describe_levers
from restpoint.verbs.statics.remedies.table import RemedyTable
from restpoint.verbs.statics.tracing import Tracer
from restpoint.verbs.statics.verb import TraceResults

_RUN_STARTS = 400


class RunResults(TraceResults, SimulationResults):
    @property
    def match(self) -> xr.Dataset | None:
        """Which rest point each run ended at; None if the learners have no limiting ODE."""
        return self.datasets.get("match")

    @property
    def causes(self) -> xr.Dataset | None:
        """Why each run's prices are high, if Q-learners play in a market."""
        return self.datasets.get("causes")


def run(
    study: StudyLike,
    overrides: Overrides = None,
    *,
    out: Folder = None,
    workers: int | None = None,
    device: str = "cpu",
    scheduler: Any = None,
) -> RunResults:
    """Predict, simulate, match the two and audit a market; trace and try remedies if asked."""
    study, executor = load_study(study, overrides), Executor(workers, device, scheduler)
    predictor, simulator = predictor_of(study), Simulator(study, executor, "runs", inspects=True)
    tracer = Tracer(study) if study.trace and not predictor.system.why_none() else None
    along = tracer.simulators(executor) if tracer else {}
    table = RemedyTable(study) if study.remedies else None

    def compute() -> Datasets:
        evaluator = predictor.run_evaluator
        datasets = predictor.datasets() | simulator.datasets(evaluator)
        datasets |= predictor.match(runs := datasets["runs"]) | predictor.ladder(runs, workers)
        if evaluator.benchmarks:
            datasets |= describe_audit(evaluator, runs, workers)
        if study.has_q_learner and {"match", "audit"} <= datasets.keys():
            datasets["causes"] = describe_causes(
                predictor, runs, datasets["match"], datasets["audit"]
            )
        if has_rival_attractors(predictor):
            datasets |= describe_basins(predictor, _RUN_STARTS, workers)
        if tracer:
            datasets |= (
                describe_levers(predictor, may_simulate=False)
                | tracer.datasets()
                | tracer.runs(along)
            )
        return datasets | (table.datasets(workers) if table else {})

    return carry_out(RunResults, study, out, compute, executor)
