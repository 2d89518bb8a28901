"""The verb `sweep`, and its results."""

from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from restpoint.jobs.executor import Executor
from restpoint.results.base import Results
from restpoint.study.files import StudyLike, load_study
from restpoint.verbs.saving import Folder, Overrides, carry_out
from restpoint.verbs.sweep.sweeping import Estimate, Sweep


class SweepResults(Results):
    @property
    def sweep(self) -> xr.Dataset:
        """Each statistic's mean and standard error, along an axis for each swept key."""
        return self.datasets["sweep"]


def sweep(
    study: StudyLike,
    overrides: Overrides = None,
    *,
    audit: bool = False,
    policies: bool = False,
    out: Folder = None,
    workers: int | None = None,
    device: str = "cpu",
    scheduler: Any = None,
) -> SweepResults:
    """Simulate every cell of the study's `[sweep]`, and keep a summary of each.

    `audit` adds the shares of the verdicts, and `policies` keeps every last policy. A sweep that
    `out` already holds is opened, not done again.
    """
    study, executor = load_study(study, overrides), Executor(workers, device, scheduler)
    job, folder = Sweep(study, executor, audit, policies), None if out is None else Path(out)
    return carry_out(SweepResults, study, out, partial(job.datasets, folder), executor)


def estimate_sweep(
    study: StudyLike,
    overrides: Overrides = None,
    *,
    policies: bool = False,
    workers: int | None = None,
) -> Estimate:
    """The time that a sweep would take on this machine's threads, and its size on disk."""
    return Sweep(load_study(study, overrides), Executor(workers), False, policies).estimate()
