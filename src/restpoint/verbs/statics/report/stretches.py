"""A trace read as stretches of its branches that have one verdict, and as ranges of a parameter."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import xarray as xr

from restpoint.results.wording import figure, listing

Range = tuple[float, float]

_VAGUE = ("non-hyperbolic", "not-applicable")
_BLUR = 3e-5  # as a share of the range; events are placed more closely than this


def plain_name(keys: str) -> str:
    """The name in a sentence of one dotted key, or of several that commas part."""
    keys = re.sub(r"^learner\.noise$", "the learners' noise", keys)
    own = (re.sub(r"^learners\.(\d+)\.(.*)", r"\2 of player \1", key) for key in keys.split(", "))
    return listing([re.sub(r"^(game\.parameters|game|learner)\.", "", key) for key in own])


class Stretch(NamedTuple):
    branch: int
    stability: str
    is_nash: bool
    rows: slice
    range: Range


@dataclass(frozen=True)
class Traced:
    data: xr.Dataset  # `branches`

    @property
    def name(self) -> str:
        return plain_name(self.data.attrs["parameter"])

    @property
    def whole(self) -> Range:
        low, high = self.data.attrs["range"]
        return float(low), float(high)

    @cached_property
    def stretches(self) -> list[Stretch]:
        branch, parameter = self.data["branch"].values, self.data["parameter"].values
        nash = self.data["static_nash"].values if "static_nash" in self.data else branch < 0
        verdicts, at_event = self.data["stability"].values, self.data["event"].values > 0
        steps: list[tuple[int, tuple[int, str, bool]]] = []
        for k in np.flatnonzero(branch[1:] == branch[:-1]).tolist():
            surer = min(k, k + 1, key=lambda row: (at_event[row], verdicts[row] in _VAGUE))
            kind = int(branch[k]), str(verdicts[surer]), bool(nash[k] and nash[k + 1])
            # So short a step lies at an event, where rounding gives the verdict.
            is_short = abs(parameter[k + 1] - parameter[k]) < self._blur(parameter[k]) / 10
            goes_on = steps and steps[-1][1][0] == branch[k]
            unsure = at_event[surer] or (is_short and verdicts[surer] in _VAGUE)
            steps.append((k, steps[-1][1] if goes_on and unsure else kind))
        found = []
        for kind, alike in groupby(steps, lambda step: step[1]):
            positions = [k for k, _ in alike]
            rows = slice(positions[0], positions[-1] + 2)
            low, high = parameter[rows].min(), parameter[rows].max()
            if high - low > self._blur(low) / 10:
                found.append(Stretch(kind[0], kind[1], kind[2], rows, (low, high)))
        return found

    def _blur(self, value: float) -> float:
        low, high = self.whole
        return _BLUR * (
            value * math.log(high / low) if self.data.attrs["logarithmic"] else high - low
        )

    def union(self, stretches: Iterable[Stretch]) -> list[Range]:
        merged: list[Range] = []
        for low, high in sorted(stretch.range for stretch in stretches):
            if merged and low <= merged[-1][1] + self._blur(low):
                merged[-1] = merged[-1][0], max(high, merged[-1][1])
            else:
                merged.append((low, high))
        return merged

    def outside(self, ranges: list[Range]) -> list[Range]:
        edges = [(-np.inf, self.whole[0]), *ranges, (self.whole[1], np.inf)]
        gaps = ((before[1], after[0]) for before, after in pairwise(edges))
        return [(low, high) for low, high in gaps if high - low > self._blur(low)]

    def number(self, value: float, digits: int = 4) -> str:
        """To so many digits, or more if the range is narrow, but no finer than it is known."""
        if not self.data.attrs["logarithmic"]:
            narrowness = max(map(abs, self.whole)) / (self.whole[1] - self.whole[0])
            digits += int(math.log10(max(narrowness, 1)))
        return figure(round(value, -math.floor(math.log10(self._blur(value)))), digits)

    def where(self, ranges: list[Range]) -> str:
        """Ranges of the parameter in words, such as "for noise below 0.475"."""

        def told(low: float, high: float) -> str:
            from_start = low < self.whole[0] + self._blur(low)
            to_end = high > self.whole[1] - self._blur(high)
            if from_start == to_end:
                return f"from {self.number(low)} to {self.number(high)}"
            return f"below {self.number(high)}" if from_start else f"above {self.number(low)}"

        if not self.outside(ranges):
            return f"for any {self.name} in the range"
        return f"for {self.name} {' or '.join(told(*span) for span in ranges)}"

    def named(self, stretch: Stretch) -> str:
        """The name of a Q-learner's policy along it, or nothing."""
        if "name" not in self.data:
            return ""
        name = next(filter(None, self.data["name"].values[stretch.rows].tolist()), "")
        return f"a sliding point {name}" if name.startswith("near") else name

    def gains(self, stretches: list[Stretch]) -> str:
        """The range of profit gains on them, or nothing."""
        if "profit_gain" not in self.data:
            return ""
        gains = np.concatenate(
            [self.data["profit_gain"].values[stretch.rows] for stretch in stretches]
        )
        known = gains[np.isfinite(gains)]
        ends = (known.min(), known.max()) if len(known) else ()
        return " to ".join(dict.fromkeys(f"{gain:z.0%}" for gain in ends))


def numbered(noun: str, plural: str, numbers: Iterable[int]) -> str:
    """Things named by their numbers, such as "branches 2 and 3"."""
    distinct = sorted(set(numbers))
    if len(distinct) > 6:
        return f"{len(distinct)} {plural}"
    return f"{noun if len(distinct) == 1 else plural} {listing(distinct)}"
