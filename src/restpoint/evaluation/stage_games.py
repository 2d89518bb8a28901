"""Which states have the same payoffs, and so differ only in what is remembered.

A rival who plays harder because demand or costs have changed is not punishing. So the audit
compares a state only with those that have the same payoffs. Payoffs are compared by value, and
without a threshold, so that a slight change in them makes only a slight change in the audit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Indexes

_REACTION = 10  # a rival's reaction to other payoffs may cost a firm this multiple of the change
_SAME = 1e-5  # as a share of the stakes


@dataclass(frozen=True)
class StageGames:
    numbers: Indexes  # [state]: its stage game
    distances: Array  # [game, game]: the largest difference in a payoff, as a share of the stakes
    stakes: Array  # [player]

    @staticmethod
    def of(
        payoffs: Array, counts: Any, stakes: Array, ordered: Callable[[int], Array] | None = None
    ) -> StageGames:
        """Compares payoffs [state, ..., player], given each state's `counts` of actions.

        States with the same payoffs may list their actions in different orders. Then `ordered`
        gives a state's payoffs over the stakes in a standard order.
        """
        from scipy.spatial.distance import cdist

        tables = (payoffs / stakes).reshape(len(payoffs), -1)
        _, first, numbers = np.unique(
            np.hstack([counts, tables]), axis=0, return_index=True, return_inverse=True
        )
        distances = cdist(tables[first], tables[first], "chebyshev")
        if ordered and len(first) > 1:
            reordered = [ordered(state).ravel() for state in first]
            distances = np.minimum(distances, cdist(reordered, reordered, "chebyshev"))
        distances[cdist(counts[first], counts[first]) > 0] = np.inf  # the actions differ
        return StageGames(numbers.ravel(), distances, stakes)

    @property
    def differ(self) -> bool:
        return bool(self.distances.max() > _SAME)

    def relative(self, best_payoff: Array, player: int) -> Array:
        """[row]: `best_payoff` from that of the best state, less what other payoffs can explain."""
        if len(self.distances) == 1:
            return best_payoff
        by_run = best_payoff.reshape(-1, len(self.numbers))
        most = np.full((len(self.distances), len(by_run)), -np.inf)
        np.maximum.at(most, self.numbers, by_run.T)
        explained = _REACTION * self.stakes[player] * self.distances
        reference = (most.T[:, None] - explained).max(axis=2)
        return np.asarray(by_run - reference[:, self.numbers]).ravel()
