"""The dataset `runs` for policies that a user gives, in a file or as an array."""

import math
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.errors import InputError
from restpoint.core.numbers import as_array, describe
from restpoint.evaluation.evaluator import Evaluator
from restpoint.games.tabular.assembly import numbered
from restpoint.results.policies import run_labels
from restpoint.verbs.audit.policy_files import Policies, policy_sizes, read_policies


def given_runs(evaluator: Evaluator[Any], given: Any) -> xr.Dataset:
    forms = evaluator.policy_forms()
    if isinstance(given, str | PathLike):
        field, (policy, starts, names) = str(given), read_policies(Path(given), forms)
    else:
        field, (policy, starts, names) = "policy", _from_array(given, forms)
    if not (valid := evaluator.is_valid(policy, starts)).all():
        run, player, *_ = np.argwhere(~valid)[0]
        whose = f"{evaluator.model.players[player]} in run {names[run]}"
        raise InputError(field, f"has no valid policy for {whose}. Give {evaluator.valid_policy}.")
    runs = evaluator.describe_given(policy, starts)
    runs = runs.assign(status=("run", ["given"] * len(names)), name=("run", names))
    return runs.assign_coords(run=run_labels(names))


def _from_array(given: Any, forms: list[xr.Dataset]) -> Policies:
    policy = as_array("policy", np.asarray(given) if isinstance(given, xr.DataArray) else given)
    for form in forms:
        shape = (*policy_sizes(form).values(),)
        if policy.size and shape in (policy.shape, policy.shape[1:]):
            count = policy.size // math.prod(shape)
            return Policies(policy.reshape(count, *shape), np.full(count, -1), numbered(count))
    sizes = policy_sizes(forms[0])
    wanted = f"{describe((*sizes.values(),))}, as [{']['.join(sizes)}], or a list of those"
    raise InputError("policy", f"is {describe(policy.shape)}. Give {wanted}.")
