"""What a policy that a user gives is worth."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from restpoint.api.describe import BY_STATE, ContinuousAppraiser
from restpoint.api.finite import solutions
from restpoint.core.errors import InputError
from restpoint.equilibrium.values import action_values, best_responses
from restpoint.games.finite.model import FiniteModel
from restpoint.games.game import Game
from restpoint.study.study import checked_model


def evaluate(game: Game, policy: ArrayLike, points: int = 201) -> xr.Dataset:
    """What a policy is worth: W, Q, the best response and exploitability.

    In a continuous game the policy is [player][state], and Q is given at `points` evenly spaced
    actions, which the variable `action` lists. In a finite game it is [player][state][action].
    """
    model = checked_model(game)
    if isinstance(model, FiniteModel):
        return solutions.evaluate(model, policy)
    appraiser = ContinuousAppraiser(model)
    given = np.asarray(policy, dtype=float)
    lower, upper = model.lower[:, None], model.upper[:, None]
    if given.shape != model.shape or not ((lower <= given) & (given <= upper)).all():
        fix = "Give {} rows, one per player, of {} actions within bounds.".format(*model.shape)
        raise InputError("policy", f"does not fit the game. {fix}", given.tolist())
    actions = np.linspace(model.lower, model.upper, points, axis=1)
    q = [action_values(appraiser.field, given[None], i, own)[0] for i, own in enumerate(actions)]
    return (
        appraiser.describe("policies", given[None])
        .squeeze("policies", drop=True)
        .assign(
            best_response=(BY_STATE, best_responses(appraiser.field, given[None])[0]),
            action=(("player", "grid"), actions),
            q=((*BY_STATE, "grid"), np.array(q)),
        )
    )
