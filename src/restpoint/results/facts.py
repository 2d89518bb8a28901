"""A set of result datasets, with the readings that sentences, tables and figures share."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from restpoint.core.arrays import Array, Mask
from restpoint.games.continuous.model import MEASURES

MATCHED = (
    "kind",
    "attractor",
    "target_gap",
    "rest_point",
    "distance",
    "on_cycle",
    "cycle",
    "estimate_error",
)
OUTCOMES = ("mean_payoff", "profit_gain", "earned_gain", "mean_action", *MEASURES)
RANKS = ("best", "most_collusive", "best_learnable")
FAULTS = ("invalid-outcome", "diverged")
HIGH_GAIN = 0.01  # a lower profit gain counts as none
LEAST_SETTLED = 0.8  # a lower share of settled runs is told before any number

_GAINS = ("profit_gain", "earned_gain", "learning_gain")
_MOST_FEATURED = 16
_MAIN = ("rest_points", "runs", "sweep", "evidence", "series")


@dataclass(frozen=True)
class Facts:
    """The readings of a continuous game's results. Subclasses read other forms of policy."""

    entry: ClassVar[str] = "action"  # what a policy's numbers are
    per_line: ClassVar[int] = 3  # states to a line of a table
    has_paths: ClassVar[bool] = True  # whether runs keep their policies at every snapshot

    datasets: Mapping[str, xr.Dataset]

    def __contains__(self, name: str) -> bool:
        return name in self.datasets

    def __getitem__(self, name: str) -> xr.Dataset:
        return self.datasets[name]

    @cached_property
    def game(self) -> xr.Dataset:
        """A dataset with the provenance, and with the game's axes and bounds if there is a game."""
        return self[next(name for name in _MAIN if name in self)]

    @cached_property
    def study(self) -> dict[str, Any]:
        return json.loads(self.game.attrs["study"])

    @property
    def title(self) -> str:
        return self.study["title"] or "Untitled study"

    @cached_property
    def players(self) -> list[str]:
        return self.game["player"].values.tolist()

    @cached_property
    def states(self) -> list[str]:
        return self.game["state"].values.tolist()

    @property
    def search_is_complete(self) -> bool:
        """Whether the rest points are proved to be all. Results in format 1 hold no such proof."""
        return bool(self["rest_points"].attrs.get("search_complete"))

    @property
    def has_field(self) -> bool:
        """False for the prediction of Q-learners whose field jumps, or of the ladder alone."""
        return "method" not in self["rest_points"].attrs

    def points(self, name: str = "rest_points") -> list[xr.Dataset]:
        """Each rest point or equilibrium, on its own."""
        return self._points.get(name, [])

    @cached_property
    def _points(self) -> dict[str, list[xr.Dataset]]:
        return {
            name: [dataset.isel(point=k) for k in range(dataset.sizes["point"])]
            for name, dataset in self.datasets.items()
            if "point" in dataset.sizes
        }

    def featured(self, name: str = "rest_points") -> list[xr.Dataset]:
        """The points to show. Of too many: the static Nash, the most visited, then the stable."""
        points = self.points(name)
        if len(points) <= _MOST_FEATURED:
            return points
        rank = 1.0 * (self[name]["stability"].values == "stable")
        if "match" in self and name == "rest_points":
            rank += self["match"]["count"].values[1:]
        if "static_nash" in self[name]:
            rank[self[name]["static_nash"].values] = np.inf
        return [points[k] for k in np.sort(np.argsort(-rank, kind="stable")[:_MOST_FEATURED])]

    def outcomes(self) -> dict[int, str]:
        """A name for each featured rest point, by number, and then for none."""
        names = {p["point"].item(): p["stability"].item() for p in self.featured()}
        return {number: f"{number} ({name})" for number, name in names.items()} | {0: "none"}

    def members(self, point: xr.Dataset) -> Array:
        """[member, player, state]: the known members of a rest point's set."""
        return point["member_policy"].values[point["member_of"].values == point["point"].item()]

    @property
    def completed(self) -> Mask:
        """[run]: those that did not break off."""
        return np.isin(self["runs"]["status"].values, FAULTS, invert=True)

    def matched_runs(self) -> xr.Dataset:
        """The runs, with where each ended if they were matched."""
        if "match" not in self:
            return self["runs"]
        matched = self["match"][[name for name in MATCHED if name in self["match"]]]
        runs = self["runs"].assign(matched)
        if "causes" in self:
            runs["cause"] = self["causes"]["cause"].reindex(run=runs["run"], fill_value="")
        return runs

    @cached_property
    def summary(self) -> pd.DataFrame:
        runs = self["runs"].drop_dims("period", errors="ignore").isel(run=self.completed)
        columns = {
            name: runs[name].values
            for name in (*_GAINS, "settled", "exploitability", *MEASURES)
            if name in runs
        }
        columns |= {
            f"payoff_{name}": runs["mean_payoff"].sel(player=name).values for name in self.players
        }
        columns |= self.mean_actions(runs)
        if (runs["status"] == "converged").any():
            columns["periods"] = runs["periods"].values
        frame = pd.DataFrame(columns, dtype=float)
        return pd.DataFrame({"mean": frame.mean(), "standard_error": frame.sem()})

    def mean_actions(self, runs: xr.Dataset) -> dict[str, Array]:
        actions = (
            runs["mean_action"]
            if "mean_action" in runs
            else (runs["policy"] * runs["stationary"]).sum("state")
        )
        return {f"action_{name}": actions.sel(player=name).values for name in self.players}

    def about_game(self) -> dict[str, Any]:
        """The names of the players, states and actions, for JSON."""
        axes = [axis for axis in ("player", "state") if axis in self.game.coords]
        return {f"{axis}s": getattr(self, f"{axis}s") for axis in axes}

    def entry_label(self, player: int, state: int, *action: int) -> str:
        """What one number of a policy is."""
        return self.coordinate(self.players[player], self.states[state])

    def readable_policies(self, runs: xr.Dataset) -> xr.Dataset:
        """The runs, with their `policy` in the form that JSON gives."""
        return runs

    def policy_entries(self, runs: xr.Dataset) -> int:
        """The numbers in one run's policy, as users read it."""
        return int(runs["policy"][0].size)

    def plain_policy(self, policy: Any) -> Any:
        """A policy as users read it, from nested lists of the saved shape."""
        return policy

    @cached_property
    def _decimals(self) -> int:
        narrowest = float((self.game["upper"] - self.game["lower"]).min())
        largest = np.nanmax(np.abs(self.game["policy"].values), initial=0.0)
        scale = min(narrowest, largest) if largest > 1e-6 * narrowest else narrowest
        return max(0, 3 - math.floor(math.log10(scale)))

    def action(self, value: float) -> str:
        """An action, to four digits of its interval or of the policies, whichever is finer."""
        return f"{value:z.{self._decimals}f}"

    def coordinate(self, player: str, state: str) -> str:
        return player if len(self.states) == 1 else f"{player} in {state}"

    def span(self, low: float, high: float) -> str:
        return " to ".join(dict.fromkeys(map(self.action, (low, high))))

    def spans(self, player: int, lows: Array, highs: Array) -> list[str]:
        """What a player plays in each state, over the members of a set."""
        return [self.span(*ends) for ends in zip(lows, highs, strict=True)]

    def by_state(self, spans: list[str]) -> list[str]:
        if len(set(spans)) == 1:
            return [spans[0] + (" in every state" if len(spans) > 1 else "")]
        return [f"{span} in {state}" for span, state in zip(spans, self.states, strict=True)]

    def policy_lines(self, point: xr.Dataset) -> list[tuple[str, list[str]]]:
        """(who, what it plays in each state). Players who all play alike share a line."""
        members = self.members(point) if "member_of" in point else point["policy"].values[None]
        ends = zip(members.min(axis=0), members.max(axis=0), strict=True)
        lines = [
            (self.players[i], self.by_state(self.spans(i, *own))) for i, own in enumerate(ends)
        ]
        alike = (
            len(lines) > 1 and len(members) == 1 and all(what == lines[0][1] for _, what in lines)
        )
        return [("each player", lines[0][1])] if alike else lines


def is_complex(points: xr.Dataset) -> Mask:
    """[..., mode]: whether an eigenvalue's imaginary part is more than rounding."""
    real, imaginary = (points[f"eigenvalue_{part}"].values for part in ("real", "imaginary"))
    largest = np.nan_to_num(np.hypot(real, imaginary)).max(axis=-1, keepdims=True)
    return np.asarray(np.abs(imaginary) > 1e-6 * largest)
