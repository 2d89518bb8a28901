"""What every game with finitely many states and actions tells its learners, solvers and the engine.

A `profile` numbers a joint action, with the first player's action as its highest digit. A table is
[stage, profile, ...], and states with the same payoffs may share a stage. A policy has a row for
each observation, which is the state unless a market says otherwise.

`DenseGame` lists every transition. `RepeatedGame` follows a rule, and so indexes nothing by both
the state and the profile.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.engine.parts import Arena
from restpoint.engine.tabular import Rules, tabular_arena

if TYPE_CHECKING:
    from restpoint.games.tabular.dense import DenseGame

type Names = tuple[str, ...]

ROUNDING = 8 * np.finfo(float).eps  # what arithmetic may leave in a payoff, as a share of its size


class TabularGame(ABC):
    keeps_paths: ClassVar[bool]  # whether results give the policies at every snapshot

    gives_feedback: bool = False  # whether players are told what other actions would have earned
    why_unlisted: str = ""  # why it cannot be written out as a `DenseGame`, whatever its size
    players: Names
    states: Names  # of the observations
    actions: tuple[tuple[Names, ...], ...]  # [player][observation]
    discount: Array  # [player]
    sizes: tuple[int, ...]  # [player]: the most actions that it has in any state
    counts: Indexes  # [player, observation]: how many actions there are
    state_count: int
    stages: Indexes  # [state]: its row of a table
    alike_states: Indexes  # [state]: the first in which each profile has the same consequences
    rewards: Array  # a table of expected payoffs, with a last axis for the player
    levels: Array | None  # a table of each player's action as a number, such as a price
    measures: Mapping[str, Array]  # tables, such as that of consumer surplus
    best_rewards: Array | None  # a table of the most that each could earn against the others
    stage_games: list[Array]  # each stage's payoffs, [player, a1, ..., aN], without padding
    rules: Rules
    dense: DenseGame  # the game written out in full; an error if that is too large

    @abstractmethod
    def successors(self, states: Indexes, profiles: Indexes) -> tuple[Indexes, Array]:
        """[..., outcome]: the next states, and their chances. The arguments broadcast."""

    def on_grid(self, points: int) -> TabularGame:
        """The game that tabular learners play."""
        return self

    @property
    def in_full_view(self) -> TabularGame:
        """The same game, with a row of each player's policy for every state."""
        return self

    def arena(self) -> Arena:
        return tabular_arena(self.rules, self.sizes, self.shape, self.middle, self.keeps_paths)

    @cached_property
    def allowed(self) -> Mask:
        """[player, observation, action]: the actions that exist."""
        return np.arange(self.shape[-1]) < self.counts[..., None]

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The shape of all players' mixed policies."""
        return *self.counts.shape, int(self.counts.max())

    @property
    def width(self) -> Array:
        """[player]: the range of a mixed policy's entries."""
        return np.ones(len(self.players))

    @property
    def uniform(self) -> Array:
        return self.allowed / self.counts[..., None]

    @property
    def observed(self) -> Indexes:
        """[player, state]: the row of its policy that it uses, if it moves."""
        return np.broadcast_to(np.arange(self.state_count), self.moves.shape)

    @property
    def moves(self) -> Mask:
        """[player, state]: whether it chooses an action. If not, its last action stands."""
        return np.broadcast_to(True, (len(self.players), self.state_count))

    @cached_property
    def first_states(self) -> Indexes:
        """[player, observation]: the first state in which it moves with that observation."""
        first = np.zeros(self.shape[:2], dtype=np.intp)
        for own, observed, moves in zip(first, self.observed, self.moves, strict=True):
            states = np.flatnonzero(moves)
            rows, places = np.unique(observed[states], return_index=True)
            own[rows] = states[places]
        return first

    def taken(self, player: int, states: Indexes, actions: Indexes) -> Indexes:
        """The actions that count in the profile, if the player chooses these in these states."""
        return np.minimum(actions, self.sizes[player] - 1)

    @property
    def objectives(self) -> Array:
        """The table of what learners are paid. `stage_games` holds the same numbers."""
        return self.rewards

    @property
    def payoff_noise(self) -> Array:
        """[player]: the largest standard deviation of a payoff about its expectation."""
        return np.zeros(len(self.players))

    def by_observation(self, player: int, by_stage: Array) -> Array:
        """[observation, ...]: the mean over the stages that fit each; or one row for all."""
        return by_stage

    @property
    def state_parts(self) -> Mapping[str, Array]:
        """[state]: numbers by which a state can be matched with that of a changed game."""
        return {"state": np.arange(self.state_count, dtype=float)}

    @property
    def cost_shocks(self) -> Array | None:
        """[state, player]: what a lasting shock adds to unit costs; None if there is none."""
        return None

    def action_values(self, player: int) -> Array:
        """[action]: numbers by which an action can be matched with that of a changed game."""
        return np.arange(self.sizes[player], dtype=float)

    def seen_prices(self, player: int) -> Mapping[int | str, Array] | None:
        """[observation]: each firm's latest price that it sees, and any "lowest" or "mean".

        It is None unless the game is a market on a grid.
        """
        return None

    def shock_rows(self, player: int) -> Indexes | None:
        """[state]: what the shocks that it sees add to its observation; None if it sees none."""
        return None

    @cached_property
    def strides(self) -> Indexes:
        """[player]: the value of its digit in a profile."""
        return np.cumprod([1, *self.sizes[:0:-1]])[::-1]

    @property
    def periods_per_move(self) -> Indexes:
        """[player]: the periods from one of its moves to its next."""
        return np.ones(len(self.players), dtype=np.intp)

    @property
    def discount_per_move(self) -> Array:
        """[player]: the discount from one of its moves to its next."""
        pairs = zip(self.discount, self.periods_per_move, strict=True)
        return np.array([np.prod([discount] * periods) for discount, periods in pairs])

    @property
    def hides_state(self) -> bool:
        """Whether a player who moves knows less than the state."""
        return False

    @property
    def mean_ending(self) -> float:
        """The chance that the game ends in a period, on average over the states and profiles."""
        return 0.0

    @property
    def lasts_by_chance(self) -> bool:
        """Whether the game can end and that matters, so that the level of payoffs does too."""
        return bool(self.discount.any() and self.mean_ending)

    @cached_property
    def _extremes(self) -> tuple[Array, Array]:
        payoffs = np.hstack([stage.reshape(len(stage), -1) for stage in self.stage_games])
        return payoffs.min(axis=1), payoffs.max(axis=1)

    @cached_property
    def middle(self) -> Array:
        """[player]: halfway between the lowest expected payoff and the highest."""
        return self._extremes[0] / 2 + self._extremes[1] / 2

    @cached_property
    def payoff_range(self) -> Array:
        """[player]: the highest expected payoff less the lowest."""
        return self._extremes[1] - self._extremes[0]

    @cached_property
    def immediate_stakes(self) -> Array:
        """[player]: the most by which its own action changes a payoff now, beyond rounding."""
        stakes = np.zeros(len(self.players))
        for i in range(len(stakes)):
            stakes[i] = max(np.ptp(stage[i], axis=i).max() for stage in self.stage_games)
        return stakes * (stakes > ROUNDING * (np.abs(self.middle) + self.payoff_range / 2))

    @cached_property
    def stakes(self) -> Array:
        """[player]: the most by which its own action changes a payoff, now or in the next period.

        This is the scale against which two actions' values count as close.
        """
        spread = self.payoff_range + (2 * np.abs(self.middle) if self.lasts_by_chance else 0)
        stakes = np.maximum(self.immediate_stakes, self.discount * spread)
        # Even a player whose action changes nothing needs a scale in its own units.
        return np.select([stakes > 0, spread > 0], [stakes, spread], 1.0)

    def draw(self, random: np.random.Generator, count: int, concentration: float = 1.0) -> Array:
        """Policies from a Dirichlet law: uniform at 1, and near the faces when well below it."""
        weights = (random.gamma(concentration, size=(count, *self.shape)) + 1e-30) * self.allowed
        return weights / weights.sum(axis=-1, keepdims=True)
