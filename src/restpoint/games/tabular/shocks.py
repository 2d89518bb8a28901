"""`[game.shocks]`: demand and cost shocks that last, each of which is a Markov chain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import IF_GIVEN, Number, Settings, Whole, each

_MOST_VALUES = 50


class Shock(Settings):
    """A number that is added to demand or to costs. If `private`, each firm has its own."""

    values: list[Number] = Field(
        min_length=2, max_length=_MOST_VALUES, description="Give its values, such as [0, 0.2]."
    )
    persistence: Number | None = Field(
        None, ge=0, lt=1, description="Give the chance that it keeps its value, such as 0.9."
    )
    transitions: list[list[Annotated[Number, Field(ge=0)]]] | None = None
    private: bool = False
    seen: bool = True
    memory: Whole = Field(0, ge=0, le=4, description="Give the earlier values that firms recall.")

    @property
    def chain(self) -> Array:
        """[value, next value]: the chances of moving."""
        count = len(self.values)
        if self.transitions is None:
            stays = 1 / count if self.persistence is None else self.persistence
            return np.where(np.eye(count, dtype=bool), stays, (1 - stays) / (count - 1))
        if self.persistence is not None:
            raise InputError("transitions", "cannot be combined with `persistence`. Give only one.")
        rows = each("transitions", self.transitions, count, "value")
        chain = np.array(
            [each(f"transitions.{k}", row, count, "value") for k, row in enumerate(rows, 1)]
        )
        if np.abs(chain.sum(axis=1) - 1).max() > 1e-6:
            raise InputError("transitions", "should sum to 1 in each row.", self.transitions)
        if not np.linalg.matrix_power((chain > 0) | np.eye(count, dtype=bool), count).all():
            problem = "should let each value lead to every other in time."
            raise InputError("transitions", problem, self.transitions)
        return np.asarray(chain / chain.sum(axis=1, keepdims=True))

    @property
    def shares(self) -> Array:
        """[value]: the long-run share of the time."""
        count = len(self.values)
        return np.linalg.solve(np.eye(count) - self.chain.T + 1, np.ones(count))

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.memory and not self.seen:
            raise InputError("memory", "needs a shock that is seen. Remove it.", self.memory)
        _ = self.chain
        return self


class Shocks(Settings):
    """The two kinds of shock, which move independently."""

    demand: Annotated[Shock | None, IF_GIVEN] = None
    cost: Annotated[Shock | None, IF_GIVEN] = None


class Draw(NamedTuple):
    """One chain: a common shock, or one firm's private shock."""

    kind: str  # "demand" or "cost"
    shock: Shock
    firm: int | None


class Shift(NamedTuple):
    """What the lasting shocks add to a market."""

    common_demand: float
    own_demand: Array  # [firm]
    costs: Array  # [firm]


@dataclass(frozen=True, eq=False)
class ShockProcess:
    """All the chains together. A joint value has the first chain's as its highest digit."""

    draws: tuple[Draw, ...]
    firms: int

    @classmethod
    def of(cls, shocks: Shocks | None, firms: int) -> ShockProcess:
        given = [(kind, shock) for kind, shock in shocks or () if shock]
        draws = (
            Draw(kind, shock, firm)
            for kind, shock in given
            for firm in (range(firms) if shock.private else [None])
        )
        return cls(tuple(draws), firms)

    @property
    def sizes(self) -> list[int]:
        return [len(draw.shock.values) for draw in self.draws]

    @property
    def count(self) -> int:
        return math.prod(self.sizes)

    @property
    def depth(self) -> int:
        """The periods for which the state holds the shocks, with the present one."""
        return 1 + max((draw.shock.memory for draw in self.draws), default=0)

    @cached_property
    def chain(self) -> Array:
        chain: Array = np.ones((1, 1))
        for draw in self.draws:
            chain = np.kron(chain, draw.shock.chain)
        return chain

    def shifts(self) -> list[Shift]:
        """The shift at each joint value."""
        return [*map(self._shift, product(*(draw.shock.values for draw in self.draws)))]

    def benchmark_cases(self) -> list[tuple[float, Shift]]:
        """The chance and the shift of each case in which the benchmarks are found apart.

        Firms are taken to know every shock that any of them sees. They expect the mean of an unseen
        cost, and `unseen_demand` has what they do not know of common demand.
        """

        def cases(draw: Draw) -> list[tuple[float, float]]:
            shock = draw.shock
            if shock.seen or (draw.kind == "demand" and shock.private):
                return [*zip(shock.shares.tolist(), shock.values, strict=True)]
            return [(1.0, float(shock.shares @ shock.values) if draw.kind == "cost" else 0.0)]

        return [
            (math.prod(chance for chance, _ in case), self._shift([value for _, value in case]))
            for case in product(*map(cases, self.draws))
        ]

    @property
    def unseen_demand(self) -> tuple[Array, Array]:
        """The values of a common demand shock that no one sees, and their long-run chances."""
        for kind, shock, _ in self.draws:
            if kind == "demand" and not (shock.seen or shock.private):
                return np.array(shock.values), shock.shares
        return np.zeros(1), np.ones(1)

    def _shift(self, values: Sequence[float]) -> Shift:
        common, own = 0.0, {"demand": np.zeros(self.firms), "cost": np.zeros(self.firms)}
        for (kind, _, firm), value in zip(self.draws, values, strict=True):
            if kind == "demand" and firm is None:
                common = value
            else:
                own[kind][slice(None) if firm is None else firm] = value
        return Shift(common, own["demand"], own["cost"])
