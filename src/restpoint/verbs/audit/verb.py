"""The verb `audit`."""

from typing import Any, cast

import xarray as xr

from restpoint.core.errors import InputError
from restpoint.jobs.executor import Executor
from restpoint.study.files import StudyLike, load_study
from restpoint.verbs.audit.controls import Controls
from restpoint.verbs.audit.findings import check_market, describe_audit
from restpoint.verbs.audit.given import given_runs
from restpoint.verbs.saving import Datasets, Folder, Overrides, carry_out
from restpoint.verbs.simulate.simulator import Simulator
from restpoint.verbs.simulate.verb import SimulationResults


def audit(
    study: StudyLike,
    overrides: Overrides = None,
    *,
    policy: Any = None,
    controls: bool = False,
    out: Folder = None,
    workers: int | None = None,
    device: str = "cpu",
    scheduler: Any = None,
) -> SimulationResults:
    """Simulate, and say whether each run's outcome is collusion or only high prices.

    With `policy`, a file or an array, those policies are audited instead. `controls` also plays the
    study without memory, without patience, and with firms that were trained apart.
    """
    study, executor = load_study(study, overrides), Executor(workers, device, scheduler)
    check_market(evaluator := study.evaluator(audited=True))
    if policy is not None and controls:
        raise InputError("controls", "need the learners, so they do not go with given policies.")
    given = None if policy is None else given_runs(evaluator, policy)
    simulator = Simulator(study, executor, "runs", rematches=controls) if given is None else None
    others = Controls(study, executor) if controls else None

    def compute() -> Datasets:
        datasets = simulator.datasets(evaluator) if simulator else {"runs": cast(xr.Dataset, given)}
        datasets |= describe_audit(evaluator, datasets["runs"], workers)
        if others and "audit" in datasets:
            datasets |= others.datasets(evaluator, datasets["runs"], datasets["audit"])
        return datasets | evaluator.market()

    return carry_out(SimulationResults, study, out, compute, executor, given)
