"""A continuous game in numbers (Possnig, Definition 6).

Axes: a `policy` is [..., player, state]; an action profile is [..., player].
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from restpoint.core.arrays import Array
from restpoint.engine.continuous import continuous_arena
from restpoint.engine.parts import Arena
from restpoint.formulas.codegen import Expressions, differentiate, evaluate
from restpoint.formulas.functions import Expression, larger
from restpoint.formulas.parsing import Scope
from restpoint.games.tabular.assembly import check_size, grid_labels
from restpoint.games.tabular.dense import DenseGame, Gridded

MEASURES = ("price", "output", "consumer_surplus")  # definitions that results report


@dataclass(frozen=True, eq=False)
class ContinuousModel:
    players: tuple[str, ...]  # each is named after its action
    states: tuple[str, ...]
    lower: Array  # [player]
    upper: Array
    discount: Array
    parameters: Array  # never empty, because a field of a record cannot be
    payoffs: tuple[Expressions, ...]  # [state][player], in expectation
    payoff_noise: tuple[Expressions, ...]  # [state][player], standard deviations
    transitions: tuple[Expressions, ...]  # [state][next state]
    scope: Scope
    measures: Mapping[str, Expression]  # those of `MEASURES` that the game defines
    jump: tuple[str, str] | None = None  # the field and the text of a formula that has one

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of a policy."""
        return len(self.players), len(self.states)

    @property
    def width(self) -> Array:
        return self.upper - self.lower

    @property
    def middle(self) -> Array:
        return self.lower + self.width / 2

    @property
    def has_kinks(self) -> bool:
        """Whether a payoff or transition uses min, max or abs."""
        return any(e.has(larger) for row in self.payoffs + self.transitions for e in row)

    def on_grid(self, points: int) -> DenseGame:
        """The game that tabular learners play: so many evenly spaced actions, with the bounds."""
        players, states = self.shape
        check_size("", states, [points] * players)
        grids = np.linspace(self.lower, self.upper, points, axis=1)
        actions = np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1)

        def table(rows: tuple[Expressions, ...]) -> Array:
            return np.moveaxis(np.array([self.evaluate(row, actions) for row in rows]), -1, 0)

        transitions = np.maximum(table(self.transitions), 0)
        payoffs = table(self.payoffs)
        return DenseGame(
            players=self.players,
            states=self.states,
            actions=tuple((grid_labels(grid),) * states for grid in grids),
            payoffs=payoffs,
            transitions=transitions / transitions.sum(axis=0),
            discount=self.discount,
            gridded=Gridded(
                self,
                np.broadcast_to(np.moveaxis(actions, -1, 0)[:, None], payoffs.shape),
                {name: table(((formula,),) * states)[0] for name, formula in self.measures.items()},
                table(self.payoff_noise),
            ),
        )

    def arena(self) -> Arena:
        parts = zip(self.payoffs, self.payoff_noise, self.transitions, strict=True)
        stages = tuple(payoffs + noise + moves for payoffs, noise, moves in parts)
        return continuous_arena(stages, self.parameters, self.payoff_level)

    def evaluate(self, expressions: Expressions, actions: Array, by: tuple[int, ...] = ()) -> Array:
        """[..., expression]: values at these profiles, or derivatives by some players' actions."""
        return evaluate(differentiate(expressions, tuple(sorted(by))), actions, self.parameters)

    def outcome(self, player: int, state: int, actions: Array, by: tuple[int, ...] = ()) -> Array:
        """[..., 1 + next state]: a player's payoff, then the chance of each next state."""
        return self.evaluate((self.payoffs[state][player], *self.transitions[state]), actions, by)

    def in_every_state(self, actions: Array) -> Array:
        """The policies that play these profiles whatever the state."""
        return np.repeat(actions[..., None], len(self.states), axis=-1)

    def stage_payoffs(self, policy: Array) -> Array:
        """[..., player, state]: the expected payoff of one period."""
        return np.stack([self.evaluate(e, policy[..., s]) for s, e in enumerate(self.payoffs)], -1)

    def stage_measures(self, policy: Array) -> dict[str, Array]:
        """[..., state]: the price, output and consumer surplus, where the game defines them."""
        profiles = policy.swapaxes(-1, -2)
        return {
            name: self.evaluate((formula,), profiles)[..., 0]
            for name, formula in self.measures.items()
        }

    def chain(self, policy: Array) -> Array:
        """[..., state, next state]: the chances of moving under these policies."""
        rows = [self.evaluate(e, policy[..., s]) for s, e in enumerate(self.transitions)]
        return np.stack(rows, axis=-2)

    chain_in_play = chain  # the game never ends

    def probes(self, count: int) -> Array:
        """[count, player]: the same scattered profiles at every call, many on a face or corner."""
        return np.minimum(
            self.lower + _scattered(count, len(self.players)) * self.width, self.upper
        )

    def own_action_lines(self, player: int, lines: int, points: int) -> Array:
        """[line, point, player]: profiles in which only this player's action varies, evenly."""
        profiles = np.repeat(self.probes(lines)[:, None], points, axis=1)
        profiles[..., player] = np.linspace(self.lower[player], self.upper[player], points)
        return profiles

    @cached_property
    def payoff_level(self) -> Array:
        """[player]: a typical payoff."""
        return np.median(self.evaluate(self.payoffs[0], self.probes(16)), axis=0)

    @cached_property
    def stakes(self) -> Array:
        """[player]: how far a player's payoff typically ranges over its own actions and the states.

        This is the scale against which two actions' values count as close.
        """
        stakes = np.empty(len(self.players))
        for player in range(len(self.players)):
            lines = self.own_action_lines(player, 16, 17)
            payoffs = self.evaluate(tuple(row[player] for row in self.payoffs), lines)
            stakes[player] = np.median(np.ptp(payoffs, axis=(1, 2))) or np.ptp(payoffs) or 1.0
        return stakes


@cache
def _scattered(count: int, players: int) -> Array:
    unit = np.random.default_rng(0).random((count, players))
    unit[1::2] = np.clip(3 * unit[1::2] - 1, 0, 1)
    unit[:3] = [[0.0], [1.0], [0.5]]
    return unit
