"""The states and actions of a game and of a changed game, matched by what they stand for."""

from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.games.tabular.model import TabularGame


class Matching:
    def __init__(self, old: TabularGame, new: TabularGame) -> None:
        self.old, self.new = old, new
        names = sorted({*old.state_parts, *new.state_parts})

        def table(game: TabularGame) -> Array:
            """[state, part], with 0 for a part that the game lacks, and one more column of 0."""
            blank = np.zeros(game.state_count)
            return np.column_stack([*(game.state_parts.get(name, blank) for name in names), blank])

        self.old_parts, self.new_parts = table(old), table(new)
        widths = np.maximum(np.ptp(self.old_parts, axis=0), np.ptp(self.new_parts, axis=0))
        for parts in (self.old_parts, self.new_parts):
            parts /= np.where(widths, widths, 1)
        self.in_old = np.array([*(name in old.state_parts for name in names), True])
        self.in_new = np.array([*(name in new.state_parts for name in names), True])
        self._searches: dict[int, tuple[Indexes, Any]] = {}

    def new_state(self, last: int) -> int:
        gaps = (self.new_parts - self.old_parts[last])[:, self.in_old & self.in_new]
        return int(np.abs(gaps).sum(axis=1).argmin())

    def rows(self, player: int, was: int, last: int, state: int) -> Indexes:
        """[new observation]: the old one, for a run that went from the state `last` to `state`."""
        from scipy.spatial import KDTree

        if was not in self._searches:
            moving = np.flatnonzero(self.old.moves[was])
            self._searches[was] = moving, KDTree(self.old_parts[moving])
        old_states, tree = self._searches[was]
        states = np.flatnonzero(self.new.moves[player])
        states = states[
            np.abs(self.new_parts[states] - self.new_parts[state])
            .sum(axis=1)
            .argsort(kind="stable")
        ]
        observations, first = np.unique(self.new.observed[player, states], return_index=True)
        wanted = np.where(self.in_new, self.new_parts[states[first]], self.old_parts[last])
        rows = np.zeros(self.new.shape[1], dtype=np.intp)
        rows[observations] = self.old.observed[was, old_states[tree.query(wanted * self.in_old)[1]]]
        return rows

    def actions(self, player: int, was: int) -> Indexes:
        """[new action]: the nearest old one."""
        gaps = np.abs(self.new.action_values(player)[:, None] - self.old.action_values(was))
        return np.pad(gaps.argmin(axis=1), (0, self.new.shape[-1] - len(gaps)))
