"""Policies in a finite game, which are a mixed action for each player and state."""

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.evaluation.evaluator import BY_ACTION, Evaluator
from restpoint.evaluation.explicit import ExplicitEvaluator, path_shares
from restpoint.evaluation.play import Play
from restpoint.evaluation.stage_games import StageGames
from restpoint.evaluation.tabular_play import are_mixed_actions, named_axes, tabular_play
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.tabular.dense import DenseGame, expect
from restpoint.solvers.benchmarks import in_finite_game
from restpoint.solvers.tabular import decisions
from restpoint.solvers.tabular.decisions import own_payoffs
from restpoint.solvers.tabular.minimax import minimax
from restpoint.solvers.tabular.order import standard_orders
from restpoint.solvers.tabular.stage_nash import stage_game
from restpoint.solvers.tabular.symmetry import in_common_order


class DenseEvaluator(ExplicitEvaluator[DenseGame]):
    axes = BY_ACTION
    valid_policy = "chances that sum to 1 in each state, and a start that exists"

    def exploitability(self, policy: Array, rough: bool) -> Array:
        return decisions.exploitability(self.model, policy)

    def is_symmetric(self, policy: Array) -> Mask:
        if (ordered := in_common_order(self.model, policy)) is None:
            return np.zeros(len(policy), dtype=bool)
        return super().is_symmetric(ordered)

    def by_state(self, policy: Array) -> dict[str, Array]:
        if not (gridded := self.model.gridded):
            return {}
        measures = {name: expect(array, policy) for name, array in gridded.measures.items()}
        return {"mean_action": expect(gridded.levels, policy[:, None]), **measures}

    def blank(self) -> xr.Dataset:
        return named_axes(self.model)

    @cached_property
    def _source(self) -> Evaluator[Any] | None:
        """The evaluator of the market or continuous game, if this game is one written out."""
        from restpoint.evaluation.families import evaluator_of

        gridded = self.model.gridded
        return evaluator_of(gridded.source, grid_points=self.model.shape[-1]) if gridded else None

    def find_benchmarks(self) -> Benchmarks | None:
        """A game on a grid keeps its source's, with the policies on the grid that are nearest."""
        model = self.model
        if not (model.gridded and self._source):
            return in_finite_game(model, may_mix=self.audited)
        if not (found := self._source.benchmarks):
            return None
        wanted = found.policies if found.policies.size else found.actions[..., None]
        levels = own_payoffs(list(model.gridded.levels), model.uniform)
        misses = np.where(model.allowed, np.abs(levels - wanted[..., None]), np.inf)
        return found._replace(policies=np.eye(model.shape[-1])[misses.argmin(axis=-1)])

    @property
    def rules_bar_competition(self) -> bool:
        return bool(self._source and self._source.rules_bar_competition)

    @property
    def plays_benchmarks(self) -> bool:
        return not self._source

    def best_against(self, policy: Array) -> Array:
        payoffs = own_payoffs(list(self.model.payoffs), policy)
        return np.where(self.model.allowed, payoffs, -np.inf).max(axis=-1)

    def is_valid(self, policy: Array, starts: Indexes) -> Mask:
        return are_mixed_actions(policy, self.model, starts)

    def describe_given(self, policy: Array, starts: Indexes) -> xr.Dataset:
        return self.describe_runs(policy / policy.sum(axis=-1, keepdims=True), starts, {})

    def play(self, runs: xr.Dataset) -> Play:
        play = tabular_play(self.model, [*runs["policy"].values.swapaxes(0, 1)])
        return replace(play, shares=path_shares(runs))

    @property
    def entries_per_run(self) -> int:
        return self.model.transitions.size + 16 * math.prod(self.model.shape[1:])

    @cached_property
    def stage_games(self) -> StageGames:
        if self._source:
            return self._source.stage_games
        model, ordered = self.model, partial(_in_standard_order, self.model)
        return StageGames.of(
            np.moveaxis(model.payoffs, 0, -1), model.counts.T, model.stakes, ordered
        )

    @property
    def option_levels(self) -> Array | None:
        if not self._source or (levels := self._source.option_levels) is None:
            return None
        if self.model.seen_prices(0) is not None:  # a market keeps its own grid
            return levels
        return np.linspace(levels[:, 0], levels[:, -1], self.model.shape[-1], axis=1)

    @property
    def level_name(self) -> str:
        return self._source.level_name if self._source else "payoff"

    def minimax(self) -> dict[str, xr.Dataset]:
        if not self.model.is_zero_sum:
            return {}
        solved, stakes = minimax(self.model), float(self.model.stakes[0])
        variables = {"value": ("state", solved.values), "policy": (self.axes, solved.policy)}
        dataset = self.blank().assign(variables)
        return {"minimax": dataset.assign_attrs(error=solved.error, stakes=stakes)}


def _in_standard_order(model: DenseGame, state: int) -> Array:
    """[a1, ..., aN, player]: a state's payoffs over the stakes, however its actions were listed."""
    stage = stage_game(model, state)
    player_marks = np.broadcast_to(
        np.linspace(0, 1, len(model.players))[:, None, None], stage.shape
    )
    order = standard_orders(stage, player_marks)[0]
    by_player = zip(order.actions[order.players.argsort(), 0], stage.counts[:, 0], strict=True)
    positions = np.ix_(*(actions[:count] for actions, count in by_player))
    payoffs = np.moveaxis(model.payoffs[:, state], 0, -1) / model.stakes
    payoffs[model.cells(state)[1:]] = payoffs[positions]
    return np.asarray(payoffs)
