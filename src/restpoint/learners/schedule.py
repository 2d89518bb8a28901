"""Schedules: a rate as a function of the period n = 1, 2, ...

    max(floor, scale (n + offset)^-power)    or    max(floor, scale exp(-decay n))

A bare number is a constant.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from restpoint.core.arrays import Record
from restpoint.core.compiler import inline
from restpoint.core.errors import InputError
from restpoint.core.records import record_type
from restpoint.core.settings import Number, Settings

_KNOT_SPACING = 2.0**-12  # the relative change between exact values; chords then err by 1e-8


class Schedule(Settings):
    """A step size, an exploration rate or a temperature that may fall over time."""

    scale: Number = Field(1.0, ge=0)
    power: Number = Field(0.0, ge=0, description="Give b >= 0 in scale (n + offset)^-b.")
    offset: Number = Field(0.0, ge=0)
    decay: Number = Field(0.0, ge=0, description="Give b >= 0 in scale exp(-b n).")
    floor: Number = Field(0.0, ge=0)

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if self.power and self.decay:
            raise InputError("decay", "cannot be combined with `power`. Give only one.", self.decay)
        return self

    def at(self, period: float) -> float:
        return max(self.floor, _unfloored(self, period))

    def reaches(self, level: float) -> float:
        """The period from which it is at or below a positive `level`; infinite if there is none."""
        if self.at(1) <= level or self.limit > level:
            return 1 if self.at(1) <= level else math.inf
        fall = math.log(self.scale / level)
        return (
            fall / self.decay if self.decay else math.exp(min(fall / self.power, 700)) - self.offset
        )

    def scaled(self, factor: float) -> Schedule:
        """This schedule with its scale times `factor`."""
        return Schedule(**self.given() | {"scale": without_rounding(self.scale * factor)})

    def stretched(self, factor: float) -> Schedule:
        """This schedule with the same first value, but falling `factor` times as slowly."""
        if not self.power:
            return Schedule(**self.given() | {"decay": self.decay / factor})
        offset = without_rounding((1 + self.offset) * factor - 1)
        return Schedule(**self.given() | {"offset": offset}).scaled(factor**self.power)

    @property
    def limit(self) -> float:
        return self.floor if self.power or self.decay else max(self.floor, self.scale)

    @property
    def order(self) -> tuple[float, float]:
        """How fast it vanishes: (decay, power). Schedules of one order share a timescale."""
        if self.limit:
            return 0.0, 0.0
        return (self.decay, self.power) if self.scale else (math.inf, math.inf)


def without_rounding(number: float) -> float:
    """The number to 12 digits, so that players with mirrored payoffs get equal defaults."""
    return float(f"{number:.12g}")


def _number_as_constant(value: Any) -> Any:
    if isinstance(value, Schedule | Mapping):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float | np.number):
        forms = "a number without quotes, { power = 0.8, offset = 100 } or { decay = 1e-5 }"
        raise InputError("", f"is not a schedule. Write {forms}.", value)
    if not 0 <= value < math.inf:
        raise InputError("", "is negative or not finite. Give a number from 0 up.", value)
    return {"scale": value}


def _at_most_one(schedule: Schedule) -> Schedule:
    if (first := schedule.at(1)) > 1:
        shown = schedule.model_dump(exclude_defaults=True) if schedule.order != (0, 0) else first
        raise InputError("", f"starts at {first:.4g}. Keep it at 1 or below.", shown)
    return schedule


Level = Annotated[Schedule, BeforeValidator(_number_as_constant)]  # such as a temperature
Rate = Annotated[Level, AfterValidator(_at_most_one)]

# The settings, then the chord in use: `value` at period `since`, and `slope` to `ahead` at `until`.
SCHEDULE = record_type(
    [(name, np.float64) for name in (*Schedule.model_fields, "value", "slope", "ahead")]
    + [("since", np.int64), ("until", np.int64)]
)


@inline
def rate(schedule: Record, period: int) -> float:
    """The schedule's value, for periods that never go back. Saves a `pow` in most of them."""
    if period >= schedule.until:
        _next_chord(schedule, period)
    return max(schedule.floor, schedule.value + schedule.slope * (period - schedule.since))


def _next_chord(schedule: Record, period: int) -> None:
    pace = (
        max(schedule.power, 1.0) / (period + schedule.offset) if schedule.power else schedule.decay
    )
    falls = schedule.power > 0 or schedule.decay > 0
    length = max(1, int(min(_KNOT_SPACING / pace, 1e9))) if falls else 10**9
    known = period == schedule.until and schedule.until - schedule.since > 1
    schedule.value = schedule.ahead if known else _unfloored(schedule, period)
    schedule.since, schedule.until = period, period + length
    if length > 1:
        schedule.ahead = _unfloored(schedule, period + length)
        schedule.slope = (schedule.ahead - schedule.value) / length


def _unfloored(schedule: Record, period: float) -> float:
    exponent = schedule.decay * period
    if schedule.power:
        exponent += schedule.power * math.log(period + schedule.offset)
    return schedule.scale * math.exp(-exponent)
