"""How far a parameter must move before a stable rest point is no longer one."""

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.continuation.events import Cause, Event, Kind
from restpoint.dynamics.continuation.family import Family
from restpoint.dynamics.continuation.walk import End, walk
from restpoint.dynamics.stability import Stability

_STATIONS = np.linspace(0, 1, 11)
_PAST = 1e-3
_MOST_CORNERS = 10


def first_loss(family: Family, point: Array) -> Event | End:
    """The event that ends its stability, from share 0 on; or how the walk ended without one."""
    place, up = family.places(point[None], 0.0)[0], np.eye(len(point) + 1)[-1]
    node = family.correct(place, up, _PAST, held=True)
    for _ in range(_MOST_CORNERS):
        if not node:
            break
        found = walk(node, _STATIONS, lambda _: False, longest=0.1, first_event_ends=True)
        if not found.events:
            return found.end
        event = found.events[0]
        if event.kind != Kind.BOUNDARY or event.cause == Cause.TIE:
            return event
        node = family.correct(event.node.place + _PAST * up, up, 30 * _PAST, held=True)
        if not node or node.reading.stability != Stability.STABLE:
            return event
    return End.STALLED
