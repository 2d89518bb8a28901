"""What a second command adds to a study's saved results, and which of them it outdates."""

import logging
from collections.abc import Mapping

import xarray as xr

from restpoint.results.sections import stored_datasets

type Datasets = Mapping[str, xr.Dataset]

# The datasets that use a source which only some studies have.
_USERS = {
    "market": {"rest_points", "runs", "evidence"},
    "cycles": {"basins", "match"},
    "calls": {"runs", "evidence"},
    "log": {"evidence"},
}

_log = logging.getLogger("restpoint")


def merge(saved: Datasets, new: Datasets) -> tuple[dict[str, xr.Dataset], set[str]]:
    """The datasets to write, and the names of the saved ones that cannot stay beside them.

    A new dataset takes over the variables that only its saved counterpart has. If the two differ in
    a number, as they can between releases or devices, the saved one is outdated, and so is all that
    was computed from it. Of two samples of basins, the larger stays.
    """
    both = saved.keys() & new.keys()
    samples = [side["basins"].sizes["sample"] for side in (saved, new) if "basins" in both]
    resampled = {"basins"} if len({*samples}) > 1 else set()
    differing = {name for name in both - resampled if not _agree(saved[name], new[name])}
    users = (user for name in differing for user in _USERS.get(name, ()))
    outdated = _with_dependents({*differing, *users}) & saved.keys()
    written = dict(new)
    for name in both - outdated - resampled:
        written[name] = _union(saved[name], new[name])
    if resampled - outdated and samples[0] > samples[1]:
        del written["basins"]
        _log.warning("Note: the folder and its report keep their basins of %d starts.", samples[0])
    return written, outdated


def without_orphans(datasets: Datasets) -> dict[str, xr.Dataset]:
    """The datasets that can be reported, which leaves out any whose source has been deleted."""
    missing = {name for stored in stored_datasets().values() for name in stored.sources}
    missing -= datasets.keys()
    for name, companion in (("rest_points", "assumptions"), ("branches", "events")):
        if companion not in datasets:
            missing.add(name)
    orphans = _with_dependents(missing)
    return {name: dataset for name, dataset in datasets.items() if name not in orphans}


def _with_dependents(names: set[str]) -> set[str]:
    found = set(names)
    for name, stored in stored_datasets().items():
        if found.intersection(stored.sources):
            found.add(name)
    return found


def _agree(saved: xr.Dataset, new: xr.Dataset) -> bool:
    """Whether all that both have is equal. A sweep without policies has an empty axis `state`."""
    saved, new = _without_empty_states(saved), _without_empty_states(new)
    axes, names = saved.sizes.keys() & new.sizes.keys(), {*saved.variables} & {*new.variables}
    return all(saved.sizes[axis] == new.sizes[axis] for axis in axes) and all(
        saved[name].variable.equals(new[name].variable)  # type: ignore[no-untyped-call]
        for name in names
    )


def _without_empty_states(dataset: xr.Dataset) -> xr.Dataset:
    return dataset.drop_dims("state") if dataset.sizes.get("state") == 0 else dataset


def _union(saved: xr.Dataset, new: xr.Dataset) -> xr.Dataset:
    if not (extra := [name for name in saved.data_vars if name not in new]):
        return new
    if saved[extra].sizes.get("state"):
        new = _without_empty_states(new)
    union = new.merge(saved[extra], compat="override", join="exact")
    return union.assign_attrs(audited=1) if saved.attrs.get("audited") else union
