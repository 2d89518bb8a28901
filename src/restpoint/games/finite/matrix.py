"""A two-player game as a payoff matrix from a spreadsheet. The first player chooses the row.

A cell holds both payoffs, or two cells side by side do, or each player has a matrix of its own. A
lone matrix of single numbers needs a `Reading` to give the second player's payoffs.
"""

import re
from collections.abc import Sequence
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple

import numpy as np

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.games.finite.assembly import check_size, normal_form
from restpoint.games.finite.model import FiniteModel
from restpoint.games.finite.numbers import parse_number
from restpoint.games.finite.sheets import Numbers, Row, Sheet, is_number

Reading = Literal["pairs", "zero-sum", "symmetric", "common"]

_SEPARATORS = (";", "|", ", ", ",")
_TOTALS = re.compile(r"(grand )?totals?|sum|mean|average", re.IGNORECASE)
_READINGS = 'matrix = "zero-sum", "symmetric" or "common"'


class _Block(NamedTuple):
    """One matrix. Names are empty if it has none."""

    corner: str
    row_names: list[str]
    column_names: list[str]
    rows: list[Row]


def read_matrix(sheet: Sheet, reading: Reading | None) -> FiniteModel:
    blocks = [_named(*part) for whole in _stacked(sheet) for part in _side_by_side(*whole)]
    if not blocks:
        fix = "Give a payoff matrix, or the columns state, a_NAME and u_NAME for each player."
        raise InputError("", f"has no game table. {fix}")
    if len(blocks) > 2:
        raise InputError(f"line {blocks[2].rows[0][0]}", "starts a third matrix. Keep two at most.")
    first = blocks[0]
    check_size("", 1, [len(first.rows), len(first.rows[0][1])])
    if len(blocks) == 1 and _has_pairs(first, sheet.mark, reading):
        blocks = _unpaired(first)
    elif len(blocks) == 1 and 2 * len(first.column_names) == len(first.rows[0][1]):
        blocks = [first._replace(rows=[(n, it[k::2]) for n, it in first.rows]) for k in (0, 1)]
    if len(blocks) == 2 and reading not in (None, "pairs"):
        raise InputError("", f'has both players\' payoffs. Remove matrix = "{reading}".')
    numbers = Numbers(sheet, (cell for it in blocks for _, cells in it.rows for cell in cells))
    payoffs = [_payoffs(it, numbers) for it in blocks]
    second = _aligned(payoffs[1], *blocks) if blocks[1:] else _implied(payoffs[0], first, reading)
    names = first.row_names, first.column_names
    actions = [own or [""] * size for own, size in zip(names, second.shape, strict=True)]
    players = first.corner.split("\\")
    return normal_form(np.array([payoffs[0], second]), actions, players * (len(players) == 2))


def _pair(cell: str) -> list[str] | None:
    inner = cell[1:-1] if cell[:1] + cell[-1:] in ("()", "[]") else cell
    parts = next((inner.split(it) for it in _SEPARATORS if it in inner), [])
    parts = [it.strip() for it in parts]
    is_decimal = re.fullmatch(r"[^, ]+,0[0-9]+", cell)
    return parts if len(parts) == 2 and all(map(is_number, parts)) and not is_decimal else None


def _is_payoff(cell: str) -> bool:
    return is_number(cell) or bool(_pair(cell))


def _rejoined(cells: list[str]) -> list[str]:
    """A pair in brackets that was typed without quotes has been split at its comma."""
    whole: list[str] = []
    for cell in cells:
        if whole and re.fullmatch(r"[(\[][^)\]]*", whole[-1]) and cell.endswith((")", "]")):
            whole[-1] += f", {cell}"
        else:
            whole.append(cell)
    return whole


def _stacked(sheet: Sheet) -> list[tuple[Row | None, list[Row]]]:
    """Each matrix's rows, with the row above them. Titles and notes are passed over."""
    rows = [(number, _rejoined(cells)) for number, cells in sheet.rows]

    def is_body(position: int) -> bool:
        cells = rows[position][1]
        start = next((k for k, it in enumerate(cells) if _is_payoff(it)), None)
        if start is None or (sum(map(bool, cells)) == 1 and len(rows) > 1 and not start):
            return False
        # Columns named by numbers: under a blank corner, or above pairs.
        below = rows[position + 1][1] if rows[position + 1 :] else []
        has_corner = start and any(below[start - 1 : start]) and "\\" in (cells[start - 1] or "\\")
        return not has_corner and not (any(map(_pair, below)) and _are_whole(cells[start:]))

    found: list[tuple[Row | None, list[Row]]] = []
    above = None
    for is_in_body, group in groupby(range(len(rows)), is_body):
        part = [rows[k] for k in group]
        if is_in_body:
            found.append((above, part))
        above = None if is_in_body else part[-1]
        if found and not is_in_body and part[-1] is rows[-1] and sum(map(bool, part[0][1])) > 1:
            raise InputError(f"line {part[0][0]}", "has no payoffs. Give them, or remove the row.")
    return found


def _are_whole(cells: Sequence[str]) -> bool:
    return all(parse_number(it) is not None for it in cells if it)


def _side_by_side(above: Row | None, rows: list[Row]) -> list[tuple[Row | None, list[Row]]]:
    """Split where the rows' names come again."""
    columns = [*zip_longest(*(cells for _, cells in rows), fillvalue="")]
    names = next(it for it in columns if any(it))
    again = [k for k, it in enumerate(columns) if it == names][1:]
    cuts = [slice(None)]
    if again and above and (not any(map(_is_payoff, names)) or not any(above[1][again[0] :][:1])):
        cuts = [slice(again[0]), slice(again[0], None)]
    return [(above and (above[0], above[1][cut]), [(n, it[cut]) for n, it in rows]) for cut in cuts]


def _named(above: Row | None, rows: list[Row]) -> _Block:
    lines, header = [number for number, _ in rows], above[1] if above else []
    columns = [*zip_longest(*(cells for _, cells in rows), fillvalue="")]
    used = [k for k, it in enumerate(columns) if any(it)]
    start = next((k for k in used if any(map(_is_payoff, columns[k]))), used[0])
    header = header + [""] * (len(columns) - len(header))
    if sum(map(bool, header)) == 1 and (header[0] or (start == used[0] and len(used) > 2)):
        header = [""] * len(header)  # a title
    if (
        start == used[0]
        and used[1:]
        and _names_rows(columns[start], columns[used[1]], header, start)
    ):
        start = used[1]
    labels = [k for k in used if k < start]
    row_names = [*columns[labels[-1]]] if labels else []
    kept = [k for k in range(start, len(header)) if k in used or header[k]]
    names, corner = [header[k] for k in kept if header[k]], header[start - 1] * bool(labels)
    if corner and len(names) == len(kept) - 1 and not header[kept[-1]] and len(kept) > 2:
        names, corner = [corner, *names], ""  # R leaves the corner out
    if bool(names) != bool(row_names):
        fix = "Name both the rows and the columns, with a blank corner, or neither."
        raise InputError(f"line {above[0] if names and above else lines[0]}", fix)
    if not names and len(rows) == len(kept) + 1 and _counts([columns[k][0] for k in kept]):
        fix = "Remove it, or name the rows too and leave the corner blank."
        raise InputError(f"line {lines[0]}", f"could be payoffs or the columns' names. {fix}")
    _check_names(above[0] if above else 0, names, "column")
    _check_names(lines[-1], row_names, "row")
    cells = [(number, [(it + [""] * len(header))[k] for k in kept]) for number, it in rows]
    return _Block(corner, row_names, names, cells)


def _names_rows(first: Sequence[str], second: Sequence[str], header: list[str], at: int) -> bool:
    """Whether a first column of numbers holds names, such as prices."""
    is_corner = any(header) and "\\" in (header[at] or "\\")
    return is_corner or (_are_whole(first) and all(map(_pair, second)))


def _counts(cells: list[str]) -> bool:
    return any(cells == [str(k + first) for k in range(len(cells))] for first in (0, 1))


def _check_names(line: int, names: list[str], thing: str) -> None:
    if len(set(names)) < len(names) or not all(names):
        raise InputError(
            f"line {line}", f"ends a list in which a {thing}'s name is blank or repeated."
        )
    if names and _TOTALS.fullmatch(names[-1]):
        raise InputError(
            f"line {line}", f'has the {thing} "{names[-1]}", which is no action. Remove it.'
        )


def _has_pairs(block: _Block, mark: str, reading: Reading | None) -> bool:
    cells = [cell for _, row in block.rows for cell in row]
    if any(_pair(it) and not is_number(it) for it in cells):
        return True
    if not all(map(_pair, cells)) or reading not in (None, "pairs"):
        return False
    if not reading and (mark == "," or all(re.fullmatch(r".?\d{1,3},\d{3}", it) for it in cells)):
        problem = f'has "{cells[0]}", which could be one number or two'
        fix = f'Set matrix = "pairs" for two, or {_READINGS} for one.'
        raise InputError(f"line {block.rows[0][0]}", f"{problem}. {fix}")
    return True


def _unpaired(block: _Block) -> list[_Block]:
    def split(number: int, cell: str) -> list[str]:
        if not (pair := _pair(cell)):
            raise InputError(f"line {number}", 'is not two payoffs. Write, say, "3, 0".', cell)
        return pair

    pairs = [(number, [split(number, it) for it in cells]) for number, cells in block.rows]
    return [block._replace(rows=[(n, [it[k] for it in row]) for n, row in pairs]) for k in (0, 1)]


def _payoffs(block: _Block, numbers: Numbers) -> Array:
    number, cells = block.rows[0]
    if block.column_names and len(block.column_names) != len(cells):
        sizes = f"has {len(cells)} payoffs under {len(block.column_names)} names"
        raise InputError(f"line {number}", f"{sizes}. Give each column a name and a payoff.")
    return np.array([[numbers.read(f"line {n}", it) for it in row] for n, row in block.rows])


def _order(names: list[str], wanted: list[str]) -> list[int] | None:
    """Where each wanted name is among the same names, in any letter case."""
    if names == wanted:
        return [*range(len(names))]
    given, keys = ([it.casefold() for it in part] for part in (names, wanted))
    return [*map(given.index, keys)] if sorted({*given}) == sorted(keys) == sorted(given) else None


def _aligned(payoffs: Array, first: _Block, second: _Block) -> Array:
    rows = _order(second.row_names, first.row_names)
    columns = _order(second.column_names, first.column_names)
    if rows is None or columns is None or payoffs.shape != np.shape([it for _, it in first.rows]):
        fix = "Give it the same rows and columns."
        raise InputError(f"line {second.rows[0][0]}", f"starts a matrix unlike the first. {fix}")
    if first.corner != second.corner and "\\" in first.corner and "\\" in second.corner:
        fix = "Give both matrices the first player's actions as rows."
        raise InputError(f"line {second.rows[0][0]}", f"has other players in its corner. {fix}")
    return payoffs[np.ix_(rows, columns)] if rows else payoffs


def _implied(payoffs: Array, block: _Block, reading: Reading | None) -> Array:
    """No reading is needed where zero-sum and symmetric agree, as in rock-paper-scissors."""
    order = _order(block.column_names, block.row_names) or [*range(payoffs.shape[1])]
    mirrored = None
    if len(payoffs) == len(order):
        mirrored = payoffs[:, order].T[:, np.argsort(order)]
    if reading == "zero-sum" or (not reading and np.array_equal(mirrored, -payoffs)):  # type: ignore[arg-type]
        return 0.0 - payoffs
    if reading == "common":
        return payoffs
    if reading != "symmetric":
        fix = f'Write both in each cell, as in "3, 0", or set {_READINGS}.'
        raise InputError("", f"has only one player's payoffs. {fix}")
    if mirrored is None:
        raise InputError("", "is not square, so it cannot be symmetric.")
    return mirrored
