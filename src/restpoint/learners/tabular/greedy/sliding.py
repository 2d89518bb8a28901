"""The search for sliding rest points, at which each learner has one tie."""

import math
from dataclasses import replace

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.learners.tabular.greedy.points import (
    WIDEST_ODDS,
    Points,
    margins,
    resting_q,
    settle,
    shares_at,
    tie_gaps,
)
from restpoint.learners.tabular.greedy.strict import (
    Found,
    constant_regimes,
    every_regime,
    policy_count,
)
from restpoint.learners.tabular.greedy.trembling import TremblingGame

_MOST_SWITCHING = 4  # learners
_MOST_LISTED = 20_000  # pairs of regimes
_MOST_SAMPLED, _SAMPLED_ENTRIES = 300, 150_000  # candidates, and the entries of their tables
_SCANNED = np.array([-WIDEST_ODDS, -14, -9, -5.5, -3, -1.2, 0, 1.2, 3, 5.5, 9, 14, WIDEST_ODDS])
_MOST_KEPT = 16  # of the points that a sample finds


def sliding_points(game: TremblingGame, strict: Points) -> Found:
    """Those with the highest Q come first.

    If the candidates are too many, a sample is tried of those that adjoin the `strict` points.
    """
    if not 1 < len(game.learners) <= _MOST_SWITCHING:
        return Found(strict[:0], False, 0)
    candidates, complete = _candidates(game, strict.first)
    if not len(candidates):
        return Found(candidates, complete, 0)
    points, found = settle(game, _starts(game, candidates))
    points = points[found].distinct()
    # Near a fold, both starts can lead to one of two roots. The other lies just beside it.
    together = points[points.together]
    odds = np.log(together.shares[:, game.learners] / (1 - together.shares[:, game.learners]))
    beside = (replace(together, shares=shares_at(game, odds + aside)) for aside in (-1, 1))
    others, found = settle(game, Points.joined(beside))
    points = Points.joined([points, others[found]]).distinct()
    points = points[margins(game, points) > 0]
    # Where no learner's values depend on when its rivals switch, one point stands for its curve.
    q = np.round(resting_q(game, points)[:, 0] / game.model.stakes[:, None, None], 7) + 0.0
    uncoupled = replace(points, together=np.zeros(len(points), bool)).keys()
    positions = {(key, q[k].tobytes()): k for k, key in enumerate(uncoupled)}
    heights = q[..., 0].sum(axis=(1, 2))
    highest_first = sorted(positions.values(), key=lambda k: (-heights[k], k))
    return Found(
        points[highest_first[: None if complete else _MOST_KEPT]], complete, len(candidates)
    )


def lists_every_tie(game: TremblingGame) -> bool:
    """Whether the candidates are few enough to try them all."""
    ties = game.options[game.learners].sum(axis=1, dtype=float).prod()
    return bool(policy_count(game, game.learners) * ties <= _MOST_LISTED)


def _starts(game: TremblingGame, candidates: Points) -> Points:
    """Where Newton's method may find a root, judging by the gaps when all shares are equal."""

    def gaps_at(points: Points, odds: Array) -> Array:
        shares = shares_at(game, odds[:, None].repeat(len(game.learners), axis=1))
        return tie_gaps(game, points, np.broadcast_to(shares, (len(points), *shares.shape)))

    def starting(points: Points, odds: Array) -> Points:
        return replace(points, shares=shares_at(game, np.outer(odds, np.ones(len(game.learners)))))

    apart, together = candidates[~candidates.together], candidates[candidates.together]
    if len(game.learners) == 2:  # then each one's gap is monotone in the other's share alone
        apart = apart[(gaps_at(apart, _SCANNED[[0, -1]]).prod(axis=1) < 0).all(axis=1)]
    gaps = gaps_at(together, _SCANNED)
    crosses = gaps[:, 1:] * gaps[:, :-1] < 0  # [candidate, interval, learner]
    intervals = crosses.any(axis=2) & crosses.any(axis=1).all(axis=1)[:, None]
    intervals |= crosses.any(axis=2) & (gaps[:, 1:].sum(axis=2) * gaps[:, :-1].sum(axis=2) < 0)
    # Two roots that are about to merge may both lie between two of the scanned shares.
    sizes = np.abs(gaps).max(axis=2)
    before, here, after = sizes[:, :-2], sizes[:, 1:-1], sizes[:, 2:]
    dips = (here < np.minimum(before, after)) & (here < np.maximum(before, after) / 2)
    intervals[:, :-1] |= dips
    intervals[:, 1:] |= dips
    chosen, interval = np.nonzero(intervals)
    middles = (_SCANNED[1:] + _SCANNED[:-1]) / 2
    return Points.joined(
        [starting(together[chosen], middles[interval]), starting(apart, np.zeros(len(apart)))]
    )


def _candidates(game: TremblingGame, strict: Indexes) -> tuple[Points, bool]:
    """Pairs of regimes that differ in one state for each learner, and whether they are all."""
    learners = game.learners
    ties = [np.argwhere(game.allowed[i]) for i in learners]
    if complete := lists_every_tie(game):
        regimes = every_regime(game, learners)
        numbers = np.indices((len(regimes), *map(len, ties))).reshape(1 + len(ties), -1)
        first = regimes[numbers[0]]
        changes = [own[k].T for own, k in zip(ties, numbers[1:], strict=True)]
    else:
        first, change = _sampled_ties(game, strict)
        changes = [change] * len(learners)
    second = first.copy()
    for i, (state, action) in zip(learners, changes, strict=True):
        second[np.arange(len(second)), i, state] = action
    is_tied = (first != second) & (second < game.options) & game.is_visited
    points = Points(first, second, np.full(first.shape[:2], 0.5), np.ones(len(first), bool))
    points = points[is_tied.any(axis=2)[:, learners].all(axis=1)]
    apart = replace(points, together=~points.together)
    return Points.joined([points[points.is_in_one_state], apart]).distinct(), complete


def _sampled_ties(game: TremblingGame, strict: Indexes) -> tuple[Indexes, Indexes]:
    """Regimes, and for each a state and an action, at which every learner is to be tied."""
    _, states, actions = game.model.shape
    regimes = np.unique(np.concatenate([strict, constant_regimes(game)]), axis=0)
    sizes = len(regimes), states, actions
    most = min(_MOST_SAMPLED, _SAMPLED_ENTRIES // (2 ** len(game.learners) * states**2 * actions))
    drawn = np.random.default_rng(0).permutation(math.prod(sizes))[:most]
    regime, *change = np.unravel_index(drawn, sizes)
    return regimes[regime], np.array(change)
