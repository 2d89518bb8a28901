"""The verbs that open saved results, and compute nothing again."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from restpoint.core.errors import InputError
from restpoint.results import storage
from restpoint.results.base import Results, draw_report
from restpoint.results.checkpoints import unfinished_jobs
from restpoint.results.merging import without_orphans
from restpoint.verbs.audit.verb import EvidenceResults
from restpoint.verbs.predict.verb import PredictionResults
from restpoint.verbs.run.verb import RunResults
from restpoint.verbs.screen.verb import ScreenResults
from restpoint.verbs.simulate.verb import SimulationResults
from restpoint.verbs.statics.verb import TraceResults
from restpoint.verbs.sweep.verb import SweepResults


def load_results(folder: str | PathLike[str]) -> Results:
    """Open every dataset saved in `folder`, without computing again."""
    datasets = storage.read(Path(folder))
    whole = without_orphans(datasets)
    if "rest_points" in whole:
        if "runs" in whole:
            return RunResults(datasets)
        return (TraceResults if "branches" in whole else PredictionResults)(datasets)
    if "runs" in whole:
        return SimulationResults(datasets)
    if "sweep" in whole:
        return SweepResults(datasets)
    if "evidence" in whole:
        return EvidenceResults(datasets)
    if "series" in whole:
        return ScreenResults(datasets)
    if unfinished_jobs(Path(folder)):
        raise InputError(
            str(folder), "holds an unfinished job. Run its command again to resume it."
        )
    raise InputError(str(folder), "holds no saved results. Give a folder that `--out` wrote.")


def report(folder: str | PathLike[str]) -> Path:
    """Draw the report again from the results saved in `folder`, and return its path."""
    load_results(folder)  # a folder without results is refused before it gets a lock
    with storage.holding_report(Path(folder)):
        return draw_report(Path(folder))


def export(
    folder: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    formats: str | Sequence[str] | None = None,
) -> list[Path]:
    """`Results.export` for the results saved in `folder`, to `out` or else to `folder`/export."""
    return load_results(folder).export(out or Path(folder, "export"), formats)
