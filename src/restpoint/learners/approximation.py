"""A stochastic approximation with no game: blocks of variables, each on its own schedule.

    variable <- variable + step (drift + noise x a standard normal draw)

Drift and noise are formulas in all the variables. Bounds say where runs start and where rest points
are looked for; they do not hold the variables in.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array, Layout, Record
from restpoint.core.compiler import Step, inline
from restpoint.core.errors import InputError
from restpoint.core.settings import OneOrByName, Settings, by_name
from restpoint.dynamics.field import Equations
from restpoint.dynamics.stability import Timescales
from restpoint.engine.matchup import Matchup
from restpoint.engine.parts import Arena, Program
from restpoint.engine.random import normal, uniform
from restpoint.formulas.codegen import Expressions, differentiate, entry, evaluate, on_scalars
from restpoint.formulas.parsing import Formula, Scope, check_name
from restpoint.games.continuous.game import Interval
from restpoint.learners.limit import timescales
from restpoint.learners.schedule import SCHEDULE, Rate, Schedule, rate

MAX_VARIABLES = 64


class Block(Settings):
    """Variables that share a schedule. `noise` and `bounds` are for all of them, or by name."""

    drift: dict[str, Formula] = Field(
        min_length=1, description='Give formulas by variable, as in {"x": "1 - x"}.'
    )
    bounds: OneOrByName[Interval] = Field(description="Give [lowest, highest].")
    noise: OneOrByName[Formula] = "0"
    step: Rate = Schedule(power=0.8, offset=100)


@dataclass(frozen=True, eq=False)
class FormulaField:
    names: list[str]
    drifts: Expressions
    noises: Expressions
    parameters: Array
    steps: list[Schedule]
    lower: Array
    upper: Array

    @classmethod
    def read(
        cls, blocks: list[Block], parameters: dict[str, float], define: dict[str, str]
    ) -> FormulaField:
        symbols: dict[str, Any] = {}
        rows: list[tuple[Any, ...]] = []
        for number, block in enumerate(blocks, start=1):
            place, names = f"blocks.{number}", list(block.drift)
            if not block.step.at(1):
                raise InputError(f"{place}.step", "is 0. Make these variables parameters.")
            noises, bounds = (
                by_name(f"{place}.{key}", getattr(block, key), names, "variable")
                for key in ("noise", "bounds")
            )
            for name, noise, (_, ends) in zip(names, noises, bounds, strict=True):
                check_name(f"{place}.drift", name, symbols)
                symbols[name] = entry("a", len(rows))
                rows.append(
                    (name, (f"{place}.drift.{name}", block.drift[name]), noise, block.step, ends)
                )
        if len(rows) > MAX_VARIABLES:
            raise InputError("blocks", f"have {len(rows)} variables. Use at most {MAX_VARIABLES}.")
        for index, name in enumerate(parameters):
            check_name("parameters", name, symbols)
            symbols[name] = entry("p", index)
        scope = Scope(symbols, define)
        return cls(
            [row[0] for row in rows],
            tuple(scope.parse(*row[1]) for row in rows),
            tuple(scope.parse(*row[2]) for row in rows),
            np.array([*parameters.values()] or [0.0]),
            [row[3] for row in rows],
            *np.array([row[4] for row in rows]).T,
        )

    @cached_property
    def timescales(self) -> Timescales:
        return timescales(self.steps, [1] * len(self.steps))

    def drift(self, points: Array) -> Array:
        return evaluate(self.drifts, points, self.parameters)

    def equations(self, points: Array) -> Equations:
        slopes = [
            evaluate(differentiate(self.drifts, (k,)), points, self.parameters)
            for k in range(len(self.names))
        ]
        return Equations(self.drift(points), np.stack(slopes, axis=-1), np.zeros(len(points), bool))

    def matchup(self, start: Array | None) -> Matchup:
        """The approximation for the engine: one player, whose policy is the variables."""
        shape = (len(self.names),)
        layout: Layout = [(name, np.float64, shape) for name in ("lower", "upper")]
        layout += [("parameters", np.float64, self.parameters.shape), ("step", SCHEDULE, shape)]
        values = {
            "lower": self.lower if start is None else start,
            "upper": self.upper if start is None else start,
            "parameters": self.parameters,
            "step": {
                name: [getattr(step, name) for step in self.steps] for name in Schedule.model_fields
            },
        }
        program = Program(layout, values, _start, _abstain, _update(self.drifts + self.noises))
        return Matchup(Arena(1, np.int64, shape, [], {}, _nothing, _nothing), [program])


def _nothing(world: Record) -> None:
    pass


def _abstain(me: Record, state: int, period: int) -> int:
    return 0


def _start(me: Record) -> None:
    for k in range(len(me.policy)):
        me.policy[k] = me.lower[k] + uniform(me) * (me.upper[k] - me.lower[k])


@lru_cache(maxsize=64)
def _update(formulas: Expressions) -> Step:
    both, size = on_scalars((formulas,)), len(formulas) // 2

    @inline
    def update(
        me: Record, period: int, state: int, action: int, payoff: float, next_state: int
    ) -> None:
        found = both(0, me.policy, me.parameters, me.parameters)
        for k in range(size):
            shock = found[size + k] * normal(me) if found[size + k] != 0.0 else 0.0
            me.policy[k] += rate(me.step[k], period) * (found[k] + shock)
            me.diverged |= not math.isfinite(me.policy[k])

    return update
