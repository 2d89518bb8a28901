"""What a policy that a user gives is worth."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from restpoint.core.errors import InputError
from restpoint.core.settings import inside
from restpoint.evaluation.continuous import ContinuousEvaluator
from restpoint.evaluation.decision import DecisionProblem, values_by_state
from restpoint.evaluation.dense import DenseEvaluator
from restpoint.evaluation.evaluator import AXES, BY_STATE
from restpoint.evaluation.families import evaluator_of
from restpoint.evaluation.tabular_play import named_axes, tabular_play
from restpoint.games.continuous.checks import refuse_jump
from restpoint.games.game import Game
from restpoint.games.tabular.model import TabularGame
from restpoint.games.tabular.policies import as_chances, is_pure, whole_policy
from restpoint.learners.tabular.greedy.rows import Rows
from restpoint.solvers.chains import long_run_shares
from restpoint.solvers.continuous.values import action_values, best_responses
from restpoint.solvers.values import stationary_distribution
from restpoint.study.kinds import checked_model


def evaluate(game: Game, policy: ArrayLike, points: int = 201) -> xr.Dataset:
    """What a policy is worth: W, Q, the best response and exploitability.

    In a continuous game the policy is [player][state], and Q is given at `points` evenly spaced
    actions, which the variable `action` lists. In a finite game it is [player][state][action].
    """
    model = checked_model(game)
    if isinstance(model, TabularGame):
        return _in_tabular_game(model.in_full_view, _by_state(model, policy))
    with inside("game"):
        refuse_jump(model.jump)
    evaluator = ContinuousEvaluator(model)
    given = np.asarray(policy, dtype=float)
    if given.shape != model.shape or not evaluator.is_valid(given, np.array([-1])).all():
        fix = "Give {} rows, one per player, of {} actions within bounds.".format(*model.shape)
        raise InputError("policy", f"does not fit the game. {fix}", given.tolist())
    actions = np.linspace(model.lower, model.upper, points, axis=1)
    q = [action_values(evaluator.field, given[None], i, own)[0] for i, own in enumerate(actions)]
    return (
        evaluator.describe("policies", given[None])
        .squeeze("policies", drop=True)
        .assign(
            best_response=(BY_STATE, best_responses(evaluator.field, given[None])[0]),
            action=(("player", "grid"), actions),
            q=((*BY_STATE, "grid"), np.array(q)),
        )
    )


def _by_state(model: TabularGame, policy: Any) -> Any:
    """The policy with a row for each state, if it has one for each of fewer observations."""
    if model.hides_state:
        with suppress(InputError):
            return Rows(model).in_every_state(whole_policy("policy", policy, model))
    return policy


def _in_tabular_game(model: TabularGame, policy: Any) -> xr.Dataset:
    given = whole_policy("policy", policy, model)
    play = tabular_play(
        model, [(own.argmax(axis=-1) if is_pure(own) else own)[None] for own in given]
    )
    anywhere = np.full((1, model.state_count), 1 / model.state_count)
    if model.keeps_paths:  # it is written out, and may end
        play = replace(play, shares=stationary_distribution(model.dense, given))
    else:
        play = replace(play, shares=long_run_shares(play.chain, anywhere))
    problems = [DecisionProblem(play, player) for player in range(len(given))]
    by_row = {"mean_payoff": play.payoffs, "mean_action": play.levels, **play.measures}
    if model.levels is None:
        del by_row["mean_action"]
    found = values_by_state(play, problems) | {"stationary": play.shares[None]}
    found |= {name: play.mean(values) for name, values in by_row.items()}
    if benchmarks := evaluator_of(model).benchmarks:
        found["profit_gain"] = benchmarks.gain_of(found["mean_payoff"])
    q = np.array([own.q(own.best_response[1]) + own.value_level for own in problems])
    replies = as_chances(np.array([own.best_response[0] for own in problems]), model.shape[-1])
    by_action = {"policy": given, "best_response": replies, "q": np.where(model.allowed, q, np.nan)}
    return (
        named_axes(model)
        .assign({name: (AXES.get(name, ()), values[0]) for name, values in found.items()})
        .assign({name: (DenseEvaluator.axes, values) for name, values in by_action.items()})
    )
