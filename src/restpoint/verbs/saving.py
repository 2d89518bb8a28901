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
from restpoint.results.policies import with_given_policies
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
    given_policies: xr.Dataset | None = None,
) -> R:
    """Computes the results, and saves them in `out`. Given policies count as part of the study."""
    resolved = study.model_dump_json()
    if given_policies is not None:
        resolved = with_given_policies(resolved, given_policies)
    executor = executor or Executor()
    with nullcontext() if out is None else executor.saving_in(Path(out), resolved, study):
        results = kind(storage.stamp(compute(), resolved))
        if out is not None:
            save_in_held(Path(out), results.datasets)
    return results
