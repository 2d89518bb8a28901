"""The rest points in every cell of a grid of two parameters.

A few cells are searched in full. Every other starts Newton's method from its neighbours' rest
points, and again whenever a neighbour has more. A cell whose indexes do not sum to 1 is searched
in full too.
"""

from collections import deque
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.field import width
from restpoint.dynamics.newton import ROOT, find_roots
from restpoint.dynamics.search import Search
from restpoint.dynamics.sets import SINGULAR, distinct, regularity
from restpoint.dynamics.stability import Reading, Stability
from restpoint.dynamics.system import System, read

Position = tuple[int, int]

_SEARCHED_A_SIDE = 5


class Cell(NamedTuple):
    points: Array
    shares: Array  # the same, as shares of the box
    readings: list[Reading]
    in_doubt: bool


def chart(
    at: Callable[[int, int], System], side: int, tell: Callable[[int, int, Cell], None]
) -> None:
    """Tells of each cell by row and column, and again if it is found to have more rest points."""
    lattice = set(np.linspace(0, side - 1, _SEARCHED_A_SIDE).round().astype(int).tolist())
    searches = {place: at(*place).search().search for place in product(lattice, lattice)}
    version = max(search.version for search in searches.values())
    counts_indexes = any(search.index_sum == 1 for search in searches.values())
    cells: dict[Position, Cell] = {}
    waiting = deque(product(range(side), range(side)))
    while waiting:
        row, column = here = waiting.popleft()
        beside = [(row, column - 1), (row - 1, column), (row, column + 1), (row + 1, column)]
        known = [cells[cell].shares for cell in (here, *beside) if cell in cells]
        if here in cells and max(map(len, known)) <= len(known[0]):
            continue
        system = at(*here)
        cell, balanced = _solve(system, version, known, searches.get(here))
        if here not in searches and not (balanced if counts_indexes else len(cell.points)):
            searches[here] = system.search().search
            cell, balanced = _solve(system, version, [*known, cell.shares], searches[here])
        if here not in cells or len(cell.points) > len(cells[here].points):
            cells[here] = cell
            waiting += [
                other
                for other in beside
                if other in cells and len(cells[other].points) < len(cell.points)
            ]
            tell(row, column, cell)


def _solve(
    system: System, version: int, known: list[Array], search: Search | None
) -> tuple[Cell, bool]:
    """The cell, and whether its indexes sum to 1."""
    field, exact = system.fields[version], system.fields[-1]
    starts = field.lower + np.concatenate([np.empty((0, len(field.lower))), *known]) * width(field)
    roots, found = find_roots(field, starts)
    roots = distinct(field, roots[found])
    if field is not exact and len(roots) and np.abs(exact.drift(roots) / width(field)).max() > ROOT:
        field, version = exact, -1
        roots, found = find_roots(exact, roots)
        roots = distinct(exact, roots[found])
    least, signs = regularity(field, roots)
    roots, balanced = roots[least >= SINGULAR], signs[least >= SINGULAR].sum() == 1
    continua = []
    if search:
        continua = [rest.point for rest in search.sets if rest.is_continuum]
        roots = distinct(
            field, np.vstack([*continua, *(rest.point for rest in search.sets), roots])
        )
    readings = read(system, roots, version)
    for k, reading in enumerate(readings[: len(continua)]):
        if reading.stability == Stability.STABLE:
            readings[k] = reading._replace(stability=Stability.NON_HYPERBOLIC)
    in_doubt = bool(search and search.in_doubt and not (balanced and search.settled))
    points = system.polish(roots) if len(roots) else roots
    return Cell(points, (roots - field.lower) / width(field), readings, in_doubt), balanced
