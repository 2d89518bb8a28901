"""What epsilon-greedy Q-learners earn at a rest point, or on average along a path."""

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.evaluation.dense import DenseEvaluator
from restpoint.games.tabular.policies import as_chances
from restpoint.learners.tabular.greedy.points import Points, time_in_regimes
from restpoint.learners.tabular.greedy.trembling import TremblingGame
from restpoint.solvers.chains import long_run_matrix

_MOST_REGIMES = 200  # of one path's; the rarest are left out


def regime_outcomes(
    evaluator: DenseEvaluator, game: TremblingGame, regimes: Indexes
) -> dict[str, Array]:
    """Long-run means in each of these regimes, as a run that stopped in it would give them.

    Exploration counts in `earned_gain` and `stationary`. The other figures are those of the greedy
    policies, from a state that exploring play is in.
    """
    model, plays = evaluator.model, game.plays(regimes)
    greedy = np.where(game.speeds[:, None, None] > 0, as_chances(regimes, model.shape[-1]), plays)
    visits = long_run_matrix(game.chain_under(regimes)).mean(axis=-2)
    later = np.einsum("bs,bst->bt", visits, long_run_matrix(model.chain_in_play(greedy)))
    found = evaluator.means(greedy, later) | {"stationary": visits}
    if evaluator.benchmarks:
        earned = np.einsum("bis,bs->bi", model.stage_payoffs(plays), visits)
        found["earned_gain"] = evaluator.benchmarks.gain_of(earned)
    return found


def point_outcomes(
    evaluator: DenseEvaluator, game: TremblingGame, points: Points
) -> dict[str, Array]:
    """[point, ...]: the time averages of `regime_outcomes`."""
    regimes, weights = time_in_regimes(game, points)
    point, corner = np.nonzero(weights)
    found: dict[str, Array] = {}
    for name, each in regime_outcomes(evaluator, game, regimes[point, corner]).items():
        found[name] = np.zeros((len(points), *each.shape[1:]))
        np.add.at(found[name], point, (weights[point, corner] * each.T).T)
    return found


def path_outcomes(
    evaluator: DenseEvaluator, game: TremblingGame, regimes: Indexes
) -> dict[str, Array]:
    """The means of `regime_outcomes` over one path's regimes, which are at even times."""
    distinct, counts = np.unique(regimes, axis=0, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_REGIMES]
    found = regime_outcomes(evaluator, game, distinct[commonest])
    return {
        name: np.average(each, axis=0, weights=counts[commonest]) for name, each in found.items()
    }
