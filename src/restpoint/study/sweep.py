"""The table `[sweep]`: the values of each setting, of which every combination is a cell."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from pydantic import Field

from restpoint.core.errors import InputError
from restpoint.core.numbers import as_lists
from restpoint.core.settings import Settings, Whole, inside, is_list
from restpoint.games.continuous.game import Interval

MOST_CELLS = 1_000_000


class Steps(Settings):
    range: Interval = Field(description="Give [lowest, highest].")
    count: Whole = Field(ge=2, le=MOST_CELLS, description="Give the number of values.")
    log: bool = False

    def values(self) -> list[float]:
        low, high = self.range
        if self.log and low <= 0:
            raise InputError("range", "should be above 0 with log = true.", self.range)
        spaced = (np.geomspace if self.log else np.linspace)(low, high, self.count)
        return [float(f"{value:.14g}") for value in spaced]


def sweep_values(table: Mapping[str, Any] | None) -> dict[str, list[Any]]:
    """The values of each swept setting, by dotted key."""
    if not table:
        example = '"game.discount" = [0.9, 0.95]'
        raise InputError("sweep", f"missing. Add a [sweep] table with lines such as {example}.")
    with inside("sweep"):
        found = dict(_values(table))
    if (cells := math.prod(map(len, found.values()))) > MOST_CELLS:
        raise InputError("sweep", f"has {cells:,} cells, and the limit is {MOST_CELLS:,}.")
    return found


def _values(table: Mapping[str, Any], parent: str = "") -> Iterator[tuple[str, list[Any]]]:
    """TOML reads a dotted key without quotes as tables within tables."""
    for name, given in table.items():
        key = parent + name
        if isinstance(given, Mapping) and given and not given.keys() & Steps.model_fields.keys():
            yield from _values(given, f"{key}.")
            continue
        if not key.startswith(("game", "learner")) and key not in (
            "simulation.periods",
            "simulation.seed",
        ):
            fix = "Give a key of the game or a learner, simulation.periods or simulation.seed."
            raise InputError(key, f"cannot be swept. {fix}")
        with inside(key):
            values = Steps(**given).values() if isinstance(given, Mapping) else as_lists(given)
        if not (is_list(values) and len(values)):
            raise InputError(
                key, "is no list. Write [1, 2], or { range = [1, 2], count = 5 }.", given
            )
        if len({*map(repr, values)}) < len(values):
            raise InputError(key, "repeats a value. Give each once.", given)
        yield key, [*values]
