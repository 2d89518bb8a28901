"""Finds the matrices in a sheet, among its titles and notes, and parts names from payoffs."""

import re
from collections.abc import Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from restpoint.core.errors import InputError
from restpoint.core.numbers import parse_number
from restpoint.core.sheets import Continued, Row, Sheet, is_number

_SEPARATORS = (";", "|", ", ", ",")
_TOTALS = re.compile(r"(grand )?totals?|sum|mean|average", re.IGNORECASE)
_ONE_WORD = re.compile(r"[\w-]+|#\S+")  # or a spreadsheet's error, such as #REF!


class Block(NamedTuple):
    """One matrix. Names are empty if it has none."""

    corner: str
    row_names: list[str]
    column_names: list[str]
    rows: list[Row]


def find_blocks(sheet: Sheet) -> list[Block]:
    return [_named(*part) for whole in _stacked(sheet) for part in _side_by_side(*whole)]


def as_pair(cell: str) -> list[str] | None:
    inner = cell[1:-1] if cell[:1] + cell[-1:] in ("()", "[]") else cell
    parts = next((inner.split(separator) for separator in _SEPARATORS if separator in inner), [])
    if len(parts) != 2 or re.fullmatch(r"[^, ]+,0[0-9]+", cell):  # "2,05" is a decimal
        return None
    parts = [part.strip() for part in parts]
    return parts if all(map(is_number, parts)) else None


def is_surely_pair(cell: str) -> bool:
    """Whether a cell is two payoffs and, unlike "2,5", cannot be one with a decimal comma."""
    return bool(as_pair(cell)) and not is_number(cell)


def _is_payoff(cell: str) -> bool:
    return is_number(cell) or bool(as_pair(cell))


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
        start = next((k for k, cell in enumerate(cells) if _is_payoff(cell)), None)
        if start is None or (sum(map(bool, cells)) == 1 and len(rows) > 1 and not start):
            return False
        # Columns named by numbers: under a blank corner, or above pairs.
        below = rows[position + 1][1] if rows[position + 1 :] else []
        is_corner = start and ("\\" in cells[start - 1] or not any(cells[:start]))
        if is_corner and any(below[start - 1 : start]):
            return False
        return not (_are_whole(cells[start:]) and any(map(is_surely_pair, below)))

    found: list[tuple[Row | None, list[Row]]] = []
    above = None
    for is_in_body, group in groupby(range(len(rows)), is_body):
        part = [rows[k] for k in group]
        if is_in_body:
            if above:
                _check_not_cut_short(above)
            found.append((above, part))
        elif found:
            _check_not_cut_short(part[0])
            if part[-1] is rows[-1]:
                _check_is_note(part[0], *found[-1])
        above = None if is_in_body else part[-1]
    return found


def _check_not_cut_short(row: Row) -> None:
    """Refuses a lone payoff just above or below a matrix, which would otherwise pass for a note."""
    line, (first, *others) = row
    if _is_payoff(first) and not any(others):
        fix = "Fill in the other cells, or remove the row."
        raise InputError(f"line {line}", f"is alone in its row. {fix}", first)


def _check_is_note(row: Row, header: Row | None, body: list[Row]) -> None:
    """Refuses a row under the last matrix that may be an action whose payoffs are missing."""
    line, cells = row
    text, *others = filter(None, cells)
    is_name = _ONE_WORD.fullmatch(text) or (header and text in header[1])
    if others or (is_name and line == body[-1][0] + 1):
        raise InputError(f"line {line}", "has no payoffs. Give them, or remove the row.")


def _are_whole(cells: Sequence[str]) -> bool:
    return all(parse_number(cell) is not None for cell in cells if cell)


def _side_by_side(above: Row | None, rows: list[Row]) -> list[tuple[Row | None, list[Row]]]:
    """Split where the rows' names come again. Numbers can repeat by chance, so names that are
    numbers must come again under the same corner and first column's name."""
    columns = [*zip_longest(*(cells for _, cells in rows), fillvalue="")]
    names = next(column for column in columns if any(column))
    first, *again = (k for k, column in enumerate(columns) if column == names)
    if any(map(_is_payoff, names)):
        header = above[1] if above else []
        opening = header[first : first + 2]
        again = [k for k in again if any(opening[1:]) and header[k : k + 2] == opening]
    cuts = [slice(again[0]), slice(again[0], None)] if again and above else [slice(None)]
    return [
        (above and (above[0], above[1][cut]), [(n, row[cut]) for n, row in rows]) for cut in cuts
    ]


def _named(above: Row | None, rows: list[Row]) -> Block:
    lines = [number for number, _ in rows]
    # A heading that is merged over two columns names them once.
    header = ["" if isinstance(cell, Continued) else cell for cell in above[1]] if above else []
    columns = [*zip_longest(*(cells for _, cells in rows), fillvalue="")]
    used = [k for k, column in enumerate(columns) if any(column)]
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
    names, corner = [header[k] for k in kept if header[k]], header[start - 1] if labels else ""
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
    padded = ((number, row + [""] * len(header)) for number, row in rows)
    cells = [(number, [row[k] for k in kept]) for number, row in padded]
    return Block(corner, row_names, names, cells)


def _names_rows(first: Sequence[str], second: Sequence[str], header: list[str], at: int) -> bool:
    """Whether a first column of numbers holds names, such as prices."""
    is_corner = any(header) and "\\" in (header[at] or "\\")
    return is_corner or (_are_whole(first) and all(map(is_surely_pair, second)))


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
