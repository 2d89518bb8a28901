"""Logit choice, in a form whose equations stay well scaled at any temperature, 0 included.

A policy x is the logit response to payoffs q at temperature t exactly when it is the maximiser of

    (x + q / c) . y  -  |y|^2 / 2  +  (t / c) entropy(y)        over the simplex,

for any scale c. That maximiser moves no faster than its argument, whereas softmax(q / t) is all but
a step when t is small. At t = 0 it is the projection on the simplex, and x is a best response.
"""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from restpoint.core.arrays import Array, Mask
from restpoint.games.tabular.dense import expect
from restpoint.solvers.tabular.decisions import own_payoffs

TRACE = 1e-100  # a chance that only marks an action as in use

_COLDEST, _HOTTEST = 1e-150, 1e13
_TIE = 1e-10


def logit(q: Array, temperature: Array | float, allowed: Mask) -> Array:
    """softmax(q / temperature) over the allowed actions of the last axis."""
    highest = np.where(allowed, q.real, -np.inf).max(axis=-1, keepdims=True)
    weights = np.exp(np.where(allowed, q - highest, 0) / temperature) * allowed
    return weights / weights.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Choices:
    """How each player chooses in each state. Arrays are [player, state, action or 1]."""

    allowed: Mask
    stakes: Array  # the scale c
    softness: Array  # temperature / stakes
    given: Array  # chances of being played whatever the payoffs; the rest is chosen

    @property
    def share(self) -> Array:
        return np.maximum(1 - self.given.sum(axis=-1, keepdims=True), 0)

    def respond(
        self, games: list[Array], policy: Array, tilt: Array | float = 0.0
    ) -> tuple[Array, Array]:
        """The next policy, and the part of it that is chosen. `tilt` is added to q / c."""
        pull = policy * self._pull + own_payoffs(games, policy) / self.stakes + tilt
        chosen = _maximiser(np.where(self.allowed, pull, -np.inf), self._softness)
        return self.share * chosen + self.given, chosen

    def sensitivity(self, chosen: Array) -> Array:
        """[..., player, state, action, action]: the next policy's derivative by q / c."""
        free = chosen / (chosen + self._softness)
        shared = free[..., None] * (free / free.sum(axis=-1, keepdims=True))[..., None, :]
        return self.share[..., None] * (free[..., None] * np.eye(free.shape[-1]) - shared)

    def derivative(self, games: list[Array], policy: Array, sensitivity: Array) -> Array:
        """[..., state, player, action, player, action]: by the policies of the same state."""
        players, states, actions = policy.shape[-3:]
        blocks = np.zeros((*policy.shape[:-3], states, players, actions, players, actions))
        for i in range(players):
            blocks[..., i, :, i, :] = sensitivity[..., i, :, :, :] * self._pull[i, ..., None]
        for i, j in permutations(range(players), 2):
            cross = expect(games[i], policy, [i, j]) / self.stakes[i, ..., None]
            own, theirs = cross.shape[-2:]
            blocks[..., i, :, j, :theirs] = sensitivity[..., i, :, :, :own] @ cross
        return blocks

    @property
    def _pull(self) -> Array:
        return 1 / np.where(self.share > 1e-9, self.share, np.inf)

    @property
    def _softness(self) -> Array:
        return np.clip(self.softness, _COLDEST, _HOTTEST)


def _maximiser(pull: Array, softness: Array) -> Array:
    """Solves y + softness log y = pull - level, with the level at which y sums to 1."""
    from scipy.special import wrightomega

    ranked = -np.sort(-pull, axis=-1)
    pull, ranked = pull - ranked[..., :1], ranked - ranked[..., :1]
    counts = np.arange(1, pull.shape[-1] + 1)
    # With the k best actions at their mean pull, y sums to 1 at this level. As y is convex in the
    # pull, the true level is no lower, and from below Newton's method cannot overshoot.
    level = ((ranked.cumsum(axis=-1) - 1) / counts + softness * np.log(counts)).max(
        axis=-1, keepdims=True
    )
    if (softness <= _COLDEST).all():
        chosen = np.maximum(pull - level, 0)
    else:
        for _ in range(40):
            chosen = softness * wrightomega((pull - level) / softness - np.log(softness))
            excess = chosen.sum(axis=-1, keepdims=True) - 1
            if not (excess > 1e-14).any():
                break
            level = level + excess / (chosen / (chosen + softness)).sum(axis=-1, keepdims=True)
    # An action that ties at the edge of the support counts as in it, whichever way it rounded.
    tied = (softness <= _COLDEST) & (pull - level > -_TIE)
    return np.maximum(chosen / chosen.sum(axis=-1, keepdims=True), tied * TRACE)


def admissible(policy: Array, given: Array, allowed: Mask) -> Array:
    """A mixed action near `policy` that keeps every chance just above the `given` one."""
    free = (np.maximum(policy - given, 0) + 1e-13) * allowed
    return given + (1 - given.sum(axis=-1, keepdims=True)) * free / free.sum(axis=-1, keepdims=True)
