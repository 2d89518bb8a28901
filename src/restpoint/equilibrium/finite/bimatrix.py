"""The extreme Nash equilibria of a two-player normal-form game, degenerate or not.

Each is a pair of vertices of the players' best-response polyhedra, such that each player mixes only
best responses to the other (von Stengel, 2007). A vertex is a mix of k actions that makes k of the
rival's actions best. All k are tried up to 10 x 10; in larger games only the smallest.
"""

import math
from itertools import combinations

import numpy as np

from restpoint.core.arrays import Array, Mask
from restpoint.dynamics.newton import solve_each
from restpoint.dynamics.sets import RestSet

_MOST_SYSTEMS = 200_000
_MOST_VERTICES = 8000
_TIE = 1e-9


def extreme_equilibria(tables: Array) -> tuple[Array, Array]:
    """Each player's mixes, [equilibrium, action]. Both `tables` of payoffs range over about 1."""
    rows, columns = _vertices(tables[1].T), _vertices(tables[0])
    ours, theirs = np.nonzero(_are_equilibria(tables, rows, columns))
    return rows[ours], columns[theirs]


def join_components(tables: Array, sets: list[RestSet]) -> list[RestSet]:
    """Merges sets of equilibria where player 1's mix in one goes with player 2's in another.

    Two segments of equilibria then join them, and such segments link every connected set.
    """
    from scipy.sparse.csgraph import connected_components

    owners = np.repeat(np.arange(len(sets)), [len(it.members) for it in sets])
    mixes = np.concatenate([it.members for it in sets]).reshape(len(owners), 2, -1)
    first, second = np.nonzero(
        _are_equilibria(tables, *(mixes[:, i, : tables.shape[1 + i]] for i in (0, 1)))
    )
    linked = np.zeros((len(sets), len(sets)), dtype=bool)
    linked[owners[first], owners[second]] = True
    count, labels = connected_components(linked, directed=False)
    groups = [[sets[k] for k in np.flatnonzero(labels == label)] for label in range(count)]
    return [
        RestSet(np.concatenate([it.members for it in group]), None) if group[1:] else group[0]
        for group in groups
    ]


def _are_equilibria(tables: Array, rows: Array, columns: Array) -> Mask:
    """[mix of rows, mix of columns]: whether neither plays an action that is not best."""

    def worse(payoffs: Array) -> Mask:
        return payoffs < payoffs.max(axis=1, keepdims=True) - _TIE

    ours = np.hstack([rows > _TIE, worse(rows @ tables[1])], dtype=np.float32)
    theirs = np.hstack([worse(columns @ tables[0].T), columns > _TIE], dtype=np.float32)
    return ours @ theirs.T == 0


def _vertices(table: Array) -> Array:
    """Mixes of the table's columns."""
    found, tried = [], 0
    for size in range(1, min(table.shape) + 1):
        tried += math.comb(table.shape[0], size) * math.comb(table.shape[1], size)
        if tried > _MOST_SYSTEMS and size > 1:
            break
        found.append(_equalisers(table, size) if size > 1 else np.eye(table.shape[1]))
    mixes = np.concatenate(found)
    distinct = np.unique(mixes.round(9) + 0.0, axis=0, return_index=True)[1]
    return mixes[np.sort(distinct)[:_MOST_VERTICES]]


def _equalisers(table: Array, size: int) -> Array:
    """Every mix of `size` columns that is pinned down by making `size` rows best."""
    rows, columns = (np.array([*combinations(range(n), size)]) for n in table.shape)
    rows, columns = rows.repeat(len(columns), axis=0), np.tile(columns, (len(rows), 1))
    system, sides = np.ones((len(rows), size + 1, size + 1)), np.zeros((len(rows), size + 1, 1))
    system[:, :size, :size] = table[rows[:, :, None], columns[:, None]]
    system[:, size, size], sides[:, size] = 0, 1
    solved = solve_each(system, sides)[..., 0]
    valid = (solved[:, :size] > -_TIE).all(axis=1)
    mixes = np.zeros((valid.sum(), table.shape[1]))
    np.put_along_axis(mixes, columns[valid], np.maximum(solved[valid, :size], 0), axis=1)
    return mixes[(mixes @ table.T).max(axis=1) < _TIE - solved[valid, size]]
