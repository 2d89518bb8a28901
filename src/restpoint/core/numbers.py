"""Payoffs and chances as people write them: singly as text, or in nested lists."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import is_list

MAX_ENTRIES = 2**24
MAX_PAYOFF = 1e100  # so that no sum or square of payoffs overflows
_DEEPEST = 13  # levels of nested lists: one more than a finite game's most players
NUMBER_HELP = f"Write a number such as -2, 0.25, 1e3 or 1/3, below {MAX_PAYOFF:g} in size."

_DECIMAL = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_NUMBER = re.compile(rf"({_DECIMAL})(?:\s*/\s*({_DECIMAL}))?")


def parse_number(text: str) -> float | None:
    """A decimal or a fraction; None for anything else, and for a number out of range."""
    found = _NUMBER.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-"))
    if not found or not (divisor := float(found[2] or 1)):
        return None
    number = float(found[1]) / divisor
    return number if abs(number) < MAX_PAYOFF else None


def as_array(field: str, value: Any) -> Array:
    """Nested lists as an array of finite numbers. An error names the entry at fault."""
    if (size := math.prod(extent(value))) > MAX_ENTRIES:
        problem = f"is too large for memory: it has {size:,} numbers"
        raise InputError(field, f"{problem}, and the limit is {MAX_ENTRIES:,}.")
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iuf":
        return np.asarray(_gather(field, value, 0), dtype=float)
    numbers = value.astype(float)
    if not (valid := np.abs(numbers) < MAX_PAYOFF).all():
        place = np.argwhere(~valid)[0]
        raise InputError(entry_name(field, *place), NUMBER_HELP, str(numbers[tuple(place)]))
    return numbers


def extent(value: Any) -> tuple[int, ...]:
    """The shape of nested lists, judged by their first entries, without copying them."""
    shape: list[int] = []
    while is_list(value) and len(value) and len(shape) <= _DEEPEST:
        shape.append(len(value))
        value = value[0]
    return tuple(shape)


def as_lists(value: Any) -> Any:
    """The same, with every array in it as nested lists."""
    if isinstance(value, Mapping):
        return {key: as_lists(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_lists(part) for part in value]
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value


def entry_name(field: str, *place: int) -> str:
    return ".".join([field, *(str(index + 1) for index in place)])


def _gather(field: str, value: Any, depth: int) -> Array | float:
    if not is_list(value):
        plain = type(value) in (int, float) and abs(value) < MAX_PAYOFF
        number = float(value) if plain else parse_number(str(value))
        if number is None:
            raise InputError(field, f"is not a number. {NUMBER_HELP}", value)
        return number
    if not len(value) or depth > _DEEPEST:
        raise InputError(field, "is empty or nested too deeply. Give a number for every action.")
    parts = [
        as_array(f"{field}.{number}", part)
        if isinstance(part, np.ndarray)
        else _gather(f"{field}.{number}", part, depth + 1)
        for number, part in enumerate(value, start=1)
    ]
    shapes = [getattr(part, "shape", ()) for part in parts]
    for index, shape in enumerate(shapes):
        if shape != shapes[0]:
            sizes = f"{describe(shape)}, but {field}.1 is {describe(shapes[0])}"
            raise InputError(entry_name(field, index), f"is {sizes}. Make them alike.")
    return np.array(parts)


def describe(shape: tuple[int, ...]) -> str:
    if len(shape) > 1:
        return " x ".join(map(str, shape))
    return f"a list of {shape[0]}" if shape else "one number"
