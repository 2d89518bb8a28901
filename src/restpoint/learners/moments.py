"""The population counterparts of the critic's sums: E[z^k] and E[outcome x z^k] in each state.

z is one player's action, scaled to [-1, 1], and expectations are over everyone's exploration.
Axes: b batch, s state, j player, o outcome (1, the payoff, then each next state), k power of z.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from restpoint.core.arrays import Array
from restpoint.games.model import ContinuousModel
from restpoint.learners.exploration import Rule, exploration_rule, product_size

_SIDES = (8, 12, 18, 27, 40, 60, 90, 135, 200, 300, 450)
_ACCURACIES = ((1e-5, 3000), (1e-7, 15_000), (1e-10, 150_000))  # (error, most nodes) by version
_BATCH_VALUES = 100_000  # in each array, so that they stay in the processor's cache


def powers(z: Array, count: int, derivative: int = 0) -> Array:
    """[..., k]: z^k for k below `count`, or a derivative of that."""
    k = np.arange(count)
    falling = np.prod([k - step for step in range(derivative)], axis=0)
    return falling * z[..., None] ** np.maximum(k - derivative, 0)


@dataclass(frozen=True)
class Moments:
    model: ContinuousModel
    player: int
    rule: Rule
    terms: int

    @property
    def stretch(self) -> float:
        """dz / d(action)"""
        return 2 / self.model.width[self.player]

    def scaled(self, actions: Array) -> Array:
        return (actions - self.model.lower[self.player]) * self.stretch - 1

    def at(self, policy: Array) -> tuple[Array, Array]:
        """The moments [b, s, o, k], and the part [b, s, o] in which the player plays its policy."""
        sums = self._varying(policy, ()) + self._constant
        return self._combine(sums, policy), sums[..., -1]

    def derivative(self, policy: Array, greedy_part: Array) -> Array:
        """[b, s, j, o, k]: in player j's policy for the same state."""
        players = range(len(self.model.players))
        slopes = np.stack([self._combine(self._varying(policy, (j,)), policy) for j in players], 2)
        moved = powers(self.scaled(policy[:, self.player]), self.terms, 1) * self.stretch
        slopes[:, :, self.player] += greedy_part[..., None] * moved[:, :, None]
        return slopes

    def _combine(self, sums: Array, policy: Array) -> Array:
        own = powers(self.scaled(policy[:, self.player]), self.terms)
        return sums[..., :-1] + sums[..., -1:] * own[:, :, None]

    @cached_property
    def _constant(self) -> Array:
        """The part in which everyone explores, which no policy changes."""
        anywhere = np.zeros((1, *self.model.shape))
        return self._integrate(self._part(self.rule.explores.all(axis=1)), anywhere, ())

    @cached_property
    def _parts(self) -> dict[tuple[int, ...], tuple[Array, Array, Array]]:
        """The nodes that depend on any policy, and those that depend on each player's."""
        greedy = ~self.rule.explores
        each = {(j,): self._part(column) for j, column in enumerate(greedy.T)}
        return {(): self._part(greedy.any(axis=1)), **each}

    def _varying(self, policy: Array, by: tuple[int, ...]) -> Array:
        part = self._parts[by]
        size = max(1, _BATCH_VALUES // max(1, len(part[2])))
        batches = range(0, len(policy), size)
        return np.concatenate([self._integrate(part, policy[b : b + size], by) for b in batches])

    def _part(self, nodes: Array) -> tuple[Array, Array, Array]:
        """Explorers' actions and who is greedy, [j, 1, node], and weights [node, k + 1].

        The weights are for each power of the player's own z where it explores, and lastly for
        the nodes where it does not.
        """
        positions, explores, weights = self.rule.select(nodes)
        actions = self.model.lower + (positions + 1) / 2 * self.model.width
        mine = explores[:, [self.player]]
        columns = np.hstack([mine * powers(positions[:, self.player], self.terms), ~mine])
        return (
            (actions * explores).T[:, None],
            1.0 * ~explores.T[:, None],
            weights[:, None] * columns,
        )

    def _integrate(
        self, part: tuple[Array, Array, Array], policy: Array, by: tuple[int, ...]
    ) -> Array:
        """[b, s, o, k + 1]"""
        explored, greedy, weights = part
        states = len(self.model.states)
        sums = np.zeros((len(policy), states, 2 + states, self.terms + 1))
        for state in range(states):
            actions = np.ascontiguousarray(greedy * policy[..., state].T[..., None]) + explored
            outcome = self.model.outcome(self.player, state, np.moveaxis(actions, 0, -1), by)
            if not by:
                outcome[..., 0] -= self._level
                sums[:, state, 0] = weights.sum(axis=0)
            sums[:, state, 1:] = (np.moveaxis(outcome, -1, 0) @ weights).swapaxes(0, 1)
        return sums

    @cached_property
    def _level(self) -> float:
        """Payoffs are measured from here, so that adding a constant to them costs no digits."""
        return float(self.model.outcome(self.player, 0, self.model.lower + self.model.width / 2)[0])


def converged_moments(
    model: ContinuousModel, player: int, exploration: tuple[float, ...], degree: int
) -> list[Moments]:
    """Three versions, each on the smallest rule that reaches its accuracy within its budget."""
    probes = np.repeat(model.probes(6)[..., None], len(model.states), axis=-1)
    fewest, terms = degree + 1, 2 * degree + 1
    scales = np.ones((2 + len(model.states), 1))
    scales[1] = model.stakes[player]

    def on(side: int, budget: int) -> Moments:
        return Moments(model, player, exploration_rule(exploration, side, fewest, budget), terms)

    versions, sides = [], list(_SIDES)
    for error, budget in _ACCURACIES:
        moments = on(sides[0], budget)
        while len(sides) > 1 and sum(product_size(exploration, sides[1], fewest)) <= budget:
            finer = on(sides[1], budget)
            change = np.abs(finer.at(probes)[0] - moments.at(probes)[0]) / scales
            if change.max() < error * exploration[player]:
                break
            moments, sides = finer, sides[1:]
        versions.append(moments)
    return versions
