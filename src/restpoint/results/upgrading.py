"""Results that were saved in format 1, with the names and the numbering of the current format."""

import json
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.errors import InputError
from restpoint.evaluation.families import evaluator_of
from restpoint.results.policies import run_labels, with_given_policies
from restpoint.study.kinds import checked_model

_AXES = {"seat": "player", "situation": "state", "option": "action"}


def from_format_1(datasets: dict[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """Changes labels and no number. Datasets of a later format are left as they are."""
    old = {name: saved for name, saved in datasets.items() if saved.attrs["format_version"] == 1}
    if "audit" in old and "situation" in old["audit"].dims:
        old["audit"] = old["audit"].rename_dims(situation="state")
    if "sweep" in old and "seat" in old["sweep"].dims:
        old["sweep"] = _with_named_policies(old["sweep"])
    if "runs" in old and "name" in (runs := old["runs"]):
        study = with_given_policies(runs.attrs["study"], runs)
        labels = np.array(run_labels(runs["name"].values.tolist()))
        for name, dataset in old.items():
            if dataset.attrs["study"] == runs.attrs["study"]:
                old[name] = _with_given_names(dataset, labels).assign_attrs(study=study)
    return datasets | old


def _with_given_names(dataset: xr.Dataset, labels: Any) -> xr.Dataset:
    """Format 1 numbered a user's runs from 1, whatever the user had called them."""
    if "run" not in dataset.dims:
        return dataset
    return dataset.assign_coords(run=labels[dataset["run"].values - 1])


def _with_named_policies(sweep: xr.Dataset) -> xr.Dataset:
    """Format 1 gave the axes of a sweep's policies other names, and no labels."""
    named = sweep.drop_vars(["player", "state"])
    named = named.rename_dims({old: new for old, new in _AXES.items() if old in sweep.dims})
    named = named.assign_coords(run=np.arange(1, named.sizes["run"] + 1))
    game = json.loads(sweep.attrs["study"])["game"]
    try:
        model, as_chances = checked_model(game), "action" in named.dims
        model = getattr(model, "in_full_view", model) if as_chances else model
        labels = xr.Dataset(coords=evaluator_of(model).policy_labels(as_chances))
    except InputError:  # a large game is saved only as its digest
        labels = sweep[["player"]]
    # The cells' games may all have another shape than the study's own.
    unlike = [axis for axis, size in labels.sizes.items() if named.sizes.get(axis) != size]
    return named.assign_coords(labels.drop_dims(unlike).coords)
