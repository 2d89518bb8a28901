"""A market on a grid: one stage game, repeated by firms that remember what they saw.

When firms move together, the state is the last `memory` public signals, the latest as its lowest
digit. When they take turns, it is the mover and its rivals' standing actions, in the order in which
those will move.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.core.rounding import negligible
from restpoint.engine.tabular import Rules, moving_by_memory, moving_in_turn
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.tabular.assembly import check_size, grid_labels
from restpoint.games.tabular.dense import DenseGame, Gridded
from restpoint.games.tabular.model import Names, TabularGame

_CERTAIN = np.ones(1)


@dataclass(frozen=True, eq=False)
class RepeatedGame(TabularGame):
    keeps_paths = False

    players: Names
    noun: str  # what an action is, such as "price"
    grids: Array  # [player, action], evenly spaced
    discount: Array  # [player]
    chances: Array  # [shock]: drawn anew each period, and seen by no one
    payoffs: Array  # [shock, profile, player]
    measures: Mapping[str, Array]  # [1, profile], in expectation
    memory: int
    takes_turns: bool
    shown: Array | None  # [shock, profile]: the public signal, if that is not the profile itself
    benchmarks: Benchmarks | None  # if they have a closed form
    one_period_game: ContinuousModel | None  # in which to find the benchmarks otherwise
    shows_mover: bool = False  # if so, firms see the whole state, and some can only "wait"

    @property
    def points(self) -> int:
        return self.grids.shape[1]

    @property
    def sizes(self) -> tuple[int, ...]:
        return (self.points,) * len(self.players)

    @cached_property
    def profiles(self) -> Indexes:
        """[profile, player]: each player's action."""
        return np.arange(self.payoffs.shape[1])[:, None] // self.strides % self.points

    @cached_property
    def levels(self) -> Array:
        return np.take_along_axis(self.grids.T, self.profiles, axis=0)[None]

    @cached_property
    def rewards(self) -> Array:
        return np.tensordot(self.chances, self.payoffs, axes=1)[None]

    @property
    def stage_games(self) -> list[Array]:
        return [self.rewards[0].T.reshape(-1, *self.sizes)]

    @cached_property
    def best_rewards(self) -> Array:
        best = (own.max(axis=i, keepdims=True) for i, own in enumerate(self.stage_games[0]))
        return np.column_stack([np.broadcast_to(own, self.sizes).ravel() for own in best])[None]

    @cached_property
    def _signals(self) -> tuple[Array, Indexes]:
        if self.shown is None:
            return np.empty(0), np.tile(np.arange(len(self.profiles)), (len(self.chances), 1))
        # Values that differ only by rounding are one signal.
        ranked = np.sort(self.shown.ravel())
        values = ranked[np.append(True, np.diff(ranked) > negligible(ranked, 1e-9))]
        return values, np.searchsorted(values, self.shown, side="right") - 1

    @property
    def signals(self) -> Indexes:
        """[shock, profile]: the number of the public signal."""
        return self._signals[1]

    @property
    def signal_count(self) -> int:
        return len(self._signals[0]) or len(self.profiles)

    @property
    def _standings(self) -> int:
        """The number of ways in which a firm's rivals' actions can stand."""
        return int(self.strides[0])

    @property
    def state_count(self) -> int:
        if self.takes_turns:
            return len(self.players) * self._standings
        return int(self.signal_count**self.memory)

    @property
    def observation_count(self) -> int:
        if self.takes_turns and not self.shows_mover:
            return int(self._standings**self.memory)
        return self.state_count

    @cached_property
    def counts(self) -> Indexes:
        if self.shows_mover:
            return np.where(self.weights.T, self.points, 1)
        return np.broadcast_to(self.points, (len(self.players), self.observation_count))

    @cached_property
    def stages(self) -> Indexes:
        return np.zeros(self.state_count, dtype=np.intp)

    @property
    def alike_states(self) -> Indexes:
        """The oldest signal that is remembered has no bearing on the next state."""
        states = np.arange(self.state_count)
        return states if self.takes_turns else states % self.signal_count ** max(self.memory - 1, 0)

    @property
    def hides_state(self) -> bool:
        return self.takes_turns and not self.memory

    @property
    def discount_per_move(self) -> Array:
        if self.rules.takes_turns:
            return np.prod([self.discount] * len(self.players), axis=0)
        return self.discount

    @cached_property
    def weights(self) -> Indexes:
        if self.takes_turns:
            return np.diag(self.strides).repeat(self._standings, axis=0)
        return super().weights

    @cached_property
    def standing(self) -> Indexes:
        if not self.takes_turns:
            return super().standing
        rivals = self.profiles[: self._standings]
        turned = [np.roll(rivals, mover, axis=1) for mover in range(len(self.players))]
        return np.concatenate(turned) @ self.strides

    def successors(self, states: Indexes, profiles: Indexes) -> tuple[Indexes, Array]:
        if self.takes_turns:
            mover, rivals = np.divmod(states, self._standings)
            moved = (rivals * self.points + self.profiles[profiles, mover]) % self._standings
            return ((mover + 1) % len(self.players) * self._standings + moved)[..., None], _CERTAIN
        chances = _CERTAIN if self.shown is None else self.chances
        signals = self.signals.T[profiles, : len(chances)]
        older = states[..., None] * self.signal_count % self.state_count
        return older + (signals if self.memory else np.zeros_like(signals)), chances

    @cached_property
    def rules(self) -> Rules:
        if self.takes_turns:
            return moving_in_turn(
                self.payoffs, self.chances, self.standing, self.discount, self.observation_count
            )
        signals = None if self.shown is None else self.signals
        return moving_by_memory(self.payoffs, self.chances, self.points, signals, self.memory)

    @cached_property
    def memories(self) -> dict[str, Indexes]:
        """[observation]: what a firm remembers, as indexes from 0, under each part's name."""
        firms, numbers = len(self.players), np.arange(self.observation_count)
        if self.takes_turns:
            names = [f"rival_{self.noun}" + (f"_{k}" if firms > 2 else "") for k in range(1, firms)]
            digits = self.profiles[numbers, 1:].T
            return dict(zip(names, digits, strict=True)) if self.memory else {}
        found: dict[str, Indexes] = {}
        for age in range(self.memory):
            last = f"last{age + 1 if age else ''}"
            signal = numbers // self.signal_count**age % self.signal_count
            if self.shown is None:
                found |= {
                    f"{last}_{self.noun}_{i + 1}": self.profiles[signal, i] for i in range(firms)
                }
            else:
                found[f"{last}_{'price' if self.noun == 'output' else 'signal'}"] = signal
        return found

    @cached_property
    def states(self) -> Names:
        if not self.shows_mover:
            return state_names([*self.memories.values()], self.observation_count)
        standings = state_names(self.profiles[: self._standings, 1:].T, self._standings)
        return tuple(
            f"{mover} after {rivals}" for mover, rivals in product(self.players, standings)
        )

    @cached_property
    def actions(self) -> tuple[tuple[Names, ...], ...]:
        return tuple(
            tuple(names if count > 1 else ("wait",) for count in counts)
            for names, counts in zip(
                map(grid_labels, self.grids), self.counts.tolist(), strict=True
            )
        )

    @property
    def in_full_view(self) -> RepeatedGame:
        return (
            replace(self, shows_mover=True) if self.takes_turns and not self.shows_mover else self
        )

    @cached_property
    def dense(self) -> DenseGame:
        check_size("", count := self.state_count, self.sizes)
        states, whole = np.arange(count)[:, None], self.in_full_view
        profiles = self.standing[:, None] + self.weights @ self.profiles.T
        exists = ((self.weights[:, None] > 0) | (self.profiles == 0)).all(axis=2)
        transitions = np.zeros((count, *profiles.shape))
        successors, chances = self.successors(states, profiles)
        for next_states, chance in zip(successors.T, chances, strict=True):
            transitions[next_states.T, states, np.arange(profiles.shape[1])] += chance * exists

        def by_state(table: Array) -> Array:
            by_profile = np.where(exists[..., None], table[0, profiles], 0.0)
            return np.moveaxis(by_profile, -1, 0).reshape(-1, count, *self.sizes)

        measures = {name: by_state(table[..., None])[0] for name, table in self.measures.items()}
        return DenseGame(
            players=self.players,
            states=whole.states,
            actions=whole.actions,
            payoffs=by_state(self.rewards),
            transitions=transitions.reshape(count, count, *self.sizes),
            discount=self.discount,
            gridded=Gridded(
                self,
                by_state(self.levels),
                measures,
                None,
                by_state(self.best_rewards),
                whole.rules,
            ),
        )


def state_names(memories: Any, count: int) -> Names:
    """The states' names, from the position [thing, state] of each thing that is remembered."""
    parts = np.reshape(memories, (-1, count))
    return tuple(", ".join(map(str, state)) or "any" for state in parts.T.tolist())
