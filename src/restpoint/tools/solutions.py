"""Functions of a finite game alone, whoever learns in it.

A game is a `FiniteGame`, `ClassicGame` or `RandomGame`, or a game of Nashpy, QuantEcon or pygambit.
A policy has an entry per player: a list of chances or an action's name, for all states or for each.
"""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.numbers import as_array
from restpoint.core.settings import each, inside
from restpoint.evaluation.dense import DenseEvaluator
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import TabularGame
from restpoint.games.tabular.policies import whole_policy
from restpoint.solvers.tabular import continuous_time, decisions
from restpoint.solvers.tabular import minimax as shapley
from restpoint.solvers.tabular.field import Chooser, EquilibriumField
from restpoint.solvers.tabular.search import find_equilibria
from restpoint.study.kinds import checked_model
from restpoint.verbs.predict.points import describe_sets

_LONGEST = 1e9
_RECORDS = 65


def logit_equilibria(game: Any, temperature: float | list[float]) -> xr.Dataset:
    """All that a search finds, along the axis `point`. At temperature 0, the Nash equilibria.

    `temperature` is one number, or one per player. The attribute `search` says how the search went,
    and `search_complete` is 1 if the list is proved complete.
    """
    model = _finite(game)
    temperatures = each(
        "temperature", as_array("temperature", temperature).tolist(), len(model.players), "player"
    )
    if not all(isinstance(own, float) and own >= 0 for own in temperatures):
        raise InputError(
            "temperature", "should be a number from 0 up, or one per player.", temperature
        )
    field = EquilibriumField(model.centred, [Chooser(own) for own in temperatures])
    return describe_sets(DenseEvaluator(model), find_equilibria(field, model))


def minimax(game: Any) -> xr.Dataset:
    """Player 1's `value` by state, and both players' optimal `policy`, in a zero-sum game.

    The attribute `error` is the most that a value can be off.
    """
    return DenseEvaluator(_zero_sum(game)).minimax()["minimax"]


def auxiliary_games(game: Any, values: ArrayLike) -> dict[str, Array]:
    """Each state's game, [player][a1]...[aN], for continuation values [player][state]."""
    model = _finite(game)
    worth = as_array("values", np.asarray(values))
    if worth.shape != model.shape[:2]:
        fix = "Give {} rows, one per player, of {} values.".format(*model.shape)
        raise InputError("values", f"does not fit the game. {fix}", worth.tolist())
    tables = decisions.auxiliary_games(model, worth)
    return {
        name: np.array([table[model.cells(state)] for table in tables])
        for state, name in enumerate(model.states)
    }


def best_response_dynamics(game: Any, duration: float = 1e5, start: Any = None) -> xr.Dataset:
    """The continuous-time dynamics of Leslie, Perkins and Xu in a zero-sum stochastic game.

    Gives the `policy` and player 1's continuation `value` at log-spaced times, and the `minimax`
    values that they approach. Policies `start` uniform, unless one is given.
    """
    model = _zero_sum(game)
    if not 0 < duration <= _LONGEST:
        raise InputError("duration", f"should be above 0 and at most {_LONGEST:g}.", duration)
    evaluator, times = DenseEvaluator(model), np.geomspace(1, 1 + duration, _RECORDS)
    first = model.uniform if start is None else whole_policy("start", start, model)
    policies, worth = continuous_time.best_response_paths(model, first, times)
    return (
        evaluator.blank()
        .assign_coords(time=times)
        .assign(
            policy=(("time", *evaluator.axes), policies),
            value=(("time", "state"), worth),
            minimax=("state", shapley.minimax(model).values),
        )
    )


def _finite(game: Any) -> DenseGame:
    if not isinstance(model := checked_model(game), TabularGame):
        raise InputError("game", "is not a finite game. Use `predict` for a continuous one.")
    with inside("game"):
        return model.dense


def _zero_sum(game: Any) -> DenseGame:
    if not (model := _finite(game)).is_zero_sum:
        wanted = "two players with one discount factor, whose payoffs have a constant sum"
        raise InputError("game", f"is not zero-sum. That takes {wanted}.")
    return model
