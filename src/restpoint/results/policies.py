"""Tables of policies, with a row for each run and state and a column for each player.

The layout follows from a dataset's axes alone, so results are written just as files are read.
"""

import hashlib
import json
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from restpoint.evaluation.repeated import all_chances, chance_axes, player_policies, remembered

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,18})(\.0)?")


class PolicyLayout(NamedTuple):
    keys: pd.DataFrame  # a row for each entry of a player's policy
    columns: list[str]  # one per player


def policy_layout_of(axes: xr.Dataset) -> PolicyLayout:
    players = axes["player"].values.tolist()
    if "grid" in axes.coords:
        keys = {name: axes[name].values for name in remembered(axes)}
        frame = pd.DataFrame(keys, range(axes.sizes["state"]))
        return PolicyLayout(
            frame, [f"{axes['grid'].attrs['noun']}_{k + 1}" for k in range(len(players))]
        )
    names = [name for name in ("state", "action") if name in axes.dims]
    frame = pd.MultiIndex.from_product([axes[name].values for name in names], names=names).to_frame(
        index=False
    )
    taken = ("run", "start", *names)
    return PolicyLayout(
        frame,
        [f"player {player}" if plain_heading(player) in taken else player for player in players],
    )


def run_labels(names: list[str]) -> list[int] | list[str]:
    """A user's names for runs: numbers if all are distinct whole numbers, and otherwise text."""
    numbers = [int(whole[1]) for name in names if (whole := _WHOLE.fullmatch(name))]
    return numbers if len({*numbers}) == len(names) and max(map(abs, numbers)) < 2**63 else names


def with_given_policies(study: str, runs: xr.Dataset) -> str:
    """The study's JSON, with a digest of all that the user gave: policies, starts and names."""
    digest = hashlib.sha256(runs["policy"].values.tobytes())
    digest.update(np.asarray(runs.get("mixed_policy", ())).tobytes())
    given = [runs[name].values.tolist() for name in ("name", "last_state") if name in runs]
    digest.update(json.dumps(given).encode())
    return json.dumps(json.loads(study) | {"given_policies": f"sha256 {digest.hexdigest()}"})


def policy_table(runs: xr.Dataset) -> pd.DataFrame:
    """Every run's policy. A column `start` marks the last state, if any outcome needs it."""
    axes, policy = runs, runs["policy"].values
    if "mixed_policy" in runs:
        axes, policy = chance_axes(runs), all_chances(player_policies(runs), runs.sizes["action"])
    keys, columns = policy_layout_of(axes)
    frame = keys.iloc[np.tile(np.arange(len(keys)), len(policy))].reset_index(drop=True)
    frame.insert(0, "run", runs["run"].values.repeat(len(keys)))
    frame[columns] = policy.reshape(*policy.shape[:2], -1).swapaxes(1, 2).reshape(len(frame), -1)
    if "needs_start" in runs and runs["needs_start"].any():
        mover, state = np.divmod(runs["last_state"].values[:, None], runs.sizes["state"])
        is_marked = np.arange(len(keys)) == state * (len(keys) // runs.sizes["state"])
        frame["start"] = np.where(
            is_marked & runs["needs_start"].values[:, None], mover + 1, 0
        ).ravel()
    return frame


def plain_heading(heading: str) -> str:
    return re.sub(r"[\s_-]+", "_", heading.lstrip("'").strip().casefold())
