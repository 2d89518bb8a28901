"""What a stationary policy is worth (Possnig, section 4 and Definition 7).

A `policy` is [..., player, state], with a last axis of actions in a finite game.
"""

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.games.game import Model
from restpoint.solvers.chains import long_run_matrix


def values(model: Model, policy: Array) -> Array:
    """[..., player, state]: W, the expected discounted sum of payoffs."""
    discounted = model.discount[:, None, None] * model.chain(policy)[..., None, :, :]
    payoffs = model.stage_payoffs(policy)[..., None]
    return np.linalg.solve(np.eye(len(model.states)) - discounted, payoffs)[..., 0]


def stationary_distribution(model: Model, policy: Array, starts: Indexes | None = None) -> Array:
    """[..., state]: the long-run shares of time, from the state in which each policy `starts`.

    With no start, or one of -1, the first state is drawn uniformly.
    """
    shares = long_run_matrix(model.chain_in_play(policy))
    if starts is None:
        return shares.mean(axis=-2)
    return np.where(
        starts[:, None] < 0, shares.mean(axis=1), shares[np.arange(len(starts)), starts]
    )


def mean_payoffs(model: Model, policy: Array) -> Array:
    """[..., player]: the long-run payoff per period."""
    shares = stationary_distribution(model, policy)
    return np.einsum("...is,...s->...i", model.stage_payoffs(policy), shares)


def improvement(model: Model, worth: Array, best: Array) -> Array:
    """[batch]: the most by which `best` exceeds `worth`, in any entry, beyond rounding."""
    rounding = 1e-14 * (np.abs(worth) + model.stakes[:, None]) / (1 - model.discount.max())
    return np.where(best - worth > rounding, best - worth, 0.0).max(axis=(1, 2))
