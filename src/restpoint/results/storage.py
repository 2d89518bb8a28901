"""Saved results: a folder with one netCDF file per dataset, each naming the study behind it.

Only sealed files are replaced or removed. Any other file in the way is refused before the work
starts. If it appears later, or is from format 1, which had no seals, it is kept in an archive.
"""

import json
import logging
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from importlib import metadata
from itertools import pairwise, starmap
from pathlib import Path

import xarray as xr
from filelock import FileLock, Timeout

from restpoint.core.errors import InputError
from restpoint.core.files import writing
from restpoint.core.seals import (
    NOT_OWN,
    is_sealed,
    is_taken,
    new_archive,
    split_at_seal,
    write_sealed,
)
from restpoint.results.checkpoints import check_resumable
from restpoint.results.identity import are_defaults, differing_keys
from restpoint.results.merging import merge
from restpoint.results.sections import stored_datasets
from restpoint.results.upgrading import from_format_1
from restpoint.study.study import Study

FORMAT_VERSION = 2
REPORT = "report.html"

_PACKAGES = ("restpoint", "numpy", "numba", "scipy", "sympy")
_LOCK = ".lock"
_FIX = "Choose another folder, or move that file away."

version = cache(metadata.version)  # each lookup reads files
_log = logging.getLogger("restpoint")


def stamp(datasets: Mapping[str, xr.Dataset], study: str) -> dict[str, xr.Dataset]:
    """The datasets, each with what it takes to compute it again. `study` is resolved JSON.

    A dataset that was opened, and not computed, keeps the record that it has.
    """
    provenance = {
        "format_version": FORMAT_VERSION,
        "study": study,
        "seed": json.loads(study).get("simulation", {}).get("seed", 0),
        "versions": json.dumps({package: version(package) for package in _PACKAGES}),
    }
    return {
        name: dataset if "versions" in dataset.attrs else dataset.assign_attrs(provenance)
        for name, dataset in datasets.items()
    }


@contextmanager
def holding(folder: Path, study: str, source: Study | None = None) -> Iterator[None]:
    """Keeps other commands out of a folder, if this study's results can go there without loss.

    `source` is the study as it was given. With it, results that another release computed with other
    defaults are not refused, and go to an archive when the new ones are saved.
    """
    with writing(folder):
        if not is_taken(folder / _LOCK):
            _check_free(folder, study, source)  # so that a folder that is refused is left as it was
    with _locked(folder):
        with writing(folder):
            changed = _check_free(folder, study, source)
        if changed:
            note = "Note: the results in %s are from another release, and differ in %s."
            _log.warning(note, folder, ", ".join(changed))
        yield


@contextmanager
def holding_report(folder: Path) -> Iterator[None]:
    """Keeps other commands out of a folder of results, if its report can be drawn without loss."""
    with _locked(folder):
        with writing(folder):
            _check_report(folder, map(_open, _files(folder).values()))
        yield


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    path = folder / _LOCK
    with writing(folder):
        # On some systems filelock writes into the file or deletes it, so it must hold nothing.
        if is_taken(path) and (not path.is_file(follow_symlinks=False) or path.stat().st_size):
            problem = "is not an empty file, so another command or program may be using it."
            raise InputError(str(path), f"{problem} {_FIX}")
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.resolve() / _LOCK, timeout=0, is_singleton=True)
        try:
            lock.acquire()
        except Timeout:
            fix = "Wait for it, or choose another folder."
            raise InputError(str(folder), f"is being written by another command. {fix}") from None
    try:
        yield
    finally:
        lock.release()


def _check_free(folder: Path, study: str, source: Study | None) -> list[str]:
    """Refuses a folder that is not free. Returns the keys whose defaults have changed since."""
    saved = read(folder)
    changed = _changed_keys(saved, study)
    is_outdated = (
        source and are_defaults(changed, source) and all(map(is_of_another_release, saved.values()))
    )
    for name, path in _files(folder).items():
        if changed and not is_outdated:
            problem = f"holds the results of another study, which differs in {changed[0]}."
            raise InputError(str(path), f"{problem} {_FIX}")
        if saved[name].attrs["format_version"] > 1 and not is_sealed(path):
            raise InputError(str(path), f"{NOT_OWN} {_FIX}")
    check_resumable(folder, study)
    if not saved and is_taken(folder / REPORT):
        raise InputError(str(folder / REPORT), f"is not from this study. {_FIX}")
    _check_report(folder, saved.values())
    return changed


def _check_report(folder: Path, saved: Iterable[xr.Dataset]) -> None:
    """Refuses a report that is not sealed, unless it may be an untouched one of format 1."""
    path = folder / REPORT
    if not is_taken(path) or is_sealed(path):
        return
    if path.is_file() and any(dataset.attrs["format_version"] == 1 for dataset in saved):
        page, after_seal = split_at_seal(path.read_bytes())
        if not after_seal and page.rstrip().endswith(b"</html>"):
            return
    raise InputError(str(path), f"{NOT_OWN} Rename it to keep it, and run the command again.")


def save(datasets: Mapping[str, xr.Dataset], folder: Path) -> None:
    """Adds the datasets to those of a folder that is held, and loses none of those."""
    study = next(
        dataset.attrs["study"] for dataset in datasets.values() if "study" in dataset.attrs
    )
    with writing(folder):
        files, saved = _files(folder), {}
        with suppress(InputError):  # files that came during the work all go to the archive
            saved = read_of(folder, study)
        new, outdated = merge(saved, datasets)
        outdated |= files.keys() - saved.keys()
        unsealed = {name for name in files.keys() & new.keys() if not is_sealed(files[name])}
        if outdated or unsealed:
            _archive(folder, sorted(outdated | unsealed))
    dask = sys.modules.get("dask")
    for name, dataset in new.items():
        # Made in memory, since HDF5 can crash the process when a disk fills under it.
        # With a Dask client open, xarray would ask the scheduler for a lock on that memory.
        with dask.config.set(scheduler="synchronous") if dask else nullcontext():
            current = dataset.assign_attrs(format_version=FORMAT_VERSION)
            content = current.to_netcdf(engine="h5netcdf")
        # HDF5 records where its data end, and reads nothing after that.
        write_sealed(folder / f"{name}.nc", content)


def _archive(folder: Path, leaving: list[str]) -> None:
    """Keeps the folder's results whole in a subfolder, with those `leaving` only there."""
    archive, files = new_archive(folder), _files(folder)
    for name, path in files.items():
        if name not in leaving:
            shutil.copy2(path, archive)
    # Datasets leave before those that they were computed from, in case the command is killed.
    moved = [folder / REPORT, *(files[name] for name in reversed(files) if name in leaving)]
    for path in filter(is_taken, moved):
        path.rename(archive / path.name)
    names = ", ".join(leaving)
    _log.warning(
        "Note: the earlier results are kept in %s, since these change: %s.", archive, names
    )


def save_report(page: str, folder: Path) -> Path:
    """Writes the report into a folder that is held, and returns its path."""
    write_sealed(folder / REPORT, f"{page}\n<!-- ".encode(), b" -->\n")
    return folder / REPORT


def read(folder: Path) -> dict[str, xr.Dataset]:
    """Every dataset in the folder, laid out as in the current format."""
    datasets = from_format_1({name: _open(path) for name, path in _files(folder).items()})
    studies = {dataset.attrs["study"] for dataset in datasets.values()}
    if any(starmap(differing_keys, pairwise(studies))):
        raise InputError(str(folder), "mixes the results of several studies. Separate them.")
    return datasets


def read_of(folder: Path, study: str) -> dict[str, xr.Dataset]:
    """The folder's datasets if they are of exactly this study, and otherwise none."""
    saved = read(folder)
    return {} if _changed_keys(saved, study) else saved


def is_of_another_release(dataset: xr.Dataset) -> bool:
    release = json.loads(dataset.attrs.get("versions", "{}")).get("restpoint")
    return dataset.attrs["format_version"] < FORMAT_VERSION or release != version("restpoint")


def _changed_keys(saved: Mapping[str, xr.Dataset], study: str) -> list[str]:
    """The settings in which the study differs from the one that the saved datasets share."""
    return differing_keys(next(iter(saved.values())).attrs["study"], study) if saved else []


def _files(folder: Path) -> dict[str, Path]:
    return {name: path for name in stored_datasets() if is_taken(path := folder / f"{name}.nc")}


def _open(path: Path) -> xr.Dataset:
    try:
        dataset = xr.load_dataset(path, engine="h5netcdf")
        saved_as, _ = dataset.attrs["format_version"], json.loads(dataset.attrs["study"])
    except OSError, ValueError, KeyError:
        raise InputError(
            str(path), "is damaged, or was not saved by restpoint. Move it away."
        ) from None
    if saved_as > FORMAT_VERSION:
        raise InputError(
            str(path), f"has format {saved_as}, from a later restpoint. Upgrade to open it."
        )
    return dataset
