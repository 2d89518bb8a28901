"""The search for all logit or Nash equilibria of a finite game."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.random import Generator

from restpoint.core.arrays import Array, Indexes
from restpoint.core.errors import InputError
from restpoint.dynamics.field import Field
from restpoint.dynamics.newton import solve_each
from restpoint.dynamics.search import Search, find_rest_points
from restpoint.dynamics.sets import RestSet
from restpoint.dynamics.starts import Starts
from restpoint.equilibrium.finite.field import EquilibriumField
from restpoint.equilibrium.finite.tracing import trace

MAX_COORDINATES = 2400

_LARGEST_SCATTERED = 64  # coordinates; beyond this, Newton's method fails from scattered starts
_MOST_SUPPORTS = 200_000
_MOST_PURE = 256
_TRACED_ROUNDS = 4
_WORK = 700_000  # entries of Jacobians or tables, over the branches of one round


def find_equilibria(field: EquilibriumField) -> Search:
    if (size := len(field.lower)) > MAX_COORDINATES:
        counted = f"players x states x actions is {size:,}, and the limit is {MAX_COORDINATES:,}"
        raise InputError(
            "game", f"is too large to search: {counted}. `simulate` has no such limit."
        )
    search = find_rest_points([field], _PolicyStarts(field))
    # The sign of a one-sided Jacobian is not the index.
    sets = [
        RestSet(field.polish(it.members), None if field.has_tie(it.point) else it.index)
        for it in search.sets
    ]
    return replace(search, sets=sets)


@dataclass(frozen=True)
class _PolicyStarts(Starts):
    field: EquilibriumField

    @property
    def _scatters(self) -> bool:
        model = self.field.model
        return len(self.field.lower) <= _LARGEST_SCATTERED and model.payoffs.size <= 50_000

    @cached_property
    def _traced(self) -> list[Array]:
        """The ends of branches, for each round. They are traced at once, which is much faster."""
        model, rounds = self.field.model, 1 if self._scatters else _TRACED_ROUNDS
        work = max(len(self.field.lower) ** 2, len(model.players) * model.payoffs.size)
        count = rounds * int(np.clip(_WORK // work, 1, 12))
        priors = model.draw(np.random.default_rng(1), count, 0.5)
        priors[0] = model.uniform
        return np.split(trace(self.field, priors), rounds)

    @property
    def most(self) -> int:
        return super().most if self._scatters else sum(map(len, self._traced)) - 1

    @property
    def description(self) -> str:
        traced = "the ends of logit branches from uniform and random priors"
        exact = ", equilibria on small supports" * (len(self.field.model.states) == 1)
        scattered = ", scattered and symmetric policies, and points near and between those found"
        return traced + exact + scattered * self._scatters

    def draw(self, field: Field, random: Generator, count: int) -> Array:
        return self.field.model.draw(random, count).reshape(count, -1)

    def on_faces(self, field: Field, random: Generator, count: int) -> Array:
        return self.field.model.draw(random, count, 0.15).reshape(count, -1)

    def relatives(self, points: Array, random: Generator) -> Array:
        """Policies with players or actions shuffled, or with all players like one of them."""
        players, _, actions = shape = self.field.model.shape
        policy = points.reshape(-1, *shape)
        images = [
            policy[:, random.permutation(players)],
            policy[..., random.permutation(actions)],
            policy[:, [random.integers(players)] * players],
        ]
        return np.concatenate(images).reshape(-1, points.shape[1])

    def round(self, number: int, field: Field, known: Array, random: Generator) -> Array:
        starts = self._traced[number : number + 1]
        if number == 0 and len(self.field.model.states) == 1:
            starts += [self._pure(), *self._on_supports()]
        if self._scatters:
            starts.append(super().round(number, field, known, random))
        return np.concatenate(starts)

    def last(self, field: Field, random: Generator) -> Array:
        return super().last(field, random) if self._scatters else np.empty((0, len(field.lower)))

    def _pure(self) -> Array:
        """The pure equilibria of a game with one state."""
        model = self.field.model
        profiles = np.argwhere(model.pure_equilibria[0])[:_MOST_PURE]
        return np.eye(model.shape[-1])[profiles].reshape(-1, len(self.field.lower))

    def _on_supports(self) -> list[Array]:
        """Two players' Nash equilibria on supports of equal size, from the smallest up."""
        model, found, tried = self.field.model, [], 0
        if len(model.players) != 2:
            return []
        tables = model.payoffs[:, 0] / model.stakes[:, None, None]
        rows, columns = tables.shape[1:]
        for size in range(2, min(rows, columns) + 1):
            tried += math.comb(rows, size) * math.comb(columns, size)
            if tried > _MOST_SUPPORTS:
                break
            first, second = (np.array([*combinations(range(n), size)]) for n in (rows, columns))
            first, second = first.repeat(len(second), axis=0), np.tile(second, (len(first), 1))
            kept, theirs = _indifferent(tables[0], first, second, model.shape[-1])
            also, ours = _indifferent(tables[1].T, second[kept], first[kept], model.shape[-1])
            found.append(np.hstack([ours, theirs[also]])[:_MOST_PURE])
        return found


def _indifferent(
    table: Array, rows: Indexes, columns: Indexes, length: int
) -> tuple[Indexes, Array]:
    """Where a mix of `columns` makes all of `rows` best responses, and those mixes."""
    count, size = rows.shape
    system, sides = np.ones((count, size + 1, size + 1)), np.zeros((count, size + 1, 1))
    system[:, :size, :size] = table[rows[:, :, None], columns[:, None]]
    system[:, size, size], sides[:, size] = 0, 1
    solved = solve_each(system, sides)[..., 0]
    valid = np.flatnonzero((solved[:, :size] > -1e-9).all(axis=1))
    mixes = np.zeros((len(valid), length))
    np.put_along_axis(mixes, columns[valid], solved[valid, :size], axis=1)
    best = (mixes[:, : table.shape[1]] @ table.T).max(axis=1) < 1e-9 - solved[valid, size]
    return valid[best], mixes[best]
