"""`game.observes`: what each firm of a market sees, and so the rows of its policy.

Beside prices, a firm sees the clock, the last winner of a platform's place, and the lasting shocks
that are `seen`: the common ones, and its own.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from restpoint.core.arrays import Array, Indexes
from restpoint.core.rounding import negligible
from restpoint.core.settings import IF_GIVEN, OneOrEach, Settings, Whole
from restpoint.games.tabular.states import StateSpace

_Seen = Literal["all", "own", "lowest", "mean", "nothing"]


class Sight(Settings):
    """`bands` and `delay` blur all that a firm sees but its own price."""

    prices: OneOrEach[_Seen] = "all"
    bands: Annotated[Whole | None, IF_GIVEN] = Field(
        None, ge=2, le=10_000, description="Give the number of ranges that it can tell apart."
    )
    delay: Whole = Field(0, ge=0, le=8, description="Give the periods by which prices come late.")
    memory: Annotated[Whole | None, IF_GIVEN] = Field(None, ge=0, le=8)


def _as_sight(value: Any) -> Any:
    return value if isinstance(value, Mapping | Sight) else {"prices": value}


AnySight = Annotated[Sight, BeforeValidator(_as_sight)]


class View(NamedTuple):
    """What one firm sees, once its learner has had its say. By default that is nothing at all."""

    prices: frozenset[str] = frozenset()
    memory: int = 0
    bands: int | None = None
    delay: int = 0
    sees_context: bool = False  # the clock, the last winner and the shocks

    @classmethod
    def of(cls, sight: Sight, memory: int) -> View:
        prices = frozenset(np.atleast_1d(sight.prices).tolist()) - {"nothing"}
        memory = memory if sight.memory is None else sight.memory
        return cls(prices, memory, sight.bands, sight.delay, True)

    @property
    def depth(self) -> int:
        """How many periods back its information reaches."""
        if not (self.prices and self.memory):
            return 0
        return self.memory + (self.delay if self.prices - {"own"} else 0)


class Part(NamedTuple):
    """One thing that a firm sees. Its arrays are by state."""

    name: str
    codes: Indexes
    prices: Array | None = None  # what it takes the price to be
    whose: int | str = ""  # a firm's number from 0, "lowest" or "mean"
    is_shock: bool = False


class Observations(NamedTuple):
    """The distinct things that one firm can see when it moves."""

    numbers: Indexes  # [state]: its observation; 0 where it does not move
    parts: list[Part]  # with arrays by observation
    shock_rows: Indexes | None  # [state], as in `TabularGame`

    @property
    def size(self) -> int:
        return int(self.numbers.max()) + 1


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """One firm's view of the states. `signal_values` is None if the signals are the profiles."""

    space: StateSpace
    firm: int
    view: View
    grids: Array  # [firm, action]
    noun: str
    signal_values: Array | None

    @property
    def is_public(self) -> bool:
        """Whether every firm with this view sees the same."""
        space, view = self.space, self.view
        is_sharp = "own" not in view.prices and not (view.bands or view.delay)
        return (
            is_sharp
            and space.clock.round_length == 1
            and all(own.firm is None for own in space.shocks.draws)
        )

    def observations(self) -> Observations:
        moves, parts = self.space.moves[self.firm], [*self._context(), *self._history()]
        key = shock_key = np.zeros(len(moves), dtype=np.int64)
        for part in parts:
            key = key * (part.codes.max() + 1) + part.codes
            shock_key = key if part.is_shock else shock_key
        _, first, inverse = np.unique(key[moves], return_index=True, return_inverse=True)
        numbers, states = np.zeros(len(moves), dtype=np.intp), np.flatnonzero(moves)[first]
        numbers[moves] = inverse
        rows = [
            part._replace(
                codes=part.codes[states],
                prices=None if part.prices is None else part.prices[states],
            )
            for part in parts
            if part.prices is not None or np.ptp(part.codes[states])
        ]
        shock_rows = shock_key * (len(first) // (shock_key.max() + 1)) if shock_key.any() else None
        return Observations(numbers, rows, shock_rows)

    def _context(self) -> Iterator[Part]:
        """The shocks come first, so that they are the highest digits of an observation."""
        space = self.space
        if not self.view.sees_context:
            return
        for age in reversed(range(space.shocks.depth)):
            for (kind, shock, firm), codes in zip(
                space.shocks.draws, space.draws(age), strict=True
            ):
                if shock.seen and age <= shock.memory and firm in (None, self.firm):
                    yield Part(f"{last(age - 1)}{kind}_shock", codes, is_shock=True)
        yield Part("phase", space.phase % space.clock.round_length)
        yield Part("since_rise", space.phase % space.clock.rises_every)
        yield Part("last_winner", space.winner)

    def _history(self) -> Iterator[Part]:
        """The oldest come first."""
        view = self.view
        for age in reversed(range(view.memory if view.prices else 0)):
            if self.signal_values is not None:
                name = last(age + view.delay) + ("price" if self.noun == "output" else "signal")
                codes = self.space.signal(age + view.delay)
                yield Part(name, self._blurred(codes, self.signal_values)[0])
                continue
            yield from self._firms(age)
            for name in sorted(view.prices & {"lowest", "mean"}):
                actions = self.space.actions(age + view.delay)
                prices = np.take_along_axis(self.grids, actions, axis=1)
                seen = prices.min(axis=0) if name == "lowest" else prices.mean(axis=0)
                values, codes = distinct(seen)
                label = f"{last(age + view.delay)}{name}_{self.noun}"
                yield Part(label, *self._blurred(codes, values), name)

    def _firms(self, age: int) -> Iterator[Part]:
        space, view, firms = self.space, self.view, len(self.grids)
        own = {self.firm: f"{last(age)}own_{self.noun}"}
        if "all" not in view.prices:
            names = own if "own" in view.prices else {}
        elif space.clock.alternates:
            is_bound = space.clock.rises_every > 1 or space.winners > 1  # by its own last action
            names = own if is_bound or "own" in view.prices else {}
            for later in range(1, firms):
                number = f"_{later}" if firms > 2 else ""
                names[(self.firm + later) % firms] = f"rival_{self.noun}{number}"
        else:
            ages = (age + (0 if firm == self.firm else view.delay) for firm in range(firms))
            names = {k: f"{last(ago)}{self.noun}_{k + 1}" for k, ago in enumerate(ages)}
        for firm, name in names.items():
            grid = self.grids[firm, : space.sizes[firm]]
            if firm == self.firm:
                codes = space.action(firm, age)
                yield Part(name, codes, grid[codes], firm)
            else:
                yield Part(name, *self._blurred(space.action(firm, age + view.delay), grid), firm)

    def _blurred(self, codes: Indexes, values: Array) -> tuple[Indexes, Array]:
        """The codes and the values that it sees. A band is an equal share of the values' range."""
        if not (bands := self.view.bands) or not np.ptp(values):
            return codes, values[codes]
        shares = (values - values.min()) / np.ptp(values)
        band = np.minimum((shares * bands + 1e-9).astype(np.intp), bands - 1)
        means = np.bincount(band, values)[band] / np.bincount(band)[band]
        return band[codes], means[codes]


def last(age: int) -> str:
    """The prefix for a thing of the last period, or of one that is `age` periods older."""
    return "" if age < 0 else f"last{age + 1 if age else ''}_"


def distinct(values: Array) -> tuple[Array, Indexes]:
    """The values in rising order, and each one's position. Rounding does not tell two apart."""
    ranked = np.sort(values.ravel())
    found = ranked[np.append(True, np.diff(ranked) > negligible(ranked, 1e-9))]
    return found, np.searchsorted(found, values, side="right") - 1
