"""What a stationary policy is worth (Possnig, section 4 and Definition 7).

A `policy` is [..., player, state], with a last axis of actions in a finite game.
"""

import numpy as np

from restpoint.core.arrays import Array
from restpoint.equilibrium.field import ResponseField
from restpoint.games.game import Model


def values(model: Model, policy: Array) -> Array:
    """[..., player, state]: W, the expected discounted sum of payoffs."""
    discounted = model.discount[:, None, None] * model.chain(policy)[..., None, :, :]
    payoffs = model.stage_payoffs(policy)[..., None]
    return np.linalg.solve(np.eye(len(model.states)) - discounted, payoffs)[..., 0]


def long_run_shares(chain: Array) -> Array:
    """[..., from, to]: the long-run share of time in each state, from each first state."""
    # Staying put half the time changes no share, and makes the powers of a cycle converge.
    power = (np.maximum(chain, 0) + np.eye(chain.shape[-1])) / 2
    for _ in range(60):
        power = power @ power
        power /= power.sum(axis=-1, keepdims=True)
        if (np.ptp(power, axis=-2) <= 1e-14 * power[..., 0, :]).all():
            break  # the first state is forgotten
    return power


def stationary_distribution(model: Model, policy: Array) -> Array:
    """[..., state]. Where the chain has several, that reached from a uniformly drawn state."""
    return long_run_shares(model.chain_in_play(policy)).mean(axis=-2)


def mean_payoffs(model: Model, policy: Array) -> Array:
    """[..., player]: the long-run payoff per period."""
    shares = stationary_distribution(model, policy)
    return np.einsum("...is,...s->...i", model.stage_payoffs(policy), shares)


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


def improvement(model: Model, worth: Array, best: Array) -> Array:
    """[batch]: the most by which `best` exceeds `worth`, in any entry, beyond rounding."""
    rounding = 1e-14 * (np.abs(worth) + model.stakes[:, None]) / (1 - model.discount.max())
    return np.where(best - worth > rounding, best - worth, 0.0).max(axis=(1, 2))


def action_values(field: ResponseField, policy: Array, player: int, actions: Array) -> Array:
    """[batch, state, action]: Q, the value of one action and then a best response. Takes F_B."""
    model = field.model
    onward = model.discount[player] * optimal_values(field, policy)[:, player]
    profiles = np.repeat(policy.transpose(2, 0, 1)[:, :, None], len(actions), axis=2)
    profiles[..., player] = actions
    outcomes = np.stack([model.outcome(player, s, at) for s, at in enumerate(profiles)], axis=1)
    return outcomes[..., 0] + np.einsum("bsat,bt->bsa", outcomes[..., 1:], onward)
