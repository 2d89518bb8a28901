"""The rows of a policy: learners keep one for each observation, and the limit one for each state.

The two differ only where firms take turns.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.games.tabular.model import TabularGame


@dataclass(frozen=True, eq=False)
class Rows:
    played: TabularGame

    @cached_property
    def waits(self) -> Mask:
        """[player, state]: where a firm does not move."""
        return ~self.played.moves

    def in_every_state(self, arrays: Array) -> Array:
        """[..., player, state, action], from the same by observation.

        A firm that waits has the row 1, 0, ..., 0, which is the policy of its one action.
        """
        waiting = np.arange(arrays.shape[-1]) == 0
        rows = arrays[..., self._players, self.played.observed, :]
        return np.where(self.waits[..., None], waiting, rows)

    def by_observation(self, arrays: Array) -> Array:
        """[..., player, observation, action], from the same by state."""
        return arrays[..., self._players, self.played.first_states, :]

    @property
    def _players(self) -> Indexes:
        return np.arange(len(self.waits))[:, None]
