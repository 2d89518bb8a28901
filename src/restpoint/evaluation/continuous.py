"""Policies in a continuous game, which are an action for each player and state."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.evaluation.evaluator import BY_STATE
from restpoint.evaluation.explicit import ExplicitEvaluator, path_shares
from restpoint.evaluation.play import Options, Play, rivals_mean
from restpoint.evaluation.stage_games import StageGames
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.continuous.model import ContinuousModel
from restpoint.solvers.benchmarks import in_continuous_game
from restpoint.solvers.chains import side_by_side
from restpoint.solvers.continuous.field import ResponseField, best_response_field
from restpoint.solvers.continuous.values import best_responses, exploitability

_MENU = 21  # evenly spaced deviations
_PROBES = 256
_LAGS = 16


class ContinuousEvaluator(ExplicitEvaluator[ContinuousModel]):
    axes = BY_STATE
    valid_policy = "actions within the bounds"
    settled_within = 1 / 30  # twice the default tolerance of the match

    @cached_property
    def field(self) -> ResponseField:
        return best_response_field(self.model)

    def blank(self) -> xr.Dataset:
        model = self.model
        bounds = {"lower": ("player", model.lower), "upper": ("player", model.upper)}
        return xr.Dataset(coords={"player": [*model.players], "state": [*model.states], **bounds})

    def by_state(self, policy: Array) -> dict[str, Array]:
        return {"mean_action": policy, **self.model.stage_measures(policy)}

    def collusiveness(self, outcomes: Mapping[str, Array]) -> Array:
        """A score that rises as output falls or prices rise, as in Possnig's section 6.1."""
        assert self.benchmarks
        return self.benchmarks.upward * outcomes["mean_action"].sum(axis=1) / self.model.width.sum()

    def exploitability(self, policy: Array, rough: bool) -> Array:
        return exploitability(self.field.versions()[1 if rough else -1], policy)

    def find_benchmarks(self) -> Benchmarks | None:
        return in_continuous_game(self.model, self.grid_points)

    @property
    def plays_benchmarks(self) -> bool:
        return not (self.benchmarks and self.benchmarks.substitute)

    def best_against(self, policy: Array) -> Array:
        return self.model.stage_payoffs(policy)

    def is_valid(self, policy: Array, starts: Indexes) -> Mask:
        return (self.model.lower[:, None] <= policy) & (policy <= self.model.upper[:, None])

    def describe_given(self, policy: Array, starts: Indexes) -> xr.Dataset:
        return self.describe("run", policy, rough=True)

    @property
    def entries_per_run(self) -> int:
        return len(self.model.states) * (len(self.model.states) + _LAGS) * _MENU

    @cached_property
    def stage_games(self) -> StageGames:
        model = self.model
        payoffs = np.array([model.evaluate(row, model.probes(_PROBES)) for row in model.payoffs])
        return StageGames.of(payoffs, np.zeros((len(payoffs), 1)), model.stakes)

    @property
    def option_levels(self) -> Array:
        return np.linspace(self.model.lower, self.model.upper, _MENU, axis=1)

    def as_policy(self, choice: Indexes, player: int, options: Options) -> Array:
        return options.levels[np.arange(len(choice)), choice]

    def play(self, runs: xr.Dataset) -> Play:
        """A player's options are even steps, its own action, and its static and full replies."""
        model, policy = self.model, runs["policy"].values
        myopic = best_response_field(replace(model, discount=np.zeros_like(model.discount)))
        replies = [best_responses(field.versions()[1], policy) for field in (myopic, self.field)]
        levels, payoffs = (
            by_player.swapaxes(1, 2).reshape(-1, len(model.players))
            for by_player in (policy, model.stage_payoffs(policy))
        )

        def options(i: int) -> Options:
            even = np.broadcast_to(self.option_levels[i], (*policy[:, i].shape, _MENU))
            menu = np.dstack([even, policy[:, i], *(reply[:, i] for reply in replies)])
            profiles = np.repeat(policy.transpose(2, 0, 1)[:, :, None], menu.shape[2], axis=2)
            profiles[..., i] = menu.swapaxes(0, 1)
            outcomes = np.stack([model.outcome(i, *case) for case in enumerate(profiles)], axis=1)
            own = menu.reshape(len(levels), -1)
            return Options(
                rewards=outcomes[..., 0].reshape(own.shape),
                moves=side_by_side(outcomes[..., 1:].reshape(len(policy), -1, len(model.states))),
                policy=np.broadcast_to(np.eye(own.shape[1])[_MENU], own.shape),
                levels=own,
                rival_levels=np.broadcast_to(rivals_mean(levels, i)[:, None], own.shape),
                moving=np.ones(len(own), dtype=bool),
                listed=_MENU,
            )

        chain, shares = side_by_side(model.chain(policy)), path_shares(runs)
        level = model.payoff_level
        return Play(len(policy), model.discount, chain, shares, payoffs, levels, options, level)
