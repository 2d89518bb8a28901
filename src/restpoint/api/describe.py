"""Policies as datasets: what each is worth, on named axes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.equilibrium import values
from restpoint.equilibrium.benchmarks import Benchmarks, static_benchmarks
from restpoint.equilibrium.field import ResponseField, best_response_field
from restpoint.games.model import ContinuousModel

POLICY = ("player", "state")


@dataclass(frozen=True)
class Appraiser:
    """The parts of a game's analysis that several verbs need, each computed once."""

    model: ContinuousModel

    @cached_property
    def field(self) -> ResponseField:
        return best_response_field(self.model)

    @cached_property
    def benchmarks(self) -> Benchmarks | None:
        return static_benchmarks(self.model)

    def blank(self) -> xr.Dataset:
        """A dataset with the game's axes and action bounds."""
        model = self.model
        bounds = {"lower": ("player", model.lower), "upper": ("player", model.upper)}
        return xr.Dataset(coords={"player": [*model.players], "state": [*model.states], **bounds})

    def market(self) -> dict[str, xr.Dataset]:
        """The dataset `market`, if the game is one."""
        if not (found := self.benchmarks):
            return {}
        both = self.describe("benchmark", np.array([found.nash, found.joint]))
        return {"market": both.assign_coords(benchmark=["static Nash", "joint optimum"])}

    def describe(self, axis: str, policy: Array, version: int = -1) -> xr.Dataset:
        """Policies [axis, player, state], numbered from 1. `version` is of the field F_B."""
        model = self.model
        usable = np.isfinite(policy).all(axis=(1, 2))
        found = policy[usable]

        def filled(part: Array, *axes: str) -> tuple[tuple[str, ...], Array]:
            whole = np.full((len(policy), *part.shape[1:]), np.nan)
            whole[usable] = part
            return (axis, *axes), whole

        variables = {
            "policy": ((axis, *POLICY), policy),
            "value": filled(values.values(model, found), *POLICY),
            "stationary": filled(values.stationary_distribution(model, found), "state"),
            "mean_payoff": filled(values.mean_payoffs(model, found), "player"),
            "exploitability": filled(values.exploitability(self.field.versions()[version], found)),
        }
        if self.benchmarks:
            variables["profit_gain"] = filled(self.benchmarks.profit_gain(found))
        return self.blank().assign(variables).assign_coords({axis: np.arange(1, len(policy) + 1)})
