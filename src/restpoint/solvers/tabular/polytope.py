"""The vertices of a best-response polytope, by pivoting.

For a table A of positive payoffs, the polytope is {y >= 0 : A y <= 1} (von Stengel, 2007). A vertex
other than 0, scaled to sum to 1, is a mix of A's columns; the rows with A y = 1 are the best
replies to it. The edges of a polytope connect all its vertices, so following every edge from 0
finds them all. A pivot has followed its edge if every basic variable is positive after it.

Floating point comes first, and stands if each basic variable is far above the bound on its error.
Otherwise the pivots are repeated in whole numbers, where nothing is rounded. In a degenerate game a
vertex lies on more faces than it needs, so each right side 1 is then raised by its own amount below
2^-128, which splits such a vertex into ordinary ones.
"""

import random
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes

Integers = NDArray[Any]  # of Python's own integers, which have no largest value

_ONE_BITS, _RAISE_BITS = 192, 64
_ZERO = 2.0**-80  # anything smaller comes from raising the right sides
_SAFETY = 10.0  # on the bound of an error, which is itself computed in floating point
_WHOLE_COST = 16  # vertices in floating point that count as one in whole numbers
_BATCH_ENTRIES = 100_000


class Vertices(NamedTuple):
    mixes: Array  # [vertex, column]
    regrets: Array  # [vertex, row]: how far the row falls short, as a share of the best payoff
    complete: bool


class _Tableaus(NamedTuple):
    """A batch of vertices. Variables are numbered with the columns first, and then the rows."""

    entries: NDArray[Any]  # [vertex, basic variable, (other variable, right side)]
    determinant: NDArray[Any]  # [vertex]: the common denominator of the entries
    basic: Indexes
    other: Indexes  # the variables that are 0

    @property
    def are_whole(self) -> bool:
        return bool(self.entries.dtype == object)


def vertices(table: Integers, most: int) -> Vertices:
    """Every vertex but 0, or else up to `most` of those that are the fewest edges away from it."""
    rounded = (table / table.max()).astype(float)
    found, is_sound = _walk(rounded, np.ones(len(table)), most)
    if is_sound:
        return found
    raises = random.Random(0)
    sides = [2**_ONE_BITS + raises.getrandbits(_RAISE_BITS) for _ in table]
    return _walk(table, np.array(sides, dtype=object), most // _WHOLE_COST)[0]


def _walk(table: NDArray[Any], sides: NDArray[Any], most: int) -> tuple[Vertices, bool]:
    """The vertices that are found, and whether every pivot is sure to have followed its edge."""
    rows, columns = table.shape
    origin = _Tableaus(
        np.column_stack([table, sides])[None],
        np.ones(1, dtype=table.dtype),
        columns + np.arange(rows)[None],
        np.arange(columns)[None],
    )
    seen = {2**columns - 1}
    size = max(1, _BATCH_ENTRIES // table.size)
    waiting, found = deque([origin]), [np.empty((0, columns + rows))]
    is_sound = has_room = True
    while waiting and is_sound and has_room:
        known = waiting.popleft()
        edges = _new_edges(known, seen)
        if (excess := len(seen) - 1 - most) > 0:
            edges, has_room = edges[:-excess], False
        for first in range(0, len(edges), size):
            waiting.append(reached := _pivot(known, *edges[first : first + size].T))
            found.append(_values(reached))
            is_sound &= _are_positive(reached, found[-1], table)
    values = np.concatenate(found if is_sound else found[:1])
    values[:, :columns] /= values[:, :columns].sum(axis=1, keepdims=True)
    if origin.are_whole:
        values[values < _ZERO] = 0
        values = values[np.sort(np.unique(values > 0, axis=0, return_index=True)[1])]
    return Vertices(values[:, :columns], values[:, columns:], is_sound and has_room), is_sound


def _new_edges(known: _Tableaus, seen: set[int]) -> Indexes:
    """[edge, (vertex, leaving row, entering column)], to vertices that are then added to `seen`.

    A vertex is known by a bit for each variable that is 0 there.
    """
    slopes, sides = known.entries[..., :-1], known.entries[..., -1:]
    room = np.full(slopes.shape, np.inf, dtype=slopes.dtype)
    divide = np.floor_divide if known.are_whole else np.divide
    divide(sides, slopes, out=room, where=slopes > 0)
    leaving = room.argmin(axis=1)
    bits = 1 << np.arange(sum(slopes.shape[1:])).astype(object)
    entering = bits[known.other]
    neighbours = entering.sum(axis=1, keepdims=True) - entering
    neighbours += bits[np.take_along_axis(known.basic, leaving, axis=1)]
    new = {
        zeros: place for place, zeros in enumerate(neighbours.ravel().tolist()) if zeros not in seen
    }
    seen.update(new)
    vertex, column = np.divmod(np.fromiter(new.values(), np.intp), leaving.shape[1])
    return np.column_stack([vertex, leaving[vertex, column], column])


def _pivot(known: _Tableaus, vertex: Indexes, row: Indexes, column: Indexes) -> _Tableaus:
    """The far ends of these edges."""
    entries, determinant, basic, other = (part[vertex] for part in known)
    each = np.arange(len(vertex))
    across, down = entries[each, row], entries[each, :, column]
    pivot = across[each, column]
    entries = entries * pivot[:, None, None] - down[:, :, None] * across[:, None]
    divide = np.floor_divide if known.are_whole else np.divide  # whole numbers leave no remainder
    divide(entries, determinant[:, None, None], out=entries)
    entries[each, row], entries[each, :, column] = across, -down
    entries[each, row, column] = determinant
    basic[each, row], other[each, column] = other[each, column], basic[each, row]
    return _Tableaus(entries, pivot, basic, other)


def _values(known: _Tableaus) -> Array:
    """[vertex, variable]: the value of each variable at each vertex."""
    values = np.zeros((len(known.basic), known.basic.shape[1] + known.other.shape[1]))
    one = 2**_ONE_BITS if known.are_whole else 1
    ratios = known.entries[..., -1] / (one * known.determinant[:, None])
    np.put_along_axis(values, known.basic, ratios.astype(float), axis=1)
    return values


def _are_positive(known: _Tableaus, values: Array, table: NDArray[Any]) -> bool:
    """Whether all basic variables are surely above 0.

    An error is at most the inverse of the basis, which a tableau holds, times the residual.
    """
    margin = 0.0
    if not known.are_whole:
        mixes, slack = np.split(values, [table.shape[1]], axis=1)
        residual = np.abs(mixes @ table.T + slack - 1).max(axis=1, keepdims=True)
        inverse = known.determinant[:, None] + np.abs(known.entries[..., :-1]).sum(axis=2)
        margin = _SAFETY * inverse * (residual + min(table.shape) * np.finfo(float).eps)
    return bool((known.entries[..., -1] > margin).all())
