"""What exploration and biased critics do to the profit gain at a continuous game's rest points."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.newton import find_roots
from restpoint.evaluation.continuous import ContinuousEvaluator
from restpoint.games.continuous.model import ContinuousModel
from restpoint.learners.continuous.actor import ContinuousLearner
from restpoint.learners.continuous.exploration import exploration_rule
from restpoint.learners.continuous.system import limiting_field
from restpoint.solvers.chains import long_run_matrix
from restpoint.solvers.values import mean_payoffs

_NODES, _FEWEST_NODES, _BUDGET = 96, 4, 20_000  # of the rule for expectations over exploration


def earned_payoffs(model: ContinuousModel, policy: Array, chances: tuple[float, ...]) -> Array:
    """[player]: the long-run payoff per period, if each player explores with its chance."""
    rule = exploration_rule(chances, _NODES, _FEWEST_NODES, _BUDGET)
    drawn = (model.middle + rule.positions * model.width / 2)[..., None]
    played = np.where(rule.explores[..., None], drawn, policy)  # [node, player, state]
    chain = np.tensordot(rule.weights, model.chain(played), axes=1)
    payoffs = np.tensordot(rule.weights, model.stage_payoffs(played), axes=1)
    return np.asarray(payoffs @ long_run_matrix(chain).mean(axis=0))


def gain_in_narrower_bounds(
    evaluator: ContinuousEvaluator, learners: Sequence[ContinuousLearner], policy: Array
) -> float:
    """The profit gain of a rest point once each bound has moved halfway to the player's actions.

    Learners explore over their whole interval and fit their critics to it, so bounds that no
    policy touches can still move a rest point. NaN if the point is lost on the way.
    """
    model, point = evaluator.model, policy.reshape(1, -1)
    assert evaluator.benchmarks
    for share in (0.25, 0.5):
        narrower = replace(
            model,
            lower=model.lower + share * (policy.min(axis=1) - model.lower),
            upper=model.upper - share * (model.upper - policy.max(axis=1)),
        )
        point, converged = find_roots(limiting_field(narrower, learners).versions()[1], point)
    payoffs = mean_payoffs(model, point.reshape(policy.shape))
    return float(evaluator.benchmarks.gain_of(payoffs)) if converged[0] else np.nan
