"""Rest points of the inclusion: the points at which a mix of the neighbouring fields is zero.

A `strict` point lies inside one regime. At a `sliding` point each learner is tied between two
actions in one state, and spends a share of its visits there on each. A learner then values an
action by what its rivals do *when it plays that action*. So if rivals switch at the same moments,
each finds that cooperating is met with cooperation (Banchio and Mantegazza, 2022).

How often tied learners are on their second actions at once is free, so sliding points form curves.
The points kept here are the curves' ends, where learners switch `together` as far as their shares
allow, and the points where they switch independently, which are mixed equilibria.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.dynamics.newton import solve_each
from restpoint.learners.tabular.greedy.trembling import TremblingGame, q_under
from restpoint.solvers.chains import long_run_matrix

WIDEST_ODDS = 20.0  # in logs; a share that is nearer to 0 or 1 is not solved for

_NEWTON_STEPS, _SHORTEST_STEP, _LONGEST_STEP, _NUDGE = 25, 1e-7, 1.5, 1e-6
_ROOT = 1e-12  # as a share of a player's range of values
_FLAT = 1e-7  # a slope, as a share of the stakes


@dataclass(frozen=True)
class Points:
    """Candidates for rest points. In a strict one the two regimes are the same."""

    first: Indexes  # [point, player, state]
    second: Indexes  # the same, with each learner's other tied action
    shares: Array  # [point, player]: of its visits to its tied state, on its second action
    together: Mask  # [point]

    @classmethod
    def strict(cls, regimes: Indexes) -> Points:
        return cls(regimes, regimes, np.zeros(regimes.shape[:2]), np.zeros(len(regimes), bool))

    @classmethod
    def joined(cls, parts: Iterable[Points]) -> Points:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, chosen: Any) -> Points:
        return Points(*(array[chosen] for array in vars(self).values()))

    @property
    def is_sliding(self) -> Mask:
        return (self.first != self.second).any(axis=(1, 2))

    @property
    def is_in_one_state(self) -> Mask:
        """[point]: whether two learners are tied in the same state."""
        return np.asarray((self.first != self.second).sum(axis=1).max(axis=1) > 1)

    def keys(self) -> list[bytes]:
        """What is equal for two entries just if they are one point, however it is written."""
        is_turned = (self.first > self.second).any(axis=2)
        shares = np.where(is_turned, 1 - self.shares, self.shares)
        turns = (is_turned != is_turned[:, :1]) + 1
        coupling = turns * (self.together & self.is_in_one_state)[:, None]
        parts = np.minimum(self.first, self.second), np.maximum(self.first, self.second)
        whole = [*parts, np.rint(1e6 * shares + 0.123), coupling]
        return [
            b"".join(part[k].astype(np.int32).tobytes() for part in whole) for k in range(len(self))
        ]

    def distinct(self) -> Points:
        positions = {key: k for k, key in reversed([*enumerate(self.keys())])}
        return self[sorted(positions.values())]


def corners(game: TremblingGame, points: Points) -> tuple[Mask, Indexes]:
    """Which players are on their second action [corner, player], and [point, corner]'s regime."""
    switching = game.learners if points.is_sliding.any() else []
    on_second = np.zeros((2 ** len(switching), len(game.speeds)), dtype=bool)
    on_second[:, switching] = [*product([False, True], repeat=len(switching))]
    return on_second, np.where(on_second[..., None], points.second[:, None], points.first[:, None])


def corner_weights(on_second: Mask, shares: Array, together: Mask) -> Array:
    """[..., corner]: the share of visits in each. `shares` are [..., player]."""
    shares = shares[..., None, :]
    overlap = np.where(on_second, shares, 1).min(axis=-1) - np.where(on_second, 0, shares).max(-1)
    independent = np.where(on_second, shares, 1 - shares).prod(axis=-1)
    return np.where(together[..., None], np.maximum(overlap, 0), independent)


def resting_q(game: TremblingGame, points: Points, shares: Array | None = None) -> Array:
    """[point, trial, player, state, action]: where Q rests, for `shares` [point, trial, player].

    By default there is one trial, with the points' own shares.
    """
    shares = points.shares[:, None] if shares is None else shares
    on_second, regimes = corners(game, points)
    weights = corner_weights(on_second, shares, points.together[:, None])
    q, states = np.zeros((*shares.shape[:2], *game.model.shape)), np.arange(game.model.state_count)
    for i in game.learners:
        payoffs, moves = game.decision(i, regimes)
        seen = weights[..., None, None] * (game.updates[i, states, regimes[:, None, :, i]] + 1e-100)
        seen /= seen.sum(axis=2, keepdims=True)
        payoffs = np.einsum("pkcsa,pcsa->pksa", seen, payoffs)
        moves = np.einsum("pkcsa,pcsat->pksat", seen, moves)
        q[:, :, i] = q_under(payoffs, moves, points.first[:, None, i])
    return q


def margins(game: TremblingGame, points: Points) -> Array:
    """[point]: positive if no action but the greedy ones is as good as they are."""
    actions = np.arange(game.model.shape[-1])
    excused = (points.first[..., None] == actions) | (points.second[..., None] == actions)
    return game.margins(resting_q(game, points)[:, 0], excused)


def settle(game: TremblingGame, points: Points) -> tuple[Points, Mask]:
    """Solves for the shares of sliding points, by Newton's method on their log odds.

    It starts from the shares that they have, and also says where it found a solution.
    """
    learners, found, active = game.learners, np.zeros(len(points), bool), np.arange(len(points))
    odds = np.log(points.shares[:, learners] / (1 - points.shares[:, learners]))
    # Moving all shares at once first keeps equal shares equal, where `together` has a kink.
    directions = np.tri(len(learners))[::-1]
    nudges = _NUDGE * np.vstack([np.zeros(len(learners)), directions])
    for _ in range(_NEWTON_STEPS):
        gaps = tie_gaps(game, points[active], shares_at(game, odds[active, None] + nudges))
        jacobian = (gaps[:, 1:] - gaps[:, :1]).swapaxes(1, 2) / _NUDGE
        steps = np.nan_to_num(solve_each(jacobian, -gaps[:, 0, :, None])[..., 0] @ directions)
        lengths = np.abs(steps).max(axis=1)
        is_regular = np.abs(np.linalg.det(jacobian)) > _FLAT ** len(learners)
        is_root = np.abs(gaps[:, 0]).max(axis=1) < _ROOT / (1 - game.model.discount.max())
        solved = is_regular & (is_root | (lengths < _SHORTEST_STEP))
        found[active[solved]] = True
        odds[active] += steps * (~solved / np.maximum(lengths / _LONGEST_STEP, 1))[:, None]
        active = active[is_regular & ~solved & (np.abs(odds[active]).max(axis=1) < WIDEST_ODDS)]
        if not len(active):
            break
    return replace(points, shares=shares_at(game, odds)), found


def shares_at(game: TremblingGame, odds: Array) -> Array:
    """[..., player], from the log odds [..., learner]."""
    shares = np.zeros((*odds.shape[:-1], len(game.speeds)))
    shares[..., game.learners] = 1 / (1 + np.exp(-odds))
    return shares


def tie_gaps(game: TremblingGame, points: Points, shares: Array) -> Array:
    """[point, trial, learner]: the lead of its second action on its first, over the stakes."""
    q = resting_q(game, points, shares)
    second, first = (
        np.take_along_axis(q, regime[:, None, ..., None], axis=-1)[..., 0]
        for regime in (points.second, points.first)
    )
    return ((second - first).sum(axis=-1) / game.model.stakes)[..., game.learners]


def time_in_regimes(game: TremblingGame, points: Points) -> tuple[Indexes, Array]:
    """The regimes [point, corner, player, state], and the share of time in each.

    A greedy action stands until its state is next visited, so shares of visits are weighted by the
    time that play takes to come back.
    """
    on_second, regimes = corners(game, points)
    weights = corner_weights(on_second, points.shares, points.together)
    if len(on_second) == 1 or game.model.state_count == 1:
        return regimes, weights
    chains = game.chain_under(regimes)
    chain = np.einsum("pc,pcst->pst", weights, chains)
    long_run = long_run_matrix(chain)
    fundamental = np.linalg.pinv(np.eye(chain.shape[-1]) - chain + long_run)
    returns = np.einsum("pss->ps", long_run + fundamental)[:, None] - np.einsum(
        "pcst,pts->pcs", chains, fundamental
    )
    tied = points.first != points.second
    shares = np.einsum("pc,pcs,pis,ci->pi", weights, returns, tied, on_second).clip(0, 1)
    return regimes, corner_weights(on_second, shares, points.together)
