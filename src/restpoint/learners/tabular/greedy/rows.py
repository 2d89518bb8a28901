"""The rows of a policy: learners keep one for each observation, and the limit one for each state.

The two differ only where firms take turns.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from restpoint.core.arrays import Array, Mask
from restpoint.games.tabular.model import TabularGame


@dataclass(frozen=True, eq=False)
class Rows:
    played: TabularGame

    @cached_property
    def waits(self) -> Mask:
        """[player, state]: where a firm does not move."""
        return np.asarray(self.played.weights.T == 0)

    def in_every_state(self, arrays: Array) -> Array:
        """[..., player, state, action], from the same by observation.

        A firm that waits has the row 1, 0, ..., 0, which is the policy of its one action.
        """
        waiting = np.arange(arrays.shape[-1]) == 0
        return np.where(self.waits[..., None], waiting, arrays[..., self.played.observed, :])

    def by_observation(self, arrays: Array) -> Array:
        """[..., player, observation, action], from the same by state."""
        moving = np.nonzero(~self.waits)[1].reshape(len(self.waits), -1)
        return arrays[..., np.arange(len(moving))[:, None], moving, :]
