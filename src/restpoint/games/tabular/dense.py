"""A finite game with every transition listed (Leslie, "Stochastic games: setup").

A `policy` is [..., player, state, action] probabilities. An array is [..., state, a1, ..., aN].
Both are padded with zeros where a player has fewer actions than the axis is long. A normal-form
game has one state and no discount.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.engine.tabular import Rules, moving_by_chance
from restpoint.games.tabular.model import ROUNDING, Names, TabularGame

_MOST_PROFILES = 1024  # whose chances are held at once, for each policy and state


def expect(table: Array, policy: Array, keep: Sequence[int] = ()) -> Array:
    """[..., state, *kept actions]: a table's mean over the actions of all players not kept."""
    if not keep and math.prod(table.shape[-policy.shape[-3] :]) > _MOST_PROFILES:
        by_action = expect(table, policy, [0])
        return (by_action * policy[..., 0, :, : by_action.shape[-1]]).sum(axis=-1)
    players, leading = policy.shape[-3], table.ndim - policy.shape[-3]
    sizes = table.shape[leading:]
    others = [j for j in range(players) if j not in keep]
    chances = policy[..., others[0], :, : sizes[others[0]]] if others else np.ones(1)
    for j in others[1:]:
        joint = chances[..., None] * policy[..., j, :, None, : sizes[j]]
        chances = joint.reshape(*joint.shape[:-2], joint.shape[-2] * sizes[j])
    kept = [sizes[j] for j in keep]
    table = table.transpose(*range(leading), *(leading + j for j in (*keep, *others)))
    table = table.reshape(*table.shape[:leading], math.prod(kept), chances.shape[-1])
    means = np.einsum("...kr,...r->...k", table, chances)
    shape = np.broadcast_shapes(means.shape[:-1], (*policy.shape[:-3], 1))
    return np.broadcast_to(means, (*shape, means.shape[-1])).reshape(*shape, *kept)


def padded(rows: Array, length: int) -> Array:
    """The same, with zeros after the end of the last axis."""
    if rows.shape[-1] == length:
        return rows
    whole = np.zeros((*rows.shape[:-1], length), rows.dtype)
    whole[..., : rows.shape[-1]] = rows
    return whole


def is_best(payoffs: Array, axis: int, playable: Mask | bool = True) -> Mask:
    """Where a player's payoff is the highest along this axis, or short of that only by rounding."""
    best = payoffs.max(axis=axis, keepdims=True, where=playable, initial=-np.inf)
    typical = np.median(np.abs(payoffs[playable]))
    return playable & (best - payoffs <= ROUNDING * np.maximum(np.abs(payoffs), typical))


class Gridded(NamedTuple):
    """What a finite game means, if it is a grid market or a continuous game written out."""

    source: Any  # the model of that market or continuous game
    levels: Array  # [player, state, a1, ..., aN]: the value of each player's action
    measures: Mapping[str, Array]  # [state, a1, ..., aN]
    noise: Array | None = None  # the payoffs' standard deviations, shaped like the levels
    best_rewards: Array | None = None  # as in `TabularGame`, but shaped like the levels
    rules: Rules | None = None  # the market's own, which draw its demand shocks


@dataclass(frozen=True, eq=False)
class DenseGame(TabularGame):
    keeps_paths = True

    players: Names
    states: Names
    actions: tuple[tuple[Names, ...], ...]  # [player][state]
    payoffs: Array  # [player, state, a1, ..., aN]
    transitions: Array  # [next state, state, a1, ..., aN]; what is short of 1 ends the game
    discount: Array  # [player]
    gridded: Gridded | None = None

    @cached_property
    def counts(self) -> Indexes:
        return np.array([[len(names) for names in row] for row in self.actions])

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.payoffs.shape[2:]

    @property
    def state_count(self) -> int:
        return len(self.states)

    @property
    def stages(self) -> Indexes:
        return np.arange(len(self.states))

    alike_states = stages

    @property
    def dense(self) -> DenseGame:
        return self

    @property
    def rewards(self) -> Array:
        return _by_profile(self.payoffs)

    @property
    def cost_shocks(self) -> Array | None:
        return getattr(self.gridded and self.gridded.source, "cost_shocks", None)

    @cached_property
    def levels(self) -> Array | None:
        return _by_profile(self.gridded.levels) if self.gridded else None

    @property
    def measures(self) -> Mapping[str, Array]:
        arrays = self.gridded.measures if self.gridded else {}
        return {name: array.reshape(len(array), -1) for name, array in arrays.items()}

    @property
    def best_rewards(self) -> Array | None:
        best = self.gridded.best_rewards if self.gridded else None
        return None if best is None else _by_profile(best)

    @cached_property
    def stage_games(self) -> list[Array]:
        return [self.payoffs[:, *self.cells(state)] for state in range(len(self.states))]

    @property
    def _market(self) -> TabularGame | None:
        """The market on a grid, if this game is one written out."""
        return self.gridded.source if self.gridded and self.gridded.rules else None

    @property
    def gives_feedback(self) -> bool:
        return bool(self._market and self._market.gives_feedback)

    @property
    def payoff_noise(self) -> Array:
        if self.gridded and self.gridded.noise is not None:
            return self.gridded.noise.reshape(len(self.players), -1).max(axis=1)
        return self._market.payoff_noise if self._market else super().payoff_noise

    @property
    def state_parts(self) -> Mapping[str, Array]:
        return self._market.state_parts if self._market else super().state_parts

    def action_values(self, player: int) -> Array:
        return self._market.action_values(player) if self._market else super().action_values(player)

    def seen_prices(self, player: int) -> Mapping[int | str, Array] | None:
        if not self._market or (seen := self._market.seen_prices(player)) is None:
            return None
        return {whose: prices[self._market.observed[player]] for whose, prices in seen.items()}

    def successors(self, states: Indexes, profiles: Indexes) -> tuple[Indexes, Array]:
        next_states, chances = self._successors
        return next_states[states, profiles], chances[states, profiles]

    @cached_property
    def _successors(self) -> tuple[Indexes, Array]:
        """[state, profile, outcome]: the next states that can come, and their chances."""
        chances = _by_profile(self.transitions)
        most = np.count_nonzero(chances, axis=-1).max(initial=1)
        if most == len(self.states):
            return np.broadcast_to(np.arange(most), chances.shape), chances
        next_states = np.argsort(chances == 0, kind="stable")[..., :most].copy()
        return next_states, np.take_along_axis(chances, next_states, axis=-1)

    @cached_property
    def rules(self) -> Rules:
        if self.gridded and self.gridded.rules:
            return self.gridded.rules
        next_states, chances = self._successors
        cumulative = chances.cumsum(axis=-1)
        totals = cumulative[..., -1] + self.ending.reshape(chances.shape[:2])
        cumulative /= np.where(totals > 0, totals, 1)[..., None]
        noise = self.gridded.noise if self.gridded else None
        noise = None if noise is None else _by_profile(noise)
        return moving_by_chance(self.rewards, next_states, cumulative, self.mean_ending > 0, noise)

    @cached_property
    def mean_ending(self) -> float:
        return float(self.ending[self.playable].mean())

    @cached_property
    def playable(self) -> Mask:
        """[state, a1, ..., aN]: the entries of a table that are not padding."""
        playable = np.zeros(self.payoffs.shape[1:], dtype=bool)
        for state in range(len(self.states)):
            playable[self.cells(state)] = True
        return playable

    def cells(self, state: int) -> tuple[int | slice, ...]:
        """The index of a state's own part of a table."""
        return (state, *map(slice, self.counts[:, state]))

    @cached_property
    def ending(self) -> Array:
        """[state, a1, ..., aN]: the chance that the game ends."""
        short = 1 - self.transitions.sum(axis=0)
        return np.where(self.playable & (short > 1e-9), short, 0.0)

    @cached_property
    def centred(self) -> DenseGame:
        """The game with the same choices, without a common level of payoffs to lose digits to."""
        if self.lasts_by_chance:
            return self
        return replace(self, payoffs=self.payoffs - np.multiply.outer(self.middle, self.playable))

    @cached_property
    def is_zero_sum(self) -> bool:
        """Whether two players have opposed interests. A constant sum counts."""
        if len(self.players) != 2 or self.discount[0] != self.discount[1]:
            return False
        total = self.centred.payoffs.sum(axis=0)
        return bool(np.abs(total).max() <= 1e-14 * np.abs(self.payoffs).max())

    @cached_property
    def pure_equilibria(self) -> Mask:
        """[state, a1, ..., aN]: the Nash equilibria of players who ignore the future."""
        content = [is_best(own, 1 + i, self.playable) for i, own in enumerate(self.payoffs)]
        return np.asarray(np.all(content, axis=0))

    def stage_payoffs(self, policy: Array) -> Array:
        """[..., player, state]: the expected payoff of one period."""
        return expect(self.payoffs, policy[..., None, :, :, :])

    def chain(self, policy: Array) -> Array:
        """[..., state, next state]: the chances of moving under these policies."""
        return expect(self.transitions, policy[..., None, :, :, :]).swapaxes(-1, -2)

    def chain_in_play(self, policy: Array) -> Array:
        """The chain, with a game that ends begun again in a uniformly drawn state."""
        return self.chain(policy) + expect(self.ending, policy)[..., None] / len(self.states)

    def auxiliary_game(self, player: int, values: Array) -> Array:
        """[..., state, a1, ..., aN]: a player's payoff now, plus its discounted `values` next."""
        if not self.discount[player]:
            return self.payoffs[player]
        onward = np.tensordot(self.discount[player] * values, self.transitions, axes=1)
        return self.payoffs[player] + onward


def _by_profile(array: Array) -> Array:
    """[state, profile, k], from [k, state, a1, ..., aN]."""
    return np.moveaxis(array.reshape(*array.shape[:2], -1), 0, -1)
