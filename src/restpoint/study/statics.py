"""The tables of a study that ask how its outcome would change: `[trace]` and `[remedies]`."""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from restpoint.core.errors import InputError
from restpoint.core.settings import IF_GIVEN, Number, OneOrEach, Settings, Whole
from restpoint.games.continuous.game import Interval

MOST_CELLS = 200  # along one side of a map

_WIDE = 100  # a range whose ends have this ratio is stepped through by ratios
_WHOLES = ("game", "learner", "learners", "game.parameters", "game.define", "game.rules")


class Axis(Settings):
    """A parameter and its range. Several keys take one value together."""

    parameter: OneOrEach[str] = Field(
        description='Give a dotted key, such as "game.parameters.noise", or a list of keys.'
    )
    range: Interval = Field(description="Give [lowest, highest].")

    @property
    def keys(self) -> list[str]:
        return self.parameter if isinstance(self.parameter, list) else [self.parameter]

    @property
    def is_logarithmic(self) -> bool:
        return self.range[1] >= _WIDE * self.range[0] > 0

    def value(self, share: float) -> float:
        """The parameter, this share of the way through its range."""
        low, high = self.range
        if share in (0, 1):
            return high if share else low
        value = low * (high / low) ** share if self.is_logarithmic else low + share * (high - low)
        return float(f"{value:.15g}")

    def share(self, value: float) -> float:
        low, high = self.range
        if self.is_logarithmic:
            return math.log(value / low) / math.log(high / low)
        return (value - low) / (high - low)


class Against(Axis):
    """A second parameter, for a map."""

    cells: Whole = Field(50, ge=2, le=MOST_CELLS, description="Give the cells along each side.")


class Trace(Axis):
    """A parameter and a range to follow rest points over."""

    against: Annotated[Against | None, IF_GIVEN] = None
    simulate_at: Annotated[list[Number] | None, IF_GIVEN, Field(max_length=100)] = None
    runs: Annotated[Whole | None, IF_GIVEN, Field(ge=1, le=10**6)] = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        low, high = self.range
        if any(not low <= value <= high for value in self.simulate_at or ()):
            fix = f"Keep to [{low:g}, {high:g}]."
            raise InputError("simulate_at", f"leaves the range. {fix}", self.simulate_at)
        if self.against and set(self.against.keys) & set(self.keys):
            problem = "is the traced parameter. Choose another."
            raise InputError("against.parameter", problem, self.against.parameter)
        return self


def _dotted(changes: Mapping[str, Any], parent: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted game.noise as a table `game`, which must not replace the game."""
    for name, value in changes.items():
        key = parent + name
        is_whole = key in _WHOLES or key.removeprefix("learners.").isdecimal()
        if is_whole and isinstance(value, Mapping):
            yield from _dotted(value, f"{key}.")
        else:
            yield key, value


Changes = Annotated[dict[str, Any], AfterValidator(lambda changes: dict(_dotted(changes)))]


class Target(Settings):
    """What a remedy should reach: at least this consumer surplus, or at most any of the others.

    In an auction the price too should be at least its target.
    """

    price: Annotated[Number | None, IF_GIVEN] = None
    consumer_surplus: Annotated[Number | None, IF_GIVEN] = None
    profit_gain: Annotated[Number | None, IF_GIVEN] = None
    earned_gain: Annotated[Number | None, IF_GIVEN] = None
    collusion: Annotated[Number | None, IF_GIVEN] = Field(None, ge=0, le=1)

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if len(self.given()) != 1:
            names = ", ".join(type(self).model_fields)
            raise InputError("", f"should set one of these: {names}.", self.given())
        return self


class Mildest(Settings):
    """A remedy's level, to be tried in even steps from its `mild` end to its `strict` end."""

    parameter: str = Field(description='Give a dotted key, such as "game.rules.cap".')
    mild: Number = Field(description="Give the level at which the remedy does least.")
    strict: Number = Field(description="Give the level at which the remedy does most.")
    target: Target = Field(description="Give, say, { profit_gain = 0.2 } or { price = 1.6 }.")
    levels: Whole = Field(7, ge=2, le=50)

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.mild == self.strict:
            raise InputError(
                "strict", "equals `mild`. Give the other end of the range.", self.strict
            )
        return self


class Remedies(Settings):
    """Variants of the market, each to be met by each learner."""

    monitoring: list[str] = Field([], max_length=20, description="Give rules by name.")
    changes: dict[str, Changes] = Field(
        {}, max_length=20, description='Give a line each, as in noisier = { "game.noise" = 0.6 }.'
    )
    learners: list[Any] = Field([], max_length=20)
    imposed: Annotated[Literal["from-start", "after-learning", "both"] | None, IF_GIVEN] = None
    simulate: Annotated[bool | None, IF_GIVEN] = None
    runs: Annotated[Whole | None, IF_GIVEN, Field(ge=2, le=10**6)] = None
    periods: Annotated[Whole | None, IF_GIVEN, Field(ge=1, le=10**15)] = None
    mildest: Annotated[Mildest | None, IF_GIVEN] = None
