"""What a player of a continuous game could earn by a best response (Possnig, Definition 7)."""

import numpy as np

from restpoint.core.arrays import Array
from restpoint.solvers.continuous.field import ResponseField
from restpoint.solvers.values import improvement, values


def best_responses(field: ResponseField, policy: Array) -> Array:
    """[batch, player, state]: each player's response to the others."""
    flat = policy.reshape(len(policy), len(field.lower))
    return field.targets(flat).reshape(policy.shape) if len(policy) else policy


def optimal_values(field: ResponseField, policy: Array) -> Array:
    """[batch, player, state]: each player's value if it alone takes its response under F_B."""
    players = np.arange(len(field.aims))
    deviations = np.repeat(policy[:, None], len(players), axis=1)
    deviations[:, players, players] = best_responses(field, policy)
    return values(field.model, deviations)[:, players, players]


def exploitability(field: ResponseField, policy: Array) -> Array:
    """[batch]: the least epsilon for which each policy is an epsilon-equilibrium. Takes F_B."""
    return improvement(field.model, values(field.model, policy), optimal_values(field, policy))


def action_values(field: ResponseField, policy: Array, player: int, actions: Array) -> Array:
    """[batch, state, action]: Q, the value of one action and then a best response. Takes F_B."""
    model = field.model
    onward = model.discount[player] * optimal_values(field, policy)[:, player]
    profiles = np.repeat(policy.transpose(2, 0, 1)[:, :, None], len(actions), axis=2)
    profiles[..., player] = actions
    outcomes = np.stack([model.outcome(player, s, at) for s, at in enumerate(profiles)], axis=1)
    return outcomes[..., 0] + np.einsum("bsat,bt->bsa", outcomes[..., 1:], onward)
