"""The market of a study, as evidence about real firms is read in it."""

from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.core.errors import InputError
from restpoint.core.settings import inside
from restpoint.evaluation.repeated import RepeatedEvaluator
from restpoint.games.tabular.building import build_market
from restpoint.games.tabular.grid import GridMarket
from restpoint.games.tabular.observations import View
from restpoint.games.tabular.repeated import RepeatedGame
from restpoint.study.study import Study
from restpoint.verbs.audit.findings import check_market


def market_of(study: Study, option: str) -> GridMarket:
    """Refuses a game in which each firm does not choose one price from a grid that all can see."""
    game = study.game
    if not (isinstance(game, GridMarket) and isinstance(game.model, RepeatedGame)):
        fix = "Give a market on a grid, such as logit-bertrand, with no noisy public price."
        raise InputError(option, f"needs a study whose firms choose prices that all can see. {fix}")
    if game.hides_actions:
        raise InputError(option, "needs firms that see each other's choices, not only a signal.")
    if any(menu.shape[1] > 1 for menu in game.model.menus):
        raise InputError(option, "needs a market in which each firm sells one product.")
    return game


def in_full_sight(game: GridMarket, memory: int) -> RepeatedEvaluator:
    """The market with all prices of so many periods in sight, whatever `observes` says."""
    prices = {"all", "own"} if game.moves == "alternating" else {"all"}
    view = View(frozenset(prices), memory, sees_context=True)
    with inside("game"):
        evaluator = RepeatedEvaluator(build_market(game, [view] * len(game.names)), audited=True)
    check_market(evaluator)
    return evaluator


class OnGridPoints(NamedTuple):
    """Prices as positions on one firm's grid."""

    nearest: Indexes
    distance: Array  # to that point
    is_beyond: Mask  # whether it is more than a step past an end of the grid


def on_grid_points(prices: Array, grid: Array) -> OnGridPoints:
    nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, prices)
    steps = np.diff(grid) if len(grid) > 1 else np.abs(grid) / 10
    is_beyond = (prices < grid[0] - steps[0]) | (prices > grid[-1] + steps[-1])
    return OnGridPoints(nearest, np.abs(prices - grid[nearest]), is_beyond)


def beyond_grid(field: str, prices: Array, grid: Array) -> InputError:
    low, high = np.quantile(prices, [0.05, 0.95])
    problem = (
        f"has most prices outside the study's grid: they run from about {low:.4g} to {high:.4g}, "
        f"and the grid from {grid[0]:.4g} to {grid[-1]:.4g}."
    )
    return InputError(
        field, f"{problem} Give the market in the same units, or set game.grid_range."
    )
