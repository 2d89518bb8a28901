"""The verb `simulate`, and its results."""

from typing import Any

import pandas as pd
import xarray as xr

from restpoint.jobs.executor import Executor
from restpoint.results.base import Results
from restpoint.study.files import StudyLike, load_study
from restpoint.verbs.saving import Datasets, Folder, Overrides, carry_out
from restpoint.verbs.simulate.price_log import LogRequest
from restpoint.verbs.simulate.simulator import Simulator


class SimulationResults(Results):
    @property
    def runs(self) -> xr.Dataset:
        return self.datasets["runs"]

    @property
    def learning(self) -> xr.Dataset | None:
        """What went on inside the learners along the runs, if they record anything."""
        return self.datasets.get("learning")

    @property
    def summary(self) -> pd.DataFrame:
        """Means and standard errors over the completed runs."""
        return self.facts.summary

    @property
    def audit(self) -> xr.Dataset | None:
        """Each run's verdict and the tests behind it, from `audit`, or from `run` in a market."""
        return self.datasets.get("audit")

    @property
    def controls(self) -> xr.Dataset | None:
        return self.datasets.get("controls")


def simulate(
    study: StudyLike,
    overrides: Overrides = None,
    *,
    out: Folder = None,
    workers: int | None = None,
    device: str = "cpu",
    scheduler: Any = None,
    log: Folder = None,
    log_periods: int = 5000,
    log_run: int = 1,
    random_prices: float = 0.05,
) -> SimulationResults:
    """Play many seeded runs. The numbers do not depend on `workers`.

    With `log`, it also writes that file: `log_periods` of the last policies of the run `log_run`,
    with the share `random_prices` of the prices drawn at random.
    """
    study, executor = load_study(study, overrides), Executor(workers, device, scheduler)
    request = None
    if log is not None:
        request = LogRequest(
            log=log, log_periods=log_periods, log_run=log_run, random_prices=random_prices
        )
        request.check(study)
    simulator, evaluator = Simulator(study, executor, "runs"), study.evaluator()

    def compute() -> Datasets:
        return simulator.datasets(evaluator) | evaluator.market()

    results = carry_out(SimulationResults, study, out, compute, executor)
    if request:
        request.write(study, results.runs)
    return results
