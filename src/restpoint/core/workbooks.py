"""The sheets of an Excel workbook, with the values that a spreadsheet program shows."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree

from restpoint.core.errors import InputError

type Place = tuple[int, int]  # a row and a column, from 1

FIGURES = re.compile(r"(?=.*\d)[-+\N{MINUS SIGN}.,;|/()\[\]\s\deE]+")  # a cell with no words

_MOST_MERGED = 3_000_000  # cells


class Spanned(NamedTuple):
    """The value of a merged cell, in a column after its first."""

    value: Any


class Worksheet(NamedTuple):
    title: str
    rows: list[list[Any]]  # from row 1
    uncalculated: list[tuple[int, str, str]]  # the row, cell and text of formulas with no value


def worksheets(content: bytes, most_bytes: int) -> Iterator[Worksheet]:
    """Merged cells are filled, and a formula with no value stands as its text."""
    import openpyxl
    from openpyxl.utils import get_column_letter

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > most_bytes:
            raise InputError("", f"unpacks to over {most_bytes // 10**6} MB, the limit.")
        # XlsxWriter stores 0 for every formula, and asks the next program to calculate them.
        has_placeholders = "xl/workbook.xml" in archive.namelist() and bool(
            re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
        )
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs record a wrong extent
        rows = [[*row] for row in sheet.values]
        # openpyxl streams neither merged ranges, nor a formula together with its value.
        with sheet._get_source() as source:
            merged, formulas = _markup(source, has_placeholders)
        for place, formula in formulas.items():
            _put(rows, place, formula)
        _fill(rows, merged)
        uncalculated = [
            (row, f"{get_column_letter(column)}{row}", formula)
            for (row, column), formula in formulas.items()
        ]
        yield Worksheet(sheet.title, rows, uncalculated)


def _markup(
    source: IO[bytes], has_placeholders: bool
) -> tuple[list[tuple[range, range]], dict[Place, str]]:
    """The rows and columns of each merged range, and the formulas that were never calculated."""
    from openpyxl.utils import coordinate_to_tuple, range_boundaries

    merged, formulas, row = [], {}, 0
    for _, element in ElementTree.iterparse(source):
        if element.tag.endswith("}mergeCell"):
            left, top, right, bottom = range_boundaries(element.get("ref"))
            merged.append((range(top, bottom + 1), range(left, right + 1)))
        elif element.tag.endswith("}row"):
            row, column = int(float(element.get("r", row + 1))), 0
            for cell in element:
                column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
                parts = {part.tag.rpartition("}")[2]: part.text or "" for part in cell}
                if "f" in parts and not _has_value(cell.get("t"), parts, has_placeholders):
                    formulas[row, column] = f"={parts['f']}"
            element.clear()
    return merged, formulas


def _has_value(kind: str | None, parts: dict[str, str], has_placeholders: bool) -> bool:
    """Whether a formula's result is stored. Only a result that is text may be empty."""
    if has_placeholders and parts.get("v") == "0":
        return False
    return bool(parts.get("v")) or "is" in parts or (kind == "str" and "v" in parts)


def _fill(rows: list[list[Any]], merged: list[tuple[range, range]]) -> None:
    """Gives each cell of a merged range the value of its first cell.

    Two uses of merging are only layout. Text that is alone in its row is a title or a note. A row
    or column with no value of its own, across which a name runs, only makes cells taller or wider.
    """
    merged = [
        (down, across) for down, across in merged if _get(rows, (down[0], across[0])) is not None
    ]
    if sum(len(down) * len(across) for down, across in merged) > _MOST_MERGED:
        raise InputError("", f"has over {_MOST_MERGED:,} merged cells, the limit. Unmerge them.")
    if not merged:
        return
    values = [_get(rows, (down[0], across[0])) for down, across in merged]
    for (down, across), value in zip(merged, values, strict=True):
        for row in down:  # LibreOffice keeps the values that merging has hidden
            for column in across:
                _put(rows, (row, column), None)
        _put(rows, (down[0], across[0]), value)
    sizes = [len(row) - row.count(None) for row in rows]
    columns = {k for row in rows for k, cell in enumerate(row, start=1) if cell is not None}
    filled, padding_rows, padding_columns = [], set[int](), set[int]()
    for (down, across), value in zip(merged, values, strict=True):
        if isinstance(value, str) and not FIGURES.fullmatch(value):
            if sizes[down[0] - 1] == 1:
                continue
            padding_rows.update(row for row in down if not sizes[row - 1])
            padding_columns.update(column for column in across if column not in columns)
        filled.append((down, across, value))
    for down, across, value in filled:
        for row in set(down) - padding_rows:
            for column in set(across) - padding_columns:
                _put(rows, (row, column), value if column == across[0] else Spanned(value))


def _get(rows: list[list[Any]], place: Place) -> Any:
    row, column = place
    return rows[row - 1][column - 1] if row <= len(rows) and column <= len(rows[row - 1]) else None


def _put(rows: list[list[Any]], place: Place, value: Any) -> None:
    row, column = place
    rows.extend([] for _ in range(len(rows), row))
    rows[row - 1].extend([None] * (column - len(rows[row - 1])))
    rows[row - 1][column - 1] = value
