"""What every verb does around its work: hold the folder, stamp the datasets, and save them.

Each verb takes a study: a `Study`, the path of a study file, or an example's name. `overrides`
changes settings by dotted key. `out` is a folder for the results and the report; without it nothing
is written. `workers` is the number of threads, by default one per core. `device` is "cpu" or
"cuda", and `scheduler` is the address of a Dask scheduler, or a client.
"""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import xarray as xr

from restpoint.jobs.executor import Executor
from restpoint.results import storage
from restpoint.results.base import Results, save_in_held
from restpoint.study.study import Study

type Overrides = Mapping[str, Any] | None
type Folder = str | PathLike[str] | None
type Datasets = dict[str, xr.Dataset]


def carry_out[R: Results](
    kind: type[R],
    study: Study,
    out: Folder,
    compute: Callable[[], Datasets],
    executor: Executor | None = None,
    amend: Callable[[str], str] = str,
) -> R:
    """Computes the results, and saves them in `out`.

    `amend` adds to the study's JSON whatever else the results rest on, such as given policies.
    """
    return carry_out_on(kind, amend(study.model_dump_json()), out, compute, executor, study)


def carry_out_on[R: Results](
    kind: type[R],
    record: str,
    out: Folder,
    compute: Callable[[], Datasets],
    executor: Executor | None = None,
    study: Study | None = None,
) -> R:
    """The same for results that rest on any `record`: JSON with a title, which they keep."""
    executor = executor or Executor()
    with nullcontext() if out is None else executor.saving_in(Path(out), record, study):
        results = kind(storage.stamp(compute(), record))
        if out is not None:
            save_in_held(Path(out), results.datasets)
    return results
