"""What happens to a rest point within one step along its curve, and exactly where.

A turn of the parameter is a fold, or the tip of a pitchfork if the index does not change there.
Any other event changes how many eigenvalues lie right of zero. Counting them, unlike watching a
determinant's sign, also sees the repeated eigenvalues of symmetric games.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.continuation.family import Node
from restpoint.dynamics.stability import zero
from restpoint.dynamics.system import Piece

_PRECISION = 1e-8
_ASIDE = 3e-3  # from a turn, where eigenvalues that vanish at it can be read again
_CROSSING = 1e-3  # an eigenvalue that changes sides further from zero than this has jumped
_BEYOND = 1e-4
_MOST_IN_A_STEP = 12


class Kind(StrEnum):
    FOLD = "fold"
    BRANCH = "branch"
    HOPF = "hopf"
    BOUNDARY = "boundary"


class Cause(StrEnum):
    """What a branch meets at a boundary."""

    BOUND = "bound"
    TIE = "tie"  # the response stops being the global best, or starts
    SUPPORT = "support"
    KINK = "kink"


class Event(NamedTuple):
    kind: Kind
    node: Node
    cause: str = ""
    multiplicity: int = 1  # of the eigenvalue, or of the pair, that crosses
    frequency: float = np.nan  # at a Hopf point
    level: int = 0  # the timescale on which it happens
    ends: bool = False  # whether the curve stops here


class Lost(Exception):
    """A point inside a step could not be found, so the step was too long."""


@dataclass(frozen=True)
class Arc:
    """The curve between two near nodes, from time 0 to time 1."""

    first: Node
    last: Node

    @property
    def chord(self) -> Array:
        return self.last.place - self.first.place

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.chord))

    @property
    def turns(self) -> bool:
        return bool(self.first.tangent[-1] * self.last.tangent[-1] < 0)

    def guess(self, time: float) -> Array:
        """The point at this time, by Hermite's cubic."""
        leave, arrive = (self.length * end.tangent - self.chord for end in (self.first, self.last))
        bulge = time * (1 - time) * ((1 - time) * leave - time * arrive)
        return self.first.place + time * self.chord + bulge

    def at(self, time: float, share: float | None = None) -> Node:
        """With `share`, the node there, which must be near that time."""
        if share is None and time in (0, 1):
            return self.last if time else self.first
        guess, heading = self.guess(time), self.chord / self.length
        if share is not None:
            guess[-1] = share
        held = share is not None or (abs(heading[-1]) > 0.5 and not self.turns)
        if not (node := self.first.family.correct(guess, heading, 0.2 * self.length, held)):
            raise Lost
        return node


def events_within(arc: Arc) -> list[tuple[float, Event]]:
    """The events in order of time. Nothing is listed after one at which the curve ends."""
    if not arc.turns:
        return _crossings(arc, 0.0, 1.0)
    time, _, (_, node) = _bracket(arc, 0.0, 1.0, lambda end: float(end.tangent[-1]))
    aside = min(_ASIDE / arc.length, 0.5)
    is_fold = arc.at(time - aside).index != arc.at(time + aside).index
    turn = Event(Kind.FOLD if is_fold else Kind.BRANCH, node, ends=not is_fold)
    aside *= 0.03 if is_fold else 1
    after = _crossings(arc, time + aside, 1.0) if is_fold else []
    return [*_crossings(arc, 0.0, time - aside), (time, turn), *after]


def corner(node: Node) -> Event | None:
    """The boundary that stops a curve at this node; None if the field is smooth beyond it."""
    family, beyond = node.family, np.clip(node.place + _BEYOND * node.tangent, 0, 1)
    pieces = np.array([node.pieces, family.pieces(beyond)])
    changed = pieces[:, pieces[0] != pieces[1]]
    if changed.size:
        named = {Piece.TIED: Cause.TIE, Piece.UNPLAYED: Cause.SUPPORT}
        return Event(Kind.BOUNDARY, node, named.get(changed.max(), Cause.BOUND), ends=True)

    def derivative(place: Array) -> Array:
        residual, jacobian = family.equations(place)
        return np.column_stack([jacobian, family.slope(place, residual)])

    places = (np.clip(node.place - k * _BEYOND * node.tangent, 0, 1) for k in (3, 1, -1))
    before, across = np.abs(np.diff([*map(derivative, places)], axis=0)).max(axis=(1, 2))
    is_kink = across > 10 * before + 1e-3
    return Event(Kind.BOUNDARY, node, Cause.KINK, ends=True) if is_kink else None


def _crossings(arc: Arc, since: float, until: float) -> list[tuple[float, Event]]:
    if since >= until:
        return []
    first, last = arc.at(since), arc.at(until)
    # An eigenvalue that stays at zero would cross it with every rounding error.
    if _unstable(first, 1.0) == _unstable(last, 1.0):
        return []
    on_first, on_last = (_nearest_to_zero(end) < 1 for end in (first, last))
    margin = float(on_first and on_last)
    if _unstable(first, margin) == _unstable(last, margin):  # it crosses at one very end
        node = arc.at(time := since + 1e-9 if on_first else until - 1e-9)
        return [(time, _name(node, node))]
    found: list[tuple[float, Event]] = []
    while (counts := _unstable(first, margin)) != _unstable(last, margin):
        if len(found) == _MOST_IN_A_STEP:
            raise Lost

        def side(node: Node, counts: list[int] = counts) -> float:
            size = max(abs(_nearest_to_zero(node) - margin), 1e-9)
            return -size if _unstable(node, margin) == counts else size

        time, (_, before), (since, first) = _bracket(arc, since, until, side)
        found.append((time, _name(before, first)))
        if (since := since + 1e-6 / arc.length) >= until:
            break
        first = arc.at(since)
    return found


def _unstable(node: Node, margin: float) -> list[int]:
    """How many eigenvalues lie right of zero on each timescale; with none, the index."""
    counts = [
        int((spectrum.real > margin * zero(spectrum)).sum()) for spectrum in node.reading.by_level
    ]
    return counts or [node.index - 2]


def _nearest_to_zero(node: Node) -> float:
    """The number nearest to zero, in units of what counts as zero."""
    return min(
        (np.abs(spectrum.real).min() / zero(spectrum) for spectrum in node.reading.by_level),
        default=1e6,
    )


def _bracket(
    arc: Arc, since: float, until: float, sign: Callable[[Node], float]
) -> tuple[float, tuple[float, Node], tuple[float, Node]]:
    """When `sign` changes, and the nearest times and nodes before and after that."""
    from scipy.optimize import brentq

    seen: dict[float, tuple[float, Node]] = {}

    def measure(time: float) -> float:
        node = arc.at(time)
        seen[time] = sign(node) or 1e-300, node
        return seen[time][0]

    try:
        time = brentq(measure, since, until, xtol=_PRECISION / arc.length, disp=False)
    except ValueError:
        raise Lost from None
    before, after = (
        min((t for t in seen if (seen[t][0] * seen[end][0]) > 0), key=lambda t: abs(t - time))
        for end in (since, until)
    )
    return time, (before, seen[before][1]), (after, seen[after][1])


def _name(before: Node, after: Node) -> Event:
    """The event between two nodes that all but coincide."""
    if not (before.reading.by_level or after.reading.by_level):
        return Event(Kind.BRANCH, after)
    fastest = int(after.family.at(after.share).timescales.levels.max())
    for k, eigenvalues in enumerate(after.reading.by_level if before.reading.by_level else ()):
        level = fastest - k
        scale = min(float(np.abs(eigenvalues).max()), 1.0) or 1.0
        nearest = eigenvalues[np.abs(eigenvalues.real).argmin()]
        if abs(nearest.real) < max(_CROSSING * scale, 3 * zero(eigenvalues)):
            alike = int((np.abs(eigenvalues - nearest) < 1e-4 * scale + zero(eigenvalues)).sum())
            if abs(nearest.imag) > max(_CROSSING * scale, zero(eigenvalues)):
                frequency = abs(nearest.imag) * after.reading.speeds[k]
                return Event(Kind.HOPF, after, "", alike, frequency, level)
            return Event(Kind.BRANCH, after, "", alike, level=level)
    return Event(Kind.BOUNDARY, after, Cause.KINK)
