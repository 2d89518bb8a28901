"""Which actions of the players of a finite game count as the same action."""

import numpy as np

from restpoint.core.arrays import Array
from restpoint.games.tabular.dense import DenseGame


def in_common_order(model: DenseGame, policy: Array) -> Array | None:
    """The policies with every player's actions in the first player's order; None if there is none.

    Actions are the same if they have the same name. Where the players' names differ, as with rows
    Up and Down against columns Left and Right, positions count, but only in a symmetric game.
    """
    ordered = np.zeros_like(policy)
    for player, by_state in enumerate(model.actions):
        for state, (names, wanted) in enumerate(zip(by_state, model.actions[0], strict=True)):
            if sorted(names) != sorted(wanted):
                return policy if _is_symmetric(model) else None
            positions = [names.index(name) for name in wanted]
            ordered[:, player, state, : len(names)] = policy[:, player, state, positions]
    return ordered


def _is_symmetric(model: DenseGame) -> bool:
    """Whether each player faces the first player's problem, in its own units of payoff."""
    if (model.counts != model.counts[0]).any() or np.ptp(model.discount):
        return False
    payoffs = [
        own / stakes for own, stakes in zip(model.centred.payoffs, model.stakes, strict=True)
    ]
    return all(
        np.allclose(own.swapaxes(1, 1 + player), payoffs[0], rtol=0, atol=1e-6)
        and np.allclose(model.transitions.swapaxes(2, 2 + player), model.transitions, rtol=0)
        for player, own in enumerate(payoffs)
    )
