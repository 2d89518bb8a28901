"""The states of a market on a grid: all that its rules and its firms need to know of the past.

From its highest digit to its lowest, a state holds the phase of the clock, the lasting shocks, the
last winner of the platform's place, and the public signals of the last periods. The latest shock
and the latest signal come last among their kind. A signal is the profile, unless the market hides
actions.

Where firms take turns, the mover's own last action is left out unless something needs it. The
rivals' actions are then in the order in which those will move.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Indexes, Mask
from restpoint.games.tabular.shocks import ShockProcess


class Clock(NamedTuple):
    """When firms may act. Prices may rise in the phases that are multiples of `rises_every`."""

    every: tuple[int, ...]  # [firm]: the periods between its moves
    alternates: bool  # if so, firm i moves in phase i; if not, all move in phase 0
    rises_every: int

    @property
    def round_length(self) -> int:
        return math.lcm(*self.every)

    @property
    def phases(self) -> int:
        return math.lcm(self.round_length, self.rises_every)

    def moves(self, phase: Indexes) -> Mask:
        """[firm, ...]: whether it moves in these phases."""
        firms = enumerate(self.every)
        return np.array([phase % every == firm * self.alternates for firm, every in firms])


@dataclass(frozen=True, eq=False)
class StateSpace:
    sizes: tuple[int, ...]  # [firm]: its number of actions
    clock: Clock
    shocks: ShockProcess
    winners: int  # the number of firms if the last winner matters, and otherwise 1
    signals: int
    depth: int  # the periods whose signals are held
    forgets_mover: bool

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """The lengths of the four digits."""
        histories = self.shocks.count**self.shocks.depth
        return self.clock.phases, histories, self.winners, self.signals**self.depth

    @property
    def count(self) -> int:
        codes = math.prod(self.shape)
        if not self.forgets_mover:
            return codes
        return sum(codes // (len(self.sizes) * size) for size in self.sizes)

    @property
    def winner_place(self) -> int:
        return self.shape[3]

    @property
    def shock_place(self) -> int:
        return self.winners * self.winner_place

    @cached_property
    def _numbering(self) -> tuple[Indexes, Indexes]:
        """Each state's code, which is the number that has its digits, and each code's state."""
        codes = np.arange(math.prod(self.shape))
        if not self.forgets_mover:
            return codes, codes
        firms, (key, profile) = len(self.sizes), np.divmod(codes, self.signals)
        mover = codes // math.prod(self.shape[1:]) % firms
        for later in range(1, firms):
            key = key * max(self.sizes) + self.profiles[profile, (mover + later) % firms]
        return np.unique(key, return_index=True, return_inverse=True)[1:]

    @property
    def numbers(self) -> Indexes:
        """[code]: its state."""
        return self._numbering[1]

    @cached_property
    def _digits(self) -> tuple[Indexes, ...]:
        return np.unravel_index(self._numbering[0], self.shape)

    @property
    def phase(self) -> Indexes:
        return self._digits[0]

    @property
    def winner(self) -> Indexes:
        return self._digits[2]

    def shock(self, age: int = 0) -> Indexes:
        """[state]: the joint value of the lasting shocks, so many periods ago."""
        return self._digits[1] // self.shocks.count**age % self.shocks.count

    def draws(self, age: int = 0) -> Sequence[Indexes]:
        """[chain][state]: the position of each lasting shock among its values."""
        return np.unravel_index(self.shock(age), self.shocks.sizes) if self.shocks.draws else ()

    def signal(self, age: int = 0) -> Indexes:
        """[state]: the signal of the last period, or of one that is `age` periods older."""
        return (
            self._digits[3]
            if self.depth == 1
            else self._digits[3] // self.signals**age % self.signals
        )

    def actions(self, age: int = 0) -> Indexes:
        """[firm, state]: the actions in that signal, if it is a profile."""
        return self.profiles.T[:, self.signal(age)]

    def action(self, firm: int, age: int = 0) -> Indexes:
        """[state]: one firm's row of `actions`."""
        return self.profiles[self.signal(age), firm]

    @cached_property
    def profiles(self) -> Indexes:
        """[profile, firm]: each firm's action."""
        return np.indices(self.sizes).reshape(len(self.sizes), -1).T

    @cached_property
    def moves(self) -> Mask:
        return self.clock.moves(self.phase)

    @cached_property
    def limits(self) -> tuple[Indexes, Indexes]:
        """[firm, state]: the lowest and the highest action that it may take."""
        top = np.broadcast_to(np.array(self.sizes)[:, None] - 1, self.moves.shape)
        if self.clock.phases == 1:
            return np.broadcast_to(0, top.shape), top
        last, may_rise = self.actions(), self.phase % self.clock.rises_every == 0
        return np.where(self.moves, 0, last), np.where(self.moves & may_rise, top, last)

    @property
    def place_count(self) -> int:
        return sum(self.sizes) if self.winners > 1 else 1

    @cached_property
    def places(self) -> Indexes:
        """[state]: the last winner and its last action, numbered firm by firm; or else 0."""
        if self.winners == 1:
            return np.zeros(self.count, dtype=np.intp)
        last = self.profiles[self.signal(), self.winner]
        return np.asarray(np.cumsum([0, *self.sizes])[self.winner] + last)

    @cached_property
    def carried(self) -> Indexes:
        """[state]: the code of the next state, with 0 for the new shock, winner and signal."""
        (phase, shocks, _, signals), shape = self._digits, self.shape
        older = shocks * self.shocks.count % shape[1], 0 * phase, signals * self.signals % shape[3]
        return np.asarray(np.ravel_multi_index(((phase + 1) % shape[0], *older), shape))
