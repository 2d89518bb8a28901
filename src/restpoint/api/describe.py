"""Policies as datasets: what each is worth, on named axes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Generic, TypeVar

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.equilibrium import values
from restpoint.equilibrium.benchmarks import Benchmarks, static_benchmarks
from restpoint.equilibrium.field import ResponseField, best_response_field
from restpoint.equilibrium.finite import decisions
from restpoint.games.finite.model import FiniteModel
from restpoint.games.game import Model
from restpoint.games.model import ContinuousModel

BY_STATE = ("player", "state")
M = TypeVar("M", bound=Model)

_AXES = {"value": BY_STATE, "stationary": ("state",), "mean_payoff": ("player",)}
_BATCH_ENTRIES = 20_000_000


@dataclass(frozen=True)
class Appraiser(ABC, Generic[M]):
    """The parts of a game's analysis that several verbs need, each computed once."""

    axes: ClassVar[tuple[str, ...]]  # of a policy

    model: M

    @abstractmethod
    def blank(self) -> xr.Dataset:
        """A dataset with the game's axes."""

    @abstractmethod
    def exploitability(self, policy: Array, rough: bool) -> Array: ...

    @cached_property
    def benchmarks(self) -> Benchmarks | None:
        return static_benchmarks(self.model)

    def market(self) -> dict[str, xr.Dataset]:
        """The dataset `market`, if the game is one."""
        if not (found := self.benchmarks):
            return {}
        both = self.describe("benchmark", np.array([found.nash, found.joint]))
        return {"market": both.assign_coords(benchmark=["static Nash", "joint optimum"])}

    def describe(self, axis: str, policy: Array, rough: bool = False) -> xr.Dataset:
        """Policies along `axis`, numbered from 1. `rough` suits the noisy policies of runs."""
        usable = np.isfinite(policy).all(axis=tuple(range(1, policy.ndim)))
        batches = 1 + policy.size * len(self.model.states) // _BATCH_ENTRIES
        parts = [self._appraise(part, rough) for part in np.array_split(policy[usable], batches)]
        variables = {"policy": ((axis, *self.axes), policy)}
        for name, first in parts[0].items():
            whole = np.full((len(policy), *first.shape[1:]), np.nan)
            whole[usable] = np.concatenate([part[name] for part in parts])
            variables[name] = (axis, *_AXES.get(name, ())), whole
        return self.blank().assign(variables).assign_coords({axis: np.arange(1, len(policy) + 1)})

    def _appraise(self, policy: Array, rough: bool) -> dict[str, Array]:
        found = {
            "value": values.values(self.model, policy),
            "stationary": values.stationary_distribution(self.model, policy),
            "mean_payoff": values.mean_payoffs(self.model, policy),
            "exploitability": self.exploitability(policy, rough),
        }
        if self.benchmarks:
            found["profit_gain"] = self.benchmarks.profit_gain(policy)
        return found


class ContinuousAppraiser(Appraiser[ContinuousModel]):
    axes = BY_STATE

    @cached_property
    def field(self) -> ResponseField:
        return best_response_field(self.model)

    def blank(self) -> xr.Dataset:
        model = self.model
        bounds = {"lower": ("player", model.lower), "upper": ("player", model.upper)}
        return xr.Dataset(coords={"player": [*model.players], "state": [*model.states], **bounds})

    def exploitability(self, policy: Array, rough: bool) -> Array:
        return values.exploitability(self.field.versions()[1 if rough else -1], policy)


class FiniteAppraiser(Appraiser[FiniteModel]):
    axes = (*BY_STATE, "action")

    def blank(self) -> xr.Dataset:
        """Actions count from 1. One that does not exist has an empty `action_name`."""
        model, most = self.model, self.model.shape[-1]
        names = [[[*own, *[""] * (most - len(own))] for own in row] for row in model.actions]
        axes = {
            "player": [*model.players],
            "state": [*model.states],
            "action": np.arange(1, most + 1),
        }
        return xr.Dataset(coords=axes | {"action_name": (self.axes, np.array(names))})

    def exploitability(self, policy: Array, rough: bool) -> Array:
        return decisions.exploitability(self.model, policy)
