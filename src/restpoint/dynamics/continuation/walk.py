"""Pseudo-arclength continuation of one rest point, in one direction (Keller, 1977).

A step goes along the tangent, and Newton's method returns to the curve at right angles to it.
Every curve also gets a node at each station that it passes, so that curves can be compared there.
"""

from collections.abc import Callable
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.continuation.events import Arc, Event, Lost, corner, events_within
from restpoint.dynamics.continuation.family import Node

_SHORTEST = 3e-7
_AIMED_MISS, _WORST_MISS = 0.07, 0.2  # of the prediction, as shares of the step
_STRAIGHT = 0.94  # the least cosine between neighbouring tangents
_MAX_TRIALS = 3000


class End(StrEnum):
    RANGE = "range"
    EVENT = "event"
    CLOSED = "closed"
    MERGES = "merges"  # with another curve, at no event that was seen
    STALLED = "stalled"


class Walk(NamedTuple):
    nodes: list[Node]
    events: list[Event]  # each at one of the nodes
    end: End


def walk(
    start: Node,
    stations: Array,
    is_known: Callable[[Node], bool],
    longest: float = 0.04,
    first_event_ends: bool = False,
) -> Walk:
    """Follows a curve along the tangent of `start`, until it ends or meets a known node.

    No step moves any coordinate by more than `longest`.
    """
    nodes, length, eager = [start], longest / 2, True
    events: list[Event] = []
    for _ in range(_MAX_TRIALS):
        here = nodes[-1]
        if here.share == (here.tangent[-1] > 0):
            return Walk(nodes, events, End.RANGE)
        if length < _SHORTEST:
            if stop := corner(here):
                return Walk(nodes, [*events, stop], End.EVENT)
            break
        guess, held = _predict(here, length, stations)
        taken = float(np.linalg.norm(guess - here.place))
        try:
            arc = _step(here, guess, taken, held)
            happened = events_within(arc)
            passed = _fill(arc, happened, stations)
        except Lost:
            length, eager = min(length, taken) / 2, False
            continue
        for node in passed:
            at_node = [event for _, event in happened if event.node is node]
            if not at_node and node.share in stations and (end := _repeats(node, nodes, is_known)):
                return Walk([*nodes, node], events, end)
            nodes.append(node)
            events += at_node
            if any(event.ends or first_event_ends for event in at_node):
                return Walk(nodes, events, End.EVENT)
        miss = float(np.linalg.norm(arc.last.place - guess)) / taken
        growth = min(_AIMED_MISS / (miss + 1e-9), 3.0 if eager else 1.0)
        length = min(
            max(taken * growth, length * (growth >= 1)), longest / np.abs(here.tangent).max()
        )
        eager = True
    return Walk(nodes, events, End.STALLED)


def _predict(here: Node, length: float, stations: Array) -> tuple[Array, bool]:
    """A step that would pass a station, or nearly, ends on it."""
    pace = here.tangent[-1]
    ahead = stations[(stations - here.share) * pace > 0]
    if len(ahead):
        station = ahead[0 if pace > 0 else -1]
        far = (station - here.share) / pace
        if far < 1.25 * length and (abs(pace) > 0.25 or station in (0, 1)):
            return np.append((here.place + far * here.tangent)[:-1], station), True
    return here.place + length * here.tangent, False


def _step(here: Node, guess: Array, taken: float, held: bool) -> Arc:
    node = here.family.correct(guess, here.tangent, _WORST_MISS * taken + 1e-8, held)
    if (
        node is None
        or node.tangent @ here.tangent < _STRAIGHT
        or (node.place - here.place) @ here.tangent < taken / 2
        or (node.pieces != here.pieces).any()
    ):
        raise Lost
    return Arc(here, node)


def _fill(arc: Arc, happened: list[tuple[float, Event]], stations: Array) -> list[Node]:
    """The nodes after the first: events, stations passed on the way, and the last."""
    from scipy.optimize import brentq

    marks = [(0.0, arc.first), *((time, event.node) for time, event in happened)]
    if not any(event.ends for _, event in happened):
        marks.append((1.0, arc.last))
    nodes = []
    for (since, first), (until, last) in pairwise(marks):
        low, high = sorted((first.share, last.share))
        # A station that an event all but sits on is left out, since Newton's method fails there.
        margin = 1e-7 if happened else 0.0
        passed = stations[(stations > low + margin) & (stations < high - margin)]
        for station in passed if first.share < last.share else passed[::-1]:
            try:
                time = brentq(lambda t, s=station: arc.guess(t)[-1] - s, since, until)
            except ValueError:
                raise Lost from None
            nodes.append(arc.at(time, station))
        if not len(passed) and 0 < since < until < 1:  # to show the stability between two events
            nodes.append(arc.at((since + until) / 2))
        if last is not first or not nodes:
            nodes.append(last)
    return nodes


def _repeats(node: Node, earlier: list[Node], is_known: Callable[[Node], bool]) -> End | None:
    if any(coincide(node, older) for older in earlier[:-2]):
        return End.CLOSED
    return End.MERGES if is_known(node) else None


def coincide(first: Node, second: Node) -> bool:
    """Whether two nodes are one point of one curve. Two curves that cross there are not."""
    return bool(
        first.share == second.share
        and np.abs(first.place - second.place).max() < 1e-6
        and abs(first.tangent @ second.tangent) > 0.999
    )
