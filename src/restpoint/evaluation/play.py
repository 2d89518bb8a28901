"""Some runs' policies at play, in the one form that the audit and `evaluate` read.

A row is one state of one run, and each run's rows are together. A `level` is what impulse responses
show: an action's value, such as a price, or where actions have none, a payoff.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Mask
from restpoint.solvers.chains import Chain


class Options(NamedTuple):
    """One player's choices while the others keep to their policies. Arrays are [row, action]."""

    rewards: Array  # -inf for an action that does not exist
    moves: Chain  # [row x action, next row]
    policy: Array
    levels: Array
    rival_levels: Array  # their mean
    moving: Mask  # [row]
    listed: int  # so many of the first actions are the same in every row
    best_rewards: Array | None = None  # [row]: as in `TabularGame`, from the payoff level


@dataclass(frozen=True)
class Play:
    runs: int
    discount: Array  # [player]
    chain: Chain  # [row, next row]
    shares: Array  # [row]: of the run's time, in the long run
    payoffs: Array  # [row, player]
    levels: Array  # [row, player]
    options: Callable[[int], Options]
    payoff_level: Array | None  # [player]: a typical payoff; None if the level matters to choices
    measures: Mapping[str, Array] = field(default_factory=dict)  # [row]

    def mean(self, by_row: Array) -> Array:
        """[run, ...]: in the long run."""
        by_run = by_row.reshape(self.runs, -1, *by_row.shape[1:])
        return np.asarray(np.einsum("rs,rs...->r...", self.shares.reshape(self.runs, -1), by_run))

    @cached_property
    def returns(self) -> Array:
        """[row, 2]: the chance of being on the path 200 periods later, and of still playing."""
        chances = np.column_stack([self.shares > 0, np.ones(len(self.shares))])
        for _ in range(200):
            chances = self.chain @ chances
        return chances

    def sides(self, player: int) -> Array:
        """[row, 2]: a player's level, and its rivals' mean."""
        return np.column_stack([self.levels[:, player], rivals_mean(self.levels, player)])


def rivals_mean(by_player: Array, player: int, axis: int = -1) -> Array:
    return np.delete(by_player, player, axis=axis).mean(axis=axis)
