"""Expectations over the joint action of a tabular game, whether or not each player mixes.

A player's policy is [run, observation] if it has one action for each, and [run, observation,
action] if it mixes. Only the actions of those who mix are summed over. Rows in which the others act
alike, and in which actions have the same consequences, form a `cell` and share their outcomes. So
nothing is indexed by both the state and the joint action.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.games.tabular.model import TabularGame
from restpoint.solvers.chains import Chain, Sparse, chain_of

_MOST_HELD = 20_000_000  # entries of a chain, above which it is an operator
_BLOCK_ENTRIES = 2_000_000


@dataclass(frozen=True)
class _Mixing:
    """An operator. It takes the mean of `outcomes @ values`, [cell x joint action], in each row."""

    cells: Indexes  # [row]
    policy_rows: Indexes  # [row]: its row of `chances`
    chances: list[Array]  # for each player who mixes, [policy row, action]
    outcomes: Sparse
    is_transposed: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.cells), self.outcomes.shape[1]

    @property
    def T(self) -> _Mixing:
        return replace(self, is_transposed=True)

    def __getitem__(self, rows: Indexes) -> _Mixing:
        return replace(self, cells=self.cells[rows], policy_rows=self.policy_rows[rows])

    def __matmul__(self, values: Array) -> Array:
        if not self.is_transposed:
            return self.mean(self.outcomes @ values)
        sums = np.bincount(self._distinct[1], values)
        return self.outcomes.T @ sum(sums[rows] @ block for rows, block in self._blocks())

    def mean(self, by_outcome: Array) -> Array:
        means = [block @ by_outcome for _, block in self._blocks()]
        return np.concatenate(means)[self._distinct[1]]

    def held(self) -> Chain:
        """The same as a sparse array, if that is small enough."""
        from scipy.sparse import vstack

        if len(self.cells) * self.outcomes.nnz > _MOST_HELD * (self.cells.max() + 1):
            return self
        return vstack([block @ self.outcomes for _, block in self._blocks()])[self._distinct[1]]

    @cached_property
    def _distinct(self) -> tuple[Indexes, Indexes]:
        """One of each set of equal rows, and which of those each row equals."""
        keys = self.policy_rows * (self.cells.max(initial=0) + 1) + self.cells
        return np.unique(keys, return_index=True, return_inverse=True)[1:]

    def _blocks(self) -> Iterator[tuple[slice, Sparse]]:
        """The chance of each cell and joint action, for some of the distinct rows at a time."""
        count = math.prod(chances.shape[1] for chances in self.chances)
        step = max(1, _BLOCK_ENTRIES // count)
        for first in range(0, max(len(self._distinct[0]), 1), step):
            rows = self._distinct[0][block := slice(first, first + step)]
            joint = np.ones((len(rows), 1))
            for chances in self.chances:
                joint = joint[..., None] * chances[self.policy_rows[rows], None]
                joint = joint.reshape(len(rows), math.prod(joint.shape[1:]))
            columns = self.cells[rows, None] * count + np.arange(count)
            yield block, chain_of(columns, joint, self.outcomes.shape[0])


class JointActions:
    """The joint action in each row, which is a state of a run.

    If a player is `free`, each state has a row for each of its actions instead.
    """

    def __init__(
        self, model: TabularGame, policies: Sequence[NDArray[Any]], free: int | None = None
    ) -> None:
        self._model, runs, count = model, len(policies[0]), model.state_count
        self._size, states = runs * count, np.arange(count)
        profiles, mixing = np.zeros((runs, count), dtype=np.intp), {}
        for i, policy in enumerate(policies):
            if i != free and policy.ndim == 2:
                profiles += (
                    model.taken(i, states, policy[:, model.observed[i]].astype(np.intp))
                    * model.strides[i]
                )
            elif i != free:
                mixing[i] = policy[:, model.observed[i]]
        profiles = profiles[..., None]
        if free is not None:
            profiles = profiles + _digits(model, [free], states, model.shape[-1])
        self._runs, self._states = np.arange(runs)[:, None, None], np.arange(count)[:, None]
        self._profiles = profiles
        self._mixing = self._gather_cells(_merged(model, mixing)) if mixing else None

    def mean(self, table: Array) -> Array:
        """[row, ...]: the expectation of a table."""
        stages = self._model.stages[self._states]
        values = table[stages, self._profiles] if len(table) > 1 else table[0][self._profiles]
        values = values.reshape(self._profiles.size, *table.shape[2:])
        return self._mixing.mean(values) if self._mixing else values

    def transitions(self) -> Chain:
        """[row, next state of its run]: the chances of moving."""
        return self._mixing.held() if self._mixing else self._outcomes()

    def _outcomes(self) -> Sparse:
        next_states, chances = self._model.successors(self._states, self._profiles)
        next_rows = next_states + self._runs[..., None] * self._model.state_count
        outcomes = next_rows.shape[-1]
        return chain_of(next_rows.reshape(-1, outcomes), chances.reshape(-1, outcomes), self._size)

    def _gather_cells(self, mixing: list[tuple[list[int], Array]]) -> _Mixing:
        """Leaves the runs, states and profiles as [cell, joint action of those who mix]."""
        model, shape = self._model, [*self._profiles.shape]
        sizes = shape[0], model.state_count, math.prod(model.sizes)
        places = self._runs, model.alike_states[self._states], self._profiles
        keys, cells = np.unique(np.ravel_multi_index(places, sizes).ravel(), return_inverse=True)
        self._runs, self._states, self._profiles = np.unravel_index(keys[:, None], sizes)
        for players, policy in mixing:
            added = _digits(model, players, self._states, policy.shape[-1])
            self._profiles = (self._profiles[..., None] + added).reshape(len(keys), -1)
        chances = [policy.reshape(self._size, -1) for _, policy in mixing]
        is_constant = all((own == own[0]).all() for own in chances)
        policy_rows = np.zeros_like(cells) if is_constant else np.arange(len(cells)) // shape[2]
        return _Mixing(cells, policy_rows, chances, self._outcomes())


def _digits(model: TabularGame, players: list[int], states: Indexes, actions: int) -> Indexes:
    """[..., action]: what these players add to the profile, if any who moves takes that action."""
    taken = [
        model.taken(i, states[..., None], np.arange(actions)) * model.strides[i] for i in players
    ]
    return np.asarray(sum(taken))


def _merged(model: TabularGame, mixing: dict[int, Array]) -> list[tuple[list[int], Array]]:
    """Groups of those who mix, each with its chances. Players who take turns are one group."""
    moves = np.take(model.moves, [*mixing], axis=0)
    if len(mixing) == 1 or moves.sum(axis=0).max() > 1:
        return [([i], policy[..., : model.sizes[i]]) for i, policy in mixing.items()]
    policies = np.array([*mixing.values()])
    return [
        ([*mixing], policies[moves.argmax(axis=0), :, np.arange(model.state_count)].swapaxes(0, 1))
    ]
