"""Where the search for the equilibria of a finite game starts Newton's method."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from restpoint.core.arrays import Array
from restpoint.dynamics.field import Field
from restpoint.dynamics.starts import Starts
from restpoint.solvers.tabular.field import EquilibriumField
from restpoint.solvers.tabular.short_runs import run_ends
from restpoint.solvers.tabular.tracing import trace

_LARGEST_SCATTERED = 64  # coordinates; beyond this, Newton's method fails from scattered starts
_MOST_EXACT = 1024
_MOST_SHUFFLED = 256
_TRACED_ROUNDS = 4
_WORK = 700_000  # entries of Jacobians or tables, over the branches of one round
_RUN_WORK = 400_000  # entries of tables, over the runs of one round
_MOST_RUNS = 64
_CELL = 0.25  # ends of runs whose chances round alike to this are tried once


@dataclass(frozen=True)
class PolicyStarts(Starts):
    field: EquilibriumField
    exact: Array  # [equilibrium, coordinate]: equilibria of exact best responses
    source: str  # how those were found, in words

    @property
    def _scatters(self) -> bool:
        model = self.field.model
        return (
            len(self.field.lower) <= _LARGEST_SCATTERED
            and len(model.players) * model.payoffs.size <= 200_000
        )

    @property
    def _affordable(self) -> int:
        """The number of costly starts that one round can take."""
        model = self.field.model
        work = max(len(self.field.lower) ** 2, len(model.players) * model.payoffs.size)
        return max(1, _WORK // work)

    @property
    def most_exact(self) -> int:
        """Of more exact equilibria than this, only a sample is tried."""
        return _MOST_EXACT if self._scatters else min(_MOST_EXACT, 128 + 8 * self._affordable)

    @cached_property
    def _traced(self) -> list[Array]:
        """The ends of branches, for each round. They are traced at once, which is much faster."""
        model, rounds = self.field.model, 1 if self._scatters else _TRACED_ROUNDS
        priors = model.draw(np.random.default_rng(1), rounds * min(self._affordable, 12), 0.5)
        priors[0] = model.uniform
        return np.split(trace(self.field, priors), rounds)

    @property
    def rounds(self) -> int:
        return super().rounds if self._scatters else _TRACED_ROUNDS

    @property
    def description(self) -> str:
        places = [self.source, "the ends of logit branches", "the ends of short simulated runs"]
        if self._scatters:
            places += ["scattered and symmetric policies", "points near those found"]
        return f"{', '.join(places)}, and points between those found"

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
        own = np.random.default_rng([2, number])
        if number == 0:
            starts.insert(0, own.permutation(self.exact)[: self.most_exact])
            starts.append(self._run_ends(starts[0], own))
        elif not self._scatters:
            starts.append(self._run_ends(known[:0], own))
            starts.append(self._between(known, own))
        if self._scatters:
            starts.append(super().round(number, field, known, random))
        return np.concatenate(starts)

    def last(self, field: Field, random: Generator) -> Array:
        return super().last(field, random) if self._scatters else np.empty((0, len(field.lower)))

    def _run_ends(self, exact: Array, random: Generator) -> Array:
        """The ends of short runs from random policies, and from equilibria that have moved."""
        model = self.field.model
        count = int(np.clip(_RUN_WORK // model.payoffs.size, 1, _MOST_RUNS))
        if not any(chooser.temperature for chooser in self.field.choosers):
            exact = exact[:0]
        exact = exact[: 2 * count].reshape(-1, *model.shape)
        first = np.concatenate([exact, model.draw(random, count, 0.3)])
        noisy = np.arange(len(first)) >= len(exact)
        ends = run_ends(self.field, first, noisy, random).reshape(len(first), -1)
        positions, sizes = np.unique(
            np.rint(ends / _CELL), axis=0, return_index=True, return_counts=True
        )[1:]
        # Runs that end together have more likely come to rest than one that ends alone.
        ranked = positions[np.lexsort((positions, -sizes, noisy[positions]))]
        return ends[ranked[: len(exact) + self._affordable]]

    def _between(self, known: Array, random: Generator) -> Array:
        """Points between two rest points, since one that repels lies between two that attract."""
        if len(known) < 2:
            return known[:0]
        count = min(self._affordable, 4 * len(known))
        first = random.integers(len(known), size=count)
        second = (first + random.integers(1, len(known), size=count)) % len(known)
        return known[first] + random.uniform(0.1, 0.9, (count, 1)) * (known[second] - known[first])
