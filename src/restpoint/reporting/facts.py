"""A set of result datasets, with the readings that sentences, tables and figures share."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from restpoint.core.arrays import Array, Mask

_MOST_FEATURED = 16


@dataclass(frozen=True)
class Facts:
    datasets: Mapping[str, xr.Dataset]

    def __contains__(self, name: str) -> bool:
        return name in self.datasets

    def __getitem__(self, name: str) -> xr.Dataset:
        return self.datasets[name]

    @cached_property
    def game(self) -> xr.Dataset:
        """A dataset with the game's axes, its bounds and the provenance."""
        return self["rest_points" if "rest_points" in self else "runs"]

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
        """[run]"""
        return self["runs"]["status"].values == "completed"

    def matched_runs(self) -> xr.Dataset:
        """The runs, with where each ended if they were matched."""
        runs = self["runs"]
        return runs.merge(self["match"][["rest_point", "distance"]]) if "match" in self else runs

    @cached_property
    def summary(self) -> pd.DataFrame:
        runs = self["runs"].drop_dims("period").isel(run=self.completed)
        actions = (runs["policy"] * runs["stationary"]).sum("state")
        columns = {
            name: runs[name].values for name in ("profit_gain", "exploitability") if name in runs
        }
        for prefix, by_player in (("payoff", runs["mean_payoff"]), ("action", actions)):
            columns |= {
                f"{prefix}_{name}": by_player.sel(player=name).values for name in self.players
            }
        frame = pd.DataFrame(columns)
        return pd.DataFrame({"mean": frame.mean(), "standard_error": frame.sem()})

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

    def policy_lines(self, point: xr.Dataset) -> list[tuple[str, list[str]]]:
        """(who, what it plays in each state). Players who all play alike share a line."""
        members = self.members(point) if "member_of" in point else point["policy"].values[None]
        lines = []
        for name, lows, highs in zip(self.players, members.min(0), members.max(0), strict=True):
            spans = [
                " to ".join(dict.fromkeys(map(self.action, ends)))
                for ends in zip(lows, highs, strict=True)
            ]
            if len(set(spans)) == 1:
                lines.append((name, [spans[0] + " in every state" * (len(spans) > 1)]))
            else:
                lines.append(
                    (name, [f"{a} in {s}" for a, s in zip(spans, self.states, strict=True)])
                )
        alike = (
            len(lines) > 1 and len(members) == 1 and all(what == lines[0][1] for _, what in lines)
        )
        return [("each player", lines[0][1])] if alike else lines


def listing(words: Sequence[object]) -> str:
    """a, b and c"""
    texts = [str(word) for word in words]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def figure(value: float, digits: int = 4) -> str:
    """A number to so many significant digits, or a dash for a missing one."""
    return f"{float(f'{value:.{digits}g}'):z,.10g}" if np.isfinite(value) else "-"
