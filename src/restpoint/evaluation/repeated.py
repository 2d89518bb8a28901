"""Policies in a market on a grid: their long-run outcomes and their limit cycles.

The variable `policy` is [player, state]: the position of an action, from 0, for each thing that is
remembered. For a player who mixes, it is the likeliest; `mixed_policy` has the chances.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.evaluation.decision import DecisionProblem, values_by_state
from restpoint.evaluation.evaluator import AXES, BY_STATE, Evaluator
from restpoint.evaluation.play import Options, Play
from restpoint.evaluation.stage_games import StageGames
from restpoint.evaluation.tabular_play import are_mixed_actions, tabular_play
from restpoint.games.benchmarks import Benchmarks, mean_benchmarks
from restpoint.games.tabular.policies import as_chances, is_pure
from restpoint.games.tabular.repeated import RepeatedGame, in_name_order, state_names
from restpoint.solvers.benchmarks import in_continuous_game
from restpoint.solvers.chains import long_run_means, long_run_shares

_BATCH_ROWS = 300_000
_LONGEST_CYCLE = 32  # that is written out
_MOST_VALUED = 1000  # states
_AXES = AXES | {"limit_cycle": ("step", "player"), "action_shares": ("player", "action")}


class RepeatedEvaluator(Evaluator[RepeatedGame]):
    axes = BY_STATE
    valid_policy = "positions on the grid, from 0, or chances; and a start that exists"

    def blank(self) -> xr.Dataset:
        return xr.Dataset(coords=self._coords())

    def _coords(self) -> dict[str, Any]:
        model = self.model
        about = {"noun": model.noun, "state_count": model.state_count}
        coords = {
            "player": [*model.players],
            "state": np.arange(model.observation_count),
            "grid": (("player", "action"), model.grids, about),
            **{name: ("state", own.astype(np.int32)) for name, own in model.memories.items()},
        }
        if "observation" in model.memories:
            names = [*map(model.observation_names, range(len(model.players)))]
            coords["observation_name"] = BY_STATE, np.array(names)
        return coords

    def find_benchmarks(self) -> Benchmarks | None:
        chances, sources = zip(*self.model.benchmark_cases, strict=True)
        cases = [
            own if isinstance(own, Benchmarks) else in_continuous_game(own, self.model.points)
            for own in sources
        ]
        return mean_benchmarks(chances, cast(list[Benchmarks], cases)) if all(cases) else None

    @property
    def rules_bar_competition(self) -> bool:
        """That is a guarantee to match prices, or a limit that excludes the static Nash actions."""
        rules, found, firms = self.model.market_rules, self.benchmarks, len(self.model.players)
        if not found or rules.matching(firms).any():
            return bool(found)
        floors, caps = rules.limits(firms)
        if self.model.noun == "output":
            return bool((floors > found.measures["price"][0]).any())
        return bool(
            (floors > found.actions[0] if found.upward > 0 else caps < found.actions[0]).any()
        )

    def market(self) -> dict[str, xr.Dataset]:
        """If firms have several products, it also has the price that each action gives each."""
        found = super().market()
        if self.benchmarks and (owners := [*self.benchmarks.products.values()]):
            prices = np.full((len(owners), self.model.points), np.nan)
            for name, menu in zip(self.model.players, self.model.menus, strict=True):
                prices[np.equal(owners, name), : len(menu)] = menu.T
            found["market"]["action_price"] = ("product", "position"), prices
        return found

    @property
    def entries_per_run(self) -> int:
        model = self.model
        outcomes = len(model.chances) * model.space.shocks.count * model.space.winners
        return model.state_count * model.points * outcomes

    @property
    def stage_games(self) -> StageGames:
        return StageGames(np.zeros(1, dtype=np.intp), np.zeros((1, 1)), self.model.stakes)

    @property
    def option_levels(self) -> Array:
        return self.model.grids

    @property
    def level_name(self) -> str:
        return self.model.noun

    def as_policy(self, choice: Indexes, player: int, options: Options) -> NDArray[Any]:
        """It has an entry for each state, if some firm does not see the state."""
        by_run = choice.reshape(-1, self.model.state_count)
        rows = by_run if self.model.hides_state else by_run[:, self.model.first_states[player]]
        return rows.astype(np.int8 if self.model.points < 128 else np.int16)

    def policy_forms(self) -> list[xr.Dataset]:
        return [blank := self.blank(), chance_axes(blank)]

    def is_valid(self, policy: Array, starts: Indexes) -> Mask:
        if policy.ndim > 3:
            return are_mixed_actions(policy, self.model, starts)
        on_grid = (policy == policy.round()) & (policy >= 0) & (policy < self.model.counts)
        return on_grid & (starts < self.model.state_count)[:, None, None]

    def describe_given(self, policy: Array, starts: Indexes) -> xr.Dataset:
        if policy.ndim == 3:
            return self.describe_runs(policy.astype(np.int16), starts, {})
        by_player = enumerate((policy / policy.sum(axis=-1, keepdims=True)).swapaxes(0, 1))
        mixed = {i: own for i, own in by_player if not is_pure(own)}
        return self.describe_runs(policy.argmax(axis=-1).astype(np.int16), starts, mixed)

    def describe_runs(self, policy: Any, starts: Any, mixed: Mapping[int, Array]) -> xr.Dataset:
        found = self.figures(policy, starts, mixed)
        variables = {name: (("run", *_AXES.get(name, ())), own) for name, own in found.items()}
        variables |= {"policy": (("run", *BY_STATE), policy), "last_state": (("run",), starts)}
        coords = self._coords() | {"run": np.arange(1, len(policy) + 1)}
        if mixed:
            axes = "run", "mixing_player", "state", "action"
            variables["mixed_policy"] = axes, np.stack([*mixed.values()], axis=1)
            coords["mixing_player"] = [self.model.players[i] for i in mixed]
        return xr.Dataset(variables, coords)

    def figures(self, policy: Any, starts: Any, mixed: Mapping[int, Array]) -> dict[str, Any]:
        """[run, ...]: what each run's policies earn in the long run, without exploration."""
        broke_off = np.isnan([np.zeros(len(policy)), *(own[:, 0, 0] for own in mixed.values())])
        mixed = {i: np.where(np.isnan(own), self.model.uniform[i], own) for i, own in mixed.items()}
        rows = self.model.state_count * self.model.points ** len(mixed)
        size, parts = max(1, _BATCH_ROWS // rows), []
        for batch in (slice(first, first + size) for first in range(0, len(policy), size)):
            likeliest = [*policy[batch].swapaxes(0, 1)]
            policies = [mixed[i][batch] if i in mixed else own for i, own in enumerate(likeliest)]
            play = self.play_from(policies, starts[batch])
            greedy = self.play_from(likeliest, starts[batch]) if mixed else play
            parts.append(
                self._outcomes(play, policies) | self._cycles(greedy, likeliest, starts[batch])
            )
        found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        for values in found.values():
            if values.dtype.kind == "f":
                values[broke_off.any(axis=0)] = np.nan
        if self.benchmarks:
            found["profit_gain"] = self.benchmarks.gain_of(found["mean_payoff"])
        return found

    def play(self, runs: xr.Dataset) -> Play:
        return self.play_from(player_policies(runs), runs["last_state"].values)

    def play_from(self, policies: Sequence[NDArray[Any]], starts: Indexes) -> Play:
        """A run whose start is -1 takes its most profitable."""
        play = tabular_play(self.model, policies)
        if (starts < 0).any():
            starts = np.where(starts < 0, self._long_run_totals(play).argmax(axis=1), starts)
        first = starts[:, None] == np.arange(self.model.state_count)
        return replace(play, shares=long_run_shares(play.chain, first.astype(float)))

    def _long_run_totals(self, play: Play) -> Array:
        """[run, state]: all firms' mean payoff from each start, less their middle payoffs."""
        totals = (play.payoffs - self.model.middle).sum(axis=1)
        return long_run_means(play.chain, totals, play.runs).reshape(play.runs, -1)

    def _outcomes(self, play: Play, policies: Sequence[NDArray[Any]]) -> dict[str, Any]:
        model, totals = self.model, self._long_run_totals(play)
        rounding, earned = 1e-5 * model.payoff_range.max(), play.mean(play.payoffs - model.middle)
        found = {
            "mean_payoff": play.mean(play.payoffs),
            "several_outcomes": np.ptp(totals, axis=1) > rounding,
            "needs_start": totals.max(axis=1) > earned.sum(axis=1) + rounding,
            "mean_action": play.mean(play.levels),
            **{name: play.mean(measure) for name, measure in play.measures.items()},
            "action_shares": self._action_shares(play, policies),
        }
        if self.gives_values and model.state_count <= _MOST_VALUED:
            found |= self._values(play)
        return found

    def _action_shares(self, play: Play, policies: Sequence[NDArray[Any]]) -> Array:
        """[run, player, action]. An action stands for a whole round, so only moves are counted."""
        model, rows = self.model, np.flatnonzero(play.shares)
        runs, states = np.divmod(rows, model.state_count)
        shares = np.zeros((play.runs, len(policies), model.points))
        for i, policy in enumerate(policies):
            own = policy[runs, model.observed[i, states]]
            chances = own if own.ndim > 1 else as_chances(own, model.points)
            taken = model.taken(i, states[:, None], np.arange(model.points))
            weights = (play.shares[rows] * model.moves[i, states])[:, None] * chances
            np.add.at(shares[:, i], (runs[:, None], taken), weights)
        return (shares / shares.sum(axis=2, keepdims=True)).astype(np.float32)

    def _values(self, play: Play) -> dict[str, Array]:
        """An observation's value is a long-run mean over the states in which it leads to a move."""
        model, shares = self.model, play.shares.reshape(play.runs, -1)
        found = values_by_state(play, [DecisionProblem(play, i) for i in range(len(model.players))])
        seen = as_chances(model.observed, model.observation_count) * model.moves[..., None]
        weights = np.maximum(shares, 1e-30)
        totals = (weights @ seen).swapaxes(0, 1)
        sums = ((found["value"].swapaxes(0, 1) * weights) @ seen).swapaxes(0, 1)
        found["value"] = sums / np.where(totals > 0, totals, np.nan)
        if "observation" in model.memories:  # the firms do not share their observations
            return found
        by_mover = (seen / model.moves.sum(axis=0).clip(1)[:, None]).sum(axis=0)
        return found | {"stationary": shares @ by_mover / (shares @ by_mover).sum(axis=1)[:, None]}

    def _cycles(self, play: Play, policies: Sequence[Indexes], starts: Indexes) -> dict[str, Any]:
        model, rows = self.model, np.flatnonzero(play.shares)
        lengths = np.bincount(rows // model.state_count)
        if model.is_random:
            return {"cycle_length": lengths}
        last = starts + model.state_count * np.arange(play.runs)
        ends_on_cycle = (starts >= 0) & (play.shares[last] > 0)
        row = np.where(ends_on_cycle, last, rows[lengths.cumsum() - lengths])
        cycle = np.full((play.runs, _LONGEST_CYCLE, len(policies)), -1, dtype=np.int16)
        for step in range(min(int(lengths.max()), _LONGEST_CYCLE)):
            going = step < lengths
            runs, states = np.divmod(row[going], model.state_count)
            for i, policy in enumerate(policies):
                chosen = policy[runs, model.observed[i, states]].astype(np.intp)
                cycle[going, step, i] = model.taken(i, states, chosen)
            row = play.chain.indices[row]
        return {"cycle_length": lengths, "limit_cycle": cycle}


def player_policies(runs: xr.Dataset) -> list[NDArray[Any]]:
    """Each player's policy in its own form: [run, state], or [run, state, action] if it mixes."""
    mixing = runs["mixing_player"].values.tolist() if "mixed_policy" in runs else []
    return [
        runs["mixed_policy"].values[:, mixing.index(name)] if name in mixing else own
        for name, own in zip(
            runs["player"].values, runs["policy"].values.swapaxes(0, 1), strict=True
        )
    ]


def all_chances(policies: Iterable[NDArray[Any]], actions: int) -> Array:
    """[run, player, state, action], from each player's policy in its own form."""
    return np.stack([own if own.ndim > 2 else as_chances(own, actions) for own in policies], axis=1)


def remembered(axes: xr.Dataset) -> list[str]:
    """The names of the coordinates that say what a state is."""
    names = [str(name) for name, axis in axes.coords.items() if axis.dims == ("state",)]
    return in_name_order({*names} - {"state"})


def chance_axes(axes: xr.Dataset) -> xr.Dataset:
    """The axes of a market's policies when they are written as chances, as in a finite game."""
    states = state_names([axes[name] for name in remembered(axes)], axes.sizes["state"])
    actions = np.arange(1, axes.sizes["action"] + 1)
    return xr.Dataset(
        coords={"player": axes["player"].values, "state": [*states], "action": actions}
    )
