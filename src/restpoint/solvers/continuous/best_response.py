"""The best response B_S of Possnig's section 4: planning with the true game."""

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np
import sympy

from restpoint.core.arrays import Array, Layout, Record
from restpoint.core.compiler import Step, compile_for_each
from restpoint.core.records import new_records
from restpoint.formulas.codegen import Expressions, differentiate, entry, on_scalars
from restpoint.games.continuous.model import ContinuousModel
from restpoint.solvers.continuous.planner import planner, planner_layout
from restpoint.solvers.continuous.response import Local, Response

FINEST_GRID = 8192
_COARSEST_GRID = 32
_INTERPOLATION_ERROR = 0.01


@dataclass(frozen=True)
class TrueModel:
    """A player's knowledge of the game, as the record and the step that plan with it."""

    model: ContinuousModel
    player: int

    @cached_property
    def blank(self) -> Record:
        return new_records(1, self.layout, self.values)

    @property
    def layout(self) -> Layout:
        return [
            *planner_layout(len(self.model.states)),
            ("player", np.int64),
            ("parameters", np.float64, self.model.parameters.shape),
            ("profiles", np.float64, self.model.shape[::-1]),  # [state, player]
        ]

    @property
    def values(self) -> dict[str, Any]:
        return {
            **planner_values(self.model, self.player, self.grid),
            "player": self.player,
            "parameters": self.model.parameters,
        }

    @property
    def step(self) -> Step:
        """`step(me)` sets `me.best` against `me.profiles`, and overwrites its own entries there."""
        return _planning_step(self.model.payoffs, self.model.transitions)

    @cached_property
    def grid(self) -> int:
        """The fewest cells on which straight lines follow every payoff and transition closely."""
        lines = self.model.own_action_lines(self.player, 6, FINEST_GRID // 2 + 1)
        formulas = chain((row[self.player] for row in self.model.payoffs), *self.model.transitions)
        values = np.moveaxis(self.model.evaluate(tuple(dict.fromkeys(formulas)), lines), -1, 0)
        low, high = (end(values, axis=(1, 2), keepdims=True) for end in (np.min, np.max))
        allowed = _INTERPOLATION_ERROR * (high - low) + 1e-12 * max(-low.min(), high.max())
        cells = FINEST_GRID // 2
        while cells > _COARSEST_GRID:
            halved = (values[..., :-2:2] + values[..., 2::2]) / 2
            if (np.abs(halved - values[..., 1::2]) > allowed).any():
                break
            cells, values = cells // 2, values[..., ::2]
        return cells


def planner_values(model: ContinuousModel, player: int, grid: int) -> dict[str, Any]:
    return {
        "lower": model.lower[player],
        "upper": model.upper[player],
        "discount": model.discount[player],
        "grid": grid,
        "least_gain": 1e-13,
        "best": model.middle[player],
    }


@lru_cache(maxsize=64)
def _planning_step(payoffs: tuple[Expressions, ...], transitions: tuple[Expressions, ...]) -> Step:
    players, states = len(payoffs[0]), len(payoffs)
    jets, outcomes = [], []
    for stage, row in zip(payoffs, transitions, strict=True):
        onward = sympy.Add(*(chance * entry("w", state) for state, chance in enumerate(row)))
        for player, payoff in enumerate(stage):
            q = (payoff + onward,)
            jets.append(q + differentiate(q, (player,)) + differentiate(q, (player, player)))
            outcomes.append((payoff, *row))
    jet, outcome = on_scalars(tuple(jets)), on_scalars(tuple(outcomes))

    def worth(me: Record, state: int, action: float) -> tuple[float, float, float]:
        me.profiles[state, me.player] = action
        return jet(state * players + me.player, me.profiles[state], me.parameters, me.onward)

    def forecast(me: Record, state: int, action: float) -> float:
        me.profiles[state, me.player] = action
        found = outcome(state * players + me.player, me.profiles[state], me.parameters, me.onward)
        for following in range(states):
            me.chances[following] = found[1 + following]
        return found[0]

    return planner(worth, forecast)


class BestResponder:
    """`refinement` multiplies the cells of the global search, up to `FINEST_GRID`."""

    def __init__(self, known: TrueModel, refinement: int) -> None:
        self._model, self._player = known.model, known.player
        self._blank = known.blank
        self._grids = sorted({known.grid, min(known.grid * refinement, FINEST_GRID)})
        self._kernel = compile_for_each(known.step, self._blank)

    def __call__(self, policy: Array, pivot: Array) -> Response:
        plans = self._blank.repeat(len(policy))
        plans["profiles"], plans["pivot"] = policy.swapaxes(1, 2), pivot
        for grid in self._grids:  # from the coarse grid's answer, the fine one needs few scans
            plans["grid"] = grid
            self._kernel(plans)
        return Response(plans, partial(self._local, policy))

    def _local(self, policy: Array, actions: Array) -> Local:
        model, me = self._model, self._player
        profiles = policy.copy()
        profiles[:, me] = actions

        jets = _jets(model.payoffs, model.transitions, me)
        found = np.stack(
            [model.evaluate(jet, profiles[..., s]) for s, jet in enumerate(jets)], axis=1
        )
        found = found.reshape(*actions.shape, -1, 1 + len(jets))
        by_policy, slope_by_policy = np.split(found[:, :, 3:], 2, axis=2)
        return Local(found[:, :, 0], found[:, :, 1], found[:, :, 2], by_policy, slope_by_policy)


@lru_cache(maxsize=256)
def _jets(
    payoffs: tuple[Expressions, ...], transitions: tuple[Expressions, ...], me: int
) -> list[Expressions]:
    """For each state, the parts of `Local` in turn. A player's own policy moves none of them."""
    players = range(len(payoffs[0]))
    orders: list[tuple[int, ...] | None] = [(), (me,), (me, me)]
    orders += [None if j == me else (j, *own) for own in ((), (me,)) for j in players]
    jets = []
    for stage, row in zip(payoffs, transitions, strict=True):
        outcome, nothing = (stage[me], *row), (sympy.S.Zero,) * (1 + len(row))
        parts = (
            nothing if by is None else differentiate(outcome, tuple(sorted(by))) for by in orders
        )
        jets.append(tuple(chain(*parts)))
    return jets
