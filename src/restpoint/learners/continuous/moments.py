"""The population counterparts of the critics' sums: E[z^k] and E[outcome x z^k] in each state.

z is a player's own action, scaled to [-1, 1], and expectations are over everyone's exploration.
All players' moments come from one pass over the nodes.

Axes: b batch, s state, i the critic's player, j any player, k power of z, and o outcome: 1, the
payoff of i, then each next state.
"""

import math
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from restpoint.core.arrays import Array
from restpoint.games.continuous.model import ContinuousModel
from restpoint.learners.continuous.exploration import Rule, exploration_rule, product_size

_SIDES = (8, 12, 18, 27, 40, 60, 90, 135, 200, 300, 450)
_ACCURACIES = ((1e-5, 2000), (1e-7, 15_000), (1e-10, 150_000))  # (error, most nodes) by version
_UNLIMITED = 10**9  # a budget for rules that are known to fit
_BATCH_VALUES = 30_000  # in each array, so that they stay in the processor's cache


def powers(z: Array, count: int, derivative: int = 0) -> Array:
    """[..., k]: z^k for k below `count`, or a derivative of that."""
    found, power = np.zeros((*z.shape, count)), np.ones_like(z)
    for k in range(derivative, count):
        found[..., k], power = math.perm(k, derivative) * power, power * z
    return found


class _Nodes(NamedTuple):
    explored: Array  # [j, 1, node]: the action of a player who explores, else 0
    greedy: Array  # [j, 1, node]: 1 for a player who plays its policy, else 0
    weights: Array  # [node, i x (k + 1)]: times z^k where i explores; lastly, where it does not


class Moments:
    def __init__(self, model: ContinuousModel, rule: Rule, terms: int) -> None:
        self.model, self.rule, self.terms = model, rule, terms
        self.stretch = 2 / model.width  # [i]: dz / d(action)
        # Payoffs are measured from here, so that adding a constant to them costs no digits.
        self._level = model.evaluate(model.payoffs[0], model.middle)
        self._chosen: dict[tuple[int, ...], _Nodes] = {}
        # The players ask in turn about the same policies.
        self._recent = lru_cache(maxsize=1 + len(model.players))(self._from_bytes)

    def scaled(self, player: int, actions: Array) -> Array:
        return (actions - self.model.lower[player]) * self.stretch[player] - 1

    def at(self, player: int, policy: Array) -> Array:
        """[b, s, o, k]: the player's moments under these policies."""
        return self._moments(player, policy, ())

    def derivative(self, player: int, policy: Array) -> Array:
        """[b, s, j, o, k]: in player j's policy for the same state."""
        players = range(len(self.model.players))
        slopes = np.stack([self._moments(player, policy, (j,)) for j in players], axis=2)
        moved = powers(self.scaled(player, policy[:, player]), self.terms, 1) * self.stretch[player]
        slopes[:, :, player] += self._sums(player, policy, ())[..., -1:] * moved[:, :, None]
        return slopes

    def _moments(self, player: int, policy: Array, by: tuple[int, ...]) -> Array:
        sums = self._sums(player, policy, by)
        own = powers(self.scaled(player, policy[:, player]), self.terms)
        return sums[..., :-1] + sums[..., -1:] * own[:, :, None]

    def _sums(self, player: int, policy: Array, by: tuple[int, ...]) -> Array:
        """[b, s, o, k + 1]: the player's sums over the nodes, from the cache if they are there."""
        return self._recent(policy.tobytes(), by)[:, :, player]

    def _from_bytes(self, policies: bytes, by: tuple[int, ...]) -> Array:
        policy = np.frombuffer(policies).reshape(-1, *self.model.shape)
        nodes = self._varying(by)
        size = max(1, _BATCH_VALUES // max(1, len(nodes.weights)))
        parts = [
            self._integrate(nodes, policy[b : b + size], by) for b in range(0, len(policy), size)
        ]
        return np.concatenate(parts) + (0.0 if by else self._constant)

    @cached_property
    def _constant(self) -> Array:
        """The part in which everyone explores, which no policy changes."""
        anywhere = np.zeros((1, *self.model.shape))
        return self._integrate(self._nodes(self.rule.explores.all(axis=1)), anywhere, ())

    def _varying(self, by: tuple[int, ...]) -> _Nodes:
        """The nodes that depend on any policy, or on that of the one player in `by`."""
        if by not in self._chosen:
            greedy = ~self.rule.explores
            self._chosen[by] = self._nodes(greedy[:, by[0]] if by else greedy.any(axis=1))
        return self._chosen[by]

    def _nodes(self, chosen: Any) -> _Nodes:
        positions, explores, weights = self.rule.select(chosen)
        actions = self.model.lower + (positions + 1) / self.stretch
        columns = np.dstack([explores[..., None] * powers(positions, self.terms), ~explores])
        columns = columns.reshape(len(weights), columns.shape[1] * columns.shape[2])
        explored, greedy = (
            np.ascontiguousarray(part.T[:, None], float) for part in (actions * explores, ~explores)
        )
        return _Nodes(explored, greedy, weights[:, None] * columns)

    def _integrate(self, nodes: _Nodes, policy: Array, by: tuple[int, ...]) -> Array:
        """[b, s, i, o, k + 1]: every player's weighted sums over these nodes."""
        model, (players, states) = self.model, self.model.shape
        sums = np.zeros((len(policy), states, players, 2 + states, self.terms + 1))
        for state in range(states):
            played = np.ascontiguousarray(policy[..., state].T)[..., None]
            actions = np.moveaxis(nodes.greedy * played + nodes.explored, 0, -1)
            outcome = model.evaluate(model.payoffs[state] + model.transitions[state], actions, by)
            if not by:
                outcome[..., :players] -= self._level
                sums[:, state, :, 0] = nodes.weights.sum(axis=0).reshape(players, -1)
            found = np.moveaxis(outcome, -1, 0) @ nodes.weights
            found = found.reshape(players + states, len(policy), players, -1)
            sums[:, state, :, 1] = np.einsum("ibik->bik", found[:players])
            sums[:, state, :, 2:] = np.moveaxis(found[players:], 0, 2)
        return sums


@lru_cache(maxsize=1)
def converged_moments(
    model: ContinuousModel, exploration: tuple[float, ...], degree: int
) -> list[Moments]:
    """The moments at three accuracies, each on the smallest rule that reaches it in budget."""
    probes = model.in_every_state(model.probes(6))
    fewest, terms = degree + 1, 2 * degree + 1

    explorers = np.flatnonzero(exploration).tolist()

    @cache
    def on(side: int, budget: int) -> Moments:
        return Moments(model, exploration_rule(exploration, side, fewest, budget), terms)

    @cache
    def probed(moments: Moments) -> Array:
        """The moments at the probes, in the units in which errors are compared."""
        found = np.array([moments.at(i, probes) / exploration[i] for i in explorers])
        found[:, :, :, 1] /= model.stakes[explorers, None, None, None]
        return found

    versions, sides = [], list(_SIDES)
    for allowed, budget in _ACCURACIES:
        fits = sum(product_size(exploration, sides[0], fewest)) <= budget
        moments = on(sides[0], _UNLIMITED if fits else budget)
        while len(sides) > 1 and sum(product_size(exploration, sides[1], fewest)) <= budget:
            finer = on(sides[1], _UNLIMITED)
            if np.abs(probed(finer) - probed(moments)).max() < allowed:
                break
            moments, sides = finer, sides[1:]
        versions.append(moments)
    return versions
