"""A market on a grid: a stage game, repeated by firms that remember what they saw.

`states.py` says what a state holds, and `observations.py` what each firm sees of it. A stage is a
lasting shock and a place, which is the last winner of a platform's steering and its last action.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.engine.tabular import Rules
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.tabular.assembly import grid_labels
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.market_rules import MarketRules
from restpoint.games.tabular.market_steps import rules_of
from restpoint.games.tabular.model import Names, TabularGame
from restpoint.games.tabular.observations import Observations, View, Viewpoint, distinct, last
from restpoint.games.tabular.stage_tables import StageTables
from restpoint.games.tabular.states import StateSpace
from restpoint.games.tabular.writing_out import as_dense


@dataclass(frozen=True, eq=False)
class RepeatedGame(TabularGame):
    keeps_paths = False

    players: Names
    noun: str  # what an action is, such as "price"
    menus: Sequence[Array]  # [player][action, product]: prices, in the order of their means
    discount: Array  # [player]
    chances: Array  # [shock]: drawn anew each period, and seen by no one
    tables: StageTables
    space: StateSpace
    views: Sequence[View]  # [player]
    benchmark_cases: Sequence[tuple[float, Benchmarks | ContinuousModel]]  # with their chances
    market_rules: MarketRules
    noise: Array  # [player]: the standard deviation of what is added to each payoff
    noise_law: Literal["normal", "uniform"] = "normal"
    pooling: Array | None = None  # [learner, firm]: a vendor's weights on the firms' profits
    gives_feedback: bool = False
    shows_state: bool = False  # if so, firms see the whole state, and some can only "wait"

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.space.sizes

    @property
    def points(self) -> int:
        return max(self.sizes)

    @cached_property
    def grids(self) -> Array:
        """[player, action]: the mean over its products; NaN past the player's last action."""
        grids = np.full((len(self.players), self.points), np.nan)
        for grid, menu in zip(grids, self.menus, strict=True):
            grid[: len(menu)] = menu.mean(axis=1)
        return grids

    def action_values(self, player: int) -> Array:
        return self.grids[player, : self.sizes[player]]

    @property
    def profiles(self) -> Indexes:
        """[profile, player]: each player's action."""
        return self.space.profiles

    @cached_property
    def levels(self) -> Array:
        return np.take_along_axis(self.grids.T, self.profiles, axis=0)[None]

    @cached_property
    def _winning(self) -> Array:
        """[place, profile, winner]: the chance that each firm takes the platform's place."""
        winners, cheapest = self.tables.winners[..., None], self.tables.cheapest
        drawn = cheapest / cheapest.sum(axis=1, keepdims=True)
        return np.where(winners < 0, drawn, winners == np.arange(self.space.winners))

    def _by_stage(self, table: Array) -> Array:
        """[stage, profile, ...], from [lasting shock, winner, profile, ...]."""
        if self.space.winners == 1:
            return table[:, 0]
        return np.einsum("cpw,zwp...->zcp...", self._winning, table).reshape(-1, *table.shape[2:])

    @cached_property
    def rewards(self) -> Array:
        return self._by_stage(np.tensordot(self.chances, self.tables.payoffs, axes=(0, 1)))

    @cached_property
    def objectives(self) -> Array:
        return self.rewards if self.pooling is None else self.rewards @ self.pooling.T

    @cached_property
    def measures(self) -> Mapping[str, Array]:
        return {name: self._by_stage(table) for name, table in self.tables.measures.items()}

    @property
    def payoff_noise(self) -> Array:
        return self.noise

    @property
    def stage_games(self) -> list[Array]:
        return [stage.T.reshape(-1, *self.sizes) for stage in self.objectives]

    @cached_property
    def best_rewards(self) -> Array:
        """It is the best over the places too, so that only the rivals' actions move it."""
        shape = self.space.shocks.count, self.space.place_count, *self.sizes
        best = (
            self.rewards[..., i].reshape(shape).max(axis=(1, 2 + i), keepdims=True)
            for i in range(len(self.players))
        )
        whole = np.stack([np.broadcast_to(own, shape) for own in best], axis=-1)
        return whole.reshape(self.rewards.shape)

    @cached_property
    def _signals(self) -> tuple[Array, Indexes] | tuple[None, None]:
        """The signals' values, and their numbers [lasting shock, shock, profile]."""
        return (None, None) if self.tables.shown is None else distinct(self.tables.shown)

    @property
    def signals(self) -> Indexes | None:
        return self._signals[1]

    @property
    def state_count(self) -> int:
        return self.space.count

    @cached_property
    def stages(self) -> Indexes:
        return self.space.shock() * self.space.place_count + self.space.places

    @cached_property
    def cost_shocks(self) -> Array | None:
        shifts = np.array([shift.costs for shift in self.space.shocks.shifts()])
        return shifts[self.space.shock()] if shifts.any() else None

    @cached_property
    def alike_states(self) -> Indexes:
        keys = self.space.carried * len(self.rewards) + self.stages
        if self.space.clock.phases > 1:  # the last actions limit the next
            keys = keys * len(self.profiles) + self.space.signal()
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return np.asarray(first[inverse])

    @property
    def moves(self) -> Mask:
        return self.space.moves

    def taken(self, player: int, states: Indexes, actions: Indexes) -> Indexes:
        if self.space.clock.phases == 1:
            return super().taken(player, states, actions)
        lowest, highest = self.space.limits
        return np.clip(actions, lowest[player, states], highest[player, states])

    @property
    def periods_per_move(self) -> Indexes:
        return super().periods_per_move if self.shows_state else np.array(self.space.clock.every)

    @property
    def is_random(self) -> bool:
        """Whether chance has a say in the next state."""
        shock_shows = self.signals is not None and len(self.chances) > 1
        return shock_shows or self.space.shocks.count > 1 or self.space.winners > 1

    def successors(self, states: Indexes, profiles: Indexes) -> tuple[Indexes, Array]:
        """Outcomes differ by a shock that shows in a signal, the lasting shock and the winner."""
        space, signals = self.space, profiles[..., None]
        chances: Array = np.ones(1)
        shocks = space.shock()[states]
        if self.signals is not None:
            signals, chances = self.signals.swapaxes(1, 2)[shocks, profiles], self.chances
        codes = space.carried[states][..., None] + signals * min(space.depth, 1)

        def branch(place: int, weights: Array) -> tuple[Indexes, Array]:
            more = codes[..., None] + place * np.arange(weights.shape[-1])
            joint = np.broadcast_to(chances[..., None] * weights[..., None, :], more.shape)
            shape = *more.shape[:-2], math.prod(more.shape[-2:])
            return more.reshape(shape), joint.reshape(shape)

        if space.shocks.count > 1:
            codes, chances = branch(space.shock_place, space.shocks.chain[shocks])
        if space.winners > 1:
            codes, chances = branch(
                space.winner_place, self._winning[space.places[states], profiles]
            )
        return (space.numbers[codes] if space.forgets_mover else codes), chances

    @cached_property
    def _observations(self) -> list[Observations]:
        found: list[Observations] = []
        for i, view in enumerate(self.views):
            own = Viewpoint(self.space, i, view, self.grids, self.noun, self._signals[0])
            is_known = own.is_public and (first := self.views.index(view)) < i
            found.append(found[first] if is_known else own.observations())
        return found

    @cached_property
    def observed(self) -> Indexes:
        if self.shows_state:
            return super().observed
        return np.array([own.numbers for own in self._observations])

    @property
    def observation_count(self) -> int:
        """The most that any firm has. The policy of a firm with fewer has unused rows."""
        return self.shape[1]

    @cached_property
    def counts(self) -> Indexes:
        """A firm that cannot tell which actions it may take chooses among all that it ever may."""
        counts = np.ones((len(self.players), self.observed.max() + 1), dtype=np.intp)
        for own, observed, moves, highest in zip(
            counts, self.observed, self.moves, self.space.limits[1], strict=True
        ):
            np.maximum.at(own, observed[moves], highest[moves] + 1)
        return counts

    @cached_property
    def hides_state(self) -> bool:
        return bool((self.observed.max(axis=1) + 1 < self.moves.sum(axis=1)).any())

    @property
    def why_unlisted(self) -> str:
        if self.hides_state:
            return "the firms do not see the state"
        if self.pooling is not None:
            return "a vendor pools the firms' profits"
        return "the firms do not move equally often" if np.ptp(self.moves.sum(axis=1)) else ""

    def by_observation(self, player: int, by_stage: Array) -> Array:
        if len(by_stage) == 1:
            return by_stage
        moves, sums = self.moves[player], np.zeros((self.observation_count, *by_stage.shape[1:]))
        np.add.at(sums, rows := self.observed[player, moves], by_stage[self.stages[moves]])
        return np.asarray((sums.T / np.bincount(rows, minlength=len(sums)).clip(1)).T)

    def seen_prices(self, player: int) -> Mapping[int | str, Array]:
        own = self._observations[player]
        rows = np.minimum(np.arange(self.observation_count), own.size - 1)
        return {part.whose: part.prices[rows] for part in own.parts if part.prices is not None}

    def shock_rows(self, player: int) -> Indexes | None:
        return self._observations[player].shock_rows

    @cached_property
    def state_parts(self) -> Mapping[str, Array]:
        space = self.space
        parts: dict[str, Any] = {"phase": space.phase, "last_winner": space.winner}
        for age in range(space.shocks.depth):
            for (kind, _, firm), codes in zip(space.shocks.draws, space.draws(age), strict=True):
                parts[f"{last(age - 1)}{kind}_shock_{firm}"] = codes
        for age in range(space.depth):
            if self._signals[0] is not None:
                parts[f"{last(age)}signal"] = self._signals[0][space.signal(age)]
                continue
            for name, grid, actions in zip(
                self.players, self.grids, space.actions(age), strict=True
            ):
                parts[f"{last(age)}{name}"] = grid[actions]
        return {name: own.astype(float) for name, own in parts.items() if np.ptp(own)}

    @cached_property
    def _own_memories(self) -> list[dict[str, Indexes]]:
        """[player][name][observation], with the names in the order in which results list them."""
        found = [{part.name: part.codes for part in own.parts} for own in self._observations]
        return [{name: own[name] for name in in_name_order(own)} for own in found]

    @cached_property
    def memories(self) -> dict[str, Indexes]:
        """[observation]: what a firm remembers, as indexes from 0, under each part's name.

        If the firms see different things, the one part is the number of the `observation`.
        """
        first, *others = self._own_memories
        for other in others:
            if [*other] != [*first] or not all(
                map(np.array_equal, other.values(), first.values(), strict=True)
            ):
                return {"observation": np.arange(self.observation_count)}
        return first

    def observation_names(self, player: int) -> list[str]:
        """What each row of the firm's own policy stands for; blank for a row that is not used."""
        own, count = self._own_memories[player], self._observations[player].size
        names = [", ".join(f"{name} {own[name][k]}" for name in own) or "any" for k in range(count)]
        return names + [""] * (self.observation_count - count)

    @cached_property
    def states(self) -> Names:
        if not self.shows_state:
            return state_names([*self.memories.values()], self.observation_count)
        space, firms = self.space, len(self.players)
        if not space.forgets_mover or math.prod(space.shape[:3]) > firms:
            return tuple(map(str, range(self.state_count)))
        rivals = (space.phase + np.arange(1, firms)[:, None]) % firms
        standings = state_names(np.take_along_axis(space.actions(), rivals, 0), self.state_count)
        pairs = zip(space.phase.tolist(), standings, strict=True)
        return tuple(f"{self.players[mover]} after {standing}" for mover, standing in pairs)

    @cached_property
    def actions(self) -> tuple[tuple[Names, ...], ...]:
        found = []
        for i, counts in enumerate(self.counts * (self.moves if self.shows_state else 1)):
            names = grid_labels(self.action_values(i))
            found.append(tuple(names[:count] or ("wait",) for count in counts.tolist()))
        return tuple(found)

    @property
    def shares_state(self) -> bool:
        """Whether every firm moves in every period, and has the state as its observation."""
        return bool(self.moves.all() and (self.observed == np.arange(self.state_count)).all())

    @cached_property
    def in_full_view(self) -> RepeatedGame:
        return self if self.shares_state or self.shows_state else replace(self, shows_state=True)

    @cached_property
    def rules(self) -> Rules:
        return rules_of(self)

    @cached_property
    def dense(self) -> DenseGame:
        return as_dense(self)


def in_name_order(names: Iterable[str]) -> list[str]:
    """The names of what is remembered, in an order that does not depend on how they were saved."""
    return sorted(names, key=lambda name: (len(name), name))


def state_names(memories: Any, count: int) -> Names:
    """The states' names, from the position [thing, state] of each thing that is remembered."""
    parts = np.reshape(memories, (-1, count))
    return tuple(", ".join(map(str, state)) or "any" for state in parts.T.tolist())
