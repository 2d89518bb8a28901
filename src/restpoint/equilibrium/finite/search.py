"""The search for all logit or Nash equilibria of a finite game."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.dynamics.field import Field
from restpoint.dynamics.search import Search, find_rest_points
from restpoint.dynamics.sets import RestSet
from restpoint.dynamics.starts import Starts
from restpoint.equilibrium.finite.bimatrix import extreme_equilibria, join_components
from restpoint.equilibrium.finite.field import EquilibriumField
from restpoint.equilibrium.finite.tracing import trace
from restpoint.games.finite.model import FiniteModel, padded

MAX_COORDINATES = 2400

_LARGEST_SCATTERED = 64  # coordinates; beyond this, Newton's method fails from scattered starts
_MOST_NASH = 1024
_MOST_SHUFFLED = 256
_TRACED_ROUNDS = 4
_WORK = 700_000  # entries of Jacobians or tables, over the branches of one round


def find_equilibria(field: EquilibriumField) -> Search:
    if (size := len(field.lower)) > MAX_COORDINATES:
        counted = f"players x states x actions is {size:,}, and the limit is {MAX_COORDINATES:,}"
        raise InputError(
            "game", f"is too large to search: {counted}. `simulate` has no such limit."
        )
    search = find_rest_points([field], _PolicyStarts(field))
    # The sign of a one-sided Jacobian is not the index, and a rule may rest on the boundary.
    sets = [
        RestSet(
            field.polish(it.members), None if field.rules or field.has_tie(it.point) else it.index
        )
        for it in search.sets
    ]
    bimatrix = field.model.shape[:2] == (2, 1) and not field.model.lasts_by_chance
    if sets and bimatrix and not any(it.temperature for it in field.choosers):
        sets = join_components(_tables(field.model), sets)
    return replace(search, sets=sets)


def _tables(model: FiniteModel) -> Array:
    return model.payoffs[:, 0] / model.stakes[:, None, None]


@dataclass(frozen=True)
class _PolicyStarts(Starts):
    field: EquilibriumField

    @property
    def _scatters(self) -> bool:
        model = self.field.model
        return (
            len(self.field.lower) <= _LARGEST_SCATTERED
            and len(model.players) * model.payoffs.size <= 200_000
        )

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
        exact = ", Nash equilibria by enumeration" * (len(self.field.model.states) == 1)
        scattered = ", scattered and symmetric policies, and points near and between those found"
        return traced + exact + scattered * self._scatters

    def draw(self, field: Field, random: Generator, count: int) -> Array:
        return self.field.model.draw(random, count).reshape(count, -1)

    def on_faces(self, field: Field, random: Generator, count: int) -> Array:
        return self.field.model.draw(random, count, 0.15).reshape(count, -1)

    def relatives(self, points: Array, random: Generator) -> Array:
        """Policies with players or actions shuffled, or with all players like one of them."""
        players, _, actions = shape = self.field.model.shape
        policy = random.permutation(points)[:_MOST_SHUFFLED].reshape(-1, *shape)
        images = [
            policy[:, random.permutation(players)],
            policy[..., random.permutation(actions)],
            policy[:, [random.integers(players)] * players],
        ]
        return np.concatenate(images).reshape(-1, points.shape[1])

    def round(self, number: int, field: Field, known: Array, random: Generator) -> Array:
        starts = self._traced[number : number + 1]
        if number == 0 and len(self.field.model.states) == 1:
            starts.insert(0, self._nash()[: None if self._scatters else _MOST_NASH // 8])
        if self._scatters:
            starts.append(super().round(number, field, known, random))
        return np.concatenate(starts)

    def last(self, field: Field, random: Generator) -> Array:
        return super().last(field, random) if self._scatters else np.empty((0, len(field.lower)))

    def _nash(self) -> Array:
        """With one state: two players' extreme equilibria, or else the pure ones."""
        model, actions = self.field.model, self.field.model.shape[-1]
        if len(model.players) == 2:
            mixes = extreme_equilibria(_tables(model))
            return np.hstack([padded(own[:_MOST_NASH], actions) for own in mixes])
        profiles = np.argwhere(model.pure_equilibria[0])[:_MOST_NASH]
        return np.eye(actions)[profiles].reshape(-1, len(self.field.lower))
