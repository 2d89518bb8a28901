"""Policies in a game whose chain is a dense array: a continuous game, or a finite one."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.evaluation.evaluator import BENCHMARK_NAMES, Evaluator, along
from restpoint.evaluation.play import Options
from restpoint.games.game import Model
from restpoint.solvers.values import stationary_distribution, values

EQUAL = 1e-6  # as a share of a coordinate's range
_BATCH_ENTRIES = 20_000_000


class ExplicitEvaluator[M: Model](Evaluator[M]):
    @abstractmethod
    def exploitability(self, policy: Array, rough: bool) -> Array: ...

    @abstractmethod
    def by_state(self, policy: Array) -> dict[str, Array]:
        """[batch, ..., state]: what else has a long-run mean."""

    @abstractmethod
    def best_against(self, policy: Array) -> Array:
        """[player, state]: the most that each could earn now against a static equilibrium."""

    @property
    @abstractmethod
    def plays_benchmarks(self) -> bool:
        """Whether the benchmarks' policies earn just what the benchmarks say."""

    def market(self) -> dict[str, xr.Dataset]:
        if not (self.benchmarks and self.plays_benchmarks):
            return super().market()
        both = self.describe("benchmark", self.benchmarks.policies)
        both.attrs["substitute"] = self.benchmarks.substitute
        return {"market": both.assign_coords(benchmark=BENCHMARK_NAMES)}

    def best_payoffs(self, options: Options, player: int) -> Array:
        if options.best_rewards is not None:
            return options.best_rewards
        assert self.benchmarks
        at_nash = self.best_against(self.benchmarks.policies[0])[player]
        best = options.rewards.max(axis=1).reshape(-1, len(at_nash))
        return self.stage_games.relative((best - at_nash).ravel(), player)

    def describe_runs(self, policy: Any, starts: Any, mixed: Mapping[int, Array]) -> xr.Dataset:
        if (starts < 0).all():
            return self.describe("run", policy, rough=True)
        runs = self.describe("run", policy, True, starts).assign(last_state=("run", starts))
        from_anywhere = stationary_distribution(self.model, np.nan_to_num(policy, nan=1.0))
        matters = np.abs(runs["stationary"].values - from_anywhere).max(axis=1) > EQUAL
        return runs.assign(needs_start=("run", matters))

    def describe(
        self, axis: str, policy: Array, rough: bool = False, starts: Indexes | None = None
    ) -> xr.Dataset:
        """Policies along `axis`, numbered from 1. `rough` suits the noisy policies of runs."""
        usable = np.flatnonzero(np.isfinite(policy).all(axis=tuple(range(1, policy.ndim))))
        batches = 1 + policy.size * len(self.model.states) // _BATCH_ENTRIES
        found: dict[str, Array] = {}
        for batch in np.array_split(usable, batches):
            part = {
                "value": values(self.model, policy[batch]),
                "exploitability": self.exploitability(policy[batch], rough),
                **self.outcomes(policy[batch], None if starts is None else starts[batch]),
            }
            for name, array in part.items():
                found.setdefault(name, np.full((len(policy), *array.shape[1:]), np.nan))[batch] = (
                    array
                )
        variables = {"policy": ((axis, *self.axes), policy), **along(axis, found)}
        return self.blank().assign(variables).assign_coords({axis: np.arange(1, len(policy) + 1)})

    def outcomes(self, policy: Array, starts: Indexes | None = None) -> dict[str, Array]:
        """Long-run means per period, by name. `AXES` has their axes after the first."""
        return self.means(policy, stationary_distribution(self.model, policy, starts))

    def means(self, policy: Array, shares: Array) -> dict[str, Array]:
        """The `outcomes`, if the states have these shares of the time."""
        stages = {"mean_payoff": self.model.stage_payoffs(policy), **self.by_state(policy)}
        found = {name: np.einsum("b...s,bs->b...", own, shares) for name, own in stages.items()}
        if self.benchmarks:
            found["profit_gain"] = self.benchmarks.gain_of(found["mean_payoff"])
        return {"stationary": shares, **found}

    def is_static_nash(self, policy: Array) -> Mask:
        """[batch]: whether each policy is the static Nash equilibrium."""
        if not self.benchmarks or self.benchmarks.substitute:
            return np.zeros(len(policy), dtype=bool)
        return self._are_equal(policy, self.benchmarks.policies[0])

    def is_symmetric(self, policy: Array) -> Mask:
        """[batch]: whether all players play alike in every state."""
        return self._are_equal(policy, policy[:, :1])

    def _are_equal(self, policy: Array, other: Array) -> Mask:
        gaps = np.abs(policy - other).max(axis=tuple(range(2, policy.ndim)))
        return np.asarray((gaps < EQUAL * self.model.width).all(axis=1))

    def collusiveness(self, outcomes: Mapping[str, Array]) -> Array:
        """[batch]: a score that rises toward the joint optimum. The game must be a market."""
        return outcomes["profit_gain"]


def path_shares(runs: xr.Dataset) -> Array:
    """[row]: the runs' long-run shares of time, with none in a state that is all but never met."""
    shares = runs["stationary"].values.ravel()
    return np.where(shares > 1e-12, shares, 0.0)
