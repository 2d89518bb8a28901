"""The verb `simulate`, and its results."""

from typing import Any

import pandas as pd
import xarray as xr

from restpoint.jobs.executor import Executor
from restpoint.results.base import Results
from restpoint.study.files import StudyLike, load_study
from restpoint.verbs.saving import Datasets, Folder, Overrides, carry_out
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
) -> SimulationResults:
    """Play many seeded runs. The numbers do not depend on `workers`."""
    study, executor = load_study(study, overrides), Executor(workers, device, scheduler)
    simulator, evaluator = Simulator(study, executor, "runs"), study.evaluator()

    def compute() -> Datasets:
        return simulator.datasets(evaluator) | evaluator.market()

    return carry_out(SimulationResults, study, out, compute, executor)
