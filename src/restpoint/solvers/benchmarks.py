"""A market's two static benchmarks, between which profit gain is measured.

Both are found state by state, within the action bounds, by players who ignore the future. Of
several equilibria, the benchmark is that with the highest total payoff. Where a continuous game has
no static Nash equilibrium in pure actions, one on a grid of its actions stands in. A game is no
market, and has no benchmarks, unless its joint optimum is higher than its static Nash equilibrium.
"""

import numpy as np

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.game import Model
from restpoint.games.tabular.dense import DenseGame, expect
from restpoint.solvers.continuous.stage_optima import TIE, stage_optimum, stage_policies
from restpoint.solvers.tabular.stage_nash import most_profitable, with_mixed_equilibria
from restpoint.solvers.values import mean_payoffs, stationary_distribution


def if_distinct(found: Benchmarks | None, stakes: Array) -> Benchmarks | None:
    is_market = found and np.diff(found.payoffs.sum(axis=1))[0] > TIE * stakes.sum()
    return found if is_market else None


def in_finite_game(model: DenseGame, may_mix: bool) -> Benchmarks | None:
    """The actions of a finite game need not be prices or outputs.

    So it takes a mixed equilibrium as its benchmark only with `may_mix`.
    """
    pure = most_profitable(model, model.pure_equilibria)
    joint = most_profitable(model, model.playable)
    if np.isfinite(pure).all():
        return _of_policies(model, np.array([pure, joint]))
    totals = (stage.sum(axis=0) for stage in model.stage_games)
    if not may_mix or all(np.ptp(total) <= TIE * model.stakes.sum() for total in totals):
        return None
    if (nash := with_mixed_equilibria(model, pure)) is None:
        return None
    found = _of_policies(model, np.array([nash, joint]))
    return found._replace(substitute="the most profitable mixed equilibrium found")


def in_continuous_game(model: ContinuousModel, points: int) -> Benchmarks | None:
    """A grid that stands in has so many `points`."""
    policies = None if model.jump else stage_policies(model)
    return _on_grid(model, points) if policies is None else _of_actions(model, policies)


def _of_policies(model: Model, policies: Array) -> Benchmarks:
    return Benchmarks(np.zeros((2, 1)), mean_payoffs(model, policies), {}, policies=policies)


def _of_actions(model: ContinuousModel, policies: Array) -> Benchmarks:
    shares = stationary_distribution(model, policies)
    by_state = model.stage_measures(policies)
    return _of_policies(model, policies)._replace(
        actions=np.einsum("bis,bs->bi", policies, shares),
        measures={name: (measure * shares).sum(axis=1) for name, measure in by_state.items()},
    )


def _on_grid(model: ContinuousModel, points: int) -> Benchmarks | None:
    """The static Nash equilibrium is that of the grid. Its policy here is its mean action."""
    try:
        finite = model.on_grid(points)
        on_grid = in_finite_game(finite, may_mix=True)
    except InputError:  # the grid is too large to write out, or to search
        return None
    if not (on_grid and finite.gridded):
        return None
    nash, best = expect(finite.gridded.levels, on_grid.policies[:, None])
    joint = [stage_optimum(model, *stage) for stage in zip(model.payoffs, best.T, strict=True)]
    found = _of_actions(model, np.array([nash, np.transpose(joint)]))
    shares = stationary_distribution(finite, on_grid.policies[0])
    found.actions[0], found.payoffs[0] = nash @ shares, on_grid.payoffs[0]
    for name, table in finite.gridded.measures.items():
        found.measures[name][0] = expect(table, on_grid.policies[0]) @ shares
    equilibrium = on_grid.substitute or "the most profitable pure equilibrium"
    return found._replace(substitute=f"{equilibrium} on a grid of {points} actions")
