"""Spreadsheets as rows of text cells, and the numbers in those cells."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from restpoint.core.errors import InputError
from restpoint.core.files import reading, undamaged
from restpoint.core.numbers import NUMBER_HELP, parse_number
from restpoint.core.workbooks import FIGURES, Spanned, worksheets

Row = tuple[int, list[str]]  # its line's number, and its cells
IsHeader = Callable[[list[str]], bool]

MAX_BYTES = 100_000_000
MAX_MATRIX_CELLS = 3_000_000

_HEADER_LINES = 50
_SAMPLE_LINES = 200
_MAYBE_THOUSANDS = re.compile(r"[^0-9]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(r"[^0-9]?[1-9][0-9]{0,2}([., ])[0-9]{3}(?:\1[0-9]{3})*(?!\1)[.,][0-9]+")


class _Typed(str):
    """The text of a cell that was a number, and so is in no doubt."""


class Continued(str):
    """The text of a merged cell, in a column after its first."""


class _ContinuedNumber(Continued, _Typed):
    """The text of a merged number, in a column after its first."""


class Sheet(NamedTuple):
    rows: list[Row]  # from the header on, without blank ones; none if there is no header
    mark: str = "."  # the decimal mark that the file's form suggests


def from_file(path: Path, thing: str, is_header: IsHeader | None = None) -> Sheet:
    """The rows from the header on, or every row if there is no test for a header."""
    with reading(path, MAX_BYTES, thing):
        if path.suffix.lower() == ".xlsx":
            return _from_workbook(path, is_header or any)
        text = path.read_text(encoding="utf-8-sig")
    return _by_header(text, is_header) if is_header else _by_evenness(text)


def _by_header(text: str, is_header: IsHeader) -> Sheet:
    """Cells are split by whichever of comma, semicolon and tab gives a header."""
    for delimiter in ",;\t":
        if rows := _from_header(split_lines(text, delimiter), is_header):
            return Sheet(rows, "," if delimiter == ";" else ".")
    return Sheet([])


def even_delimiter(text: str) -> str | None:
    """The delimiter that gives the most lines of one length, over 1; None if there is none."""

    def evenness(delimiter: str) -> int:
        lengths = Counter(
            len(cells) for _, cells in islice(split_lines(text, delimiter), _SAMPLE_LINES)
        )
        return max((lines for length, lines in lengths.items() if length > 1), default=0)

    return best if evenness(best := max("\t;,", key=evenness)) else None


def _by_evenness(text: str) -> Sheet:
    delimiter = even_delimiter(text) or "\t"
    text = text.rstrip(f"{delimiter}\n")
    if text.count(delimiter) + text.count("\n") >= MAX_MATRIX_CELLS:
        limit = f"over {MAX_MATRIX_CELLS:,} cells, the limit for a payoff matrix"
        raise InputError("", f"has no game table's header, and {limit}. Use fewer actions.")
    return Sheet(_from_header(split_lines(text, delimiter), any), "." if delimiter == "," else ",")


def _from_workbook(path: Path, is_header: IsHeader) -> Sheet:
    with undamaged("an Excel workbook"):
        sheets = [*worksheets(path.read_bytes(), MAX_BYTES)]
    found = [
        (sheet, rows)
        for sheet in sheets
        if (rows := _from_header(enumerate(sheet.rows, start=1), is_header))
    ]
    if not found:
        return Sheet([])
    found = [(sheet, rows) for sheet, rows in found if _has_figures(rows)] or found
    if len(found) > 1:
        titles = ", ".join(sheet.title for sheet, _ in found)
        raise InputError("", f"has a table on each of the sheets {titles}. Keep one.")
    ((sheet, rows),) = found
    for line, cell, formula in sheet.uncalculated:
        if line >= rows[0][0]:
            fix = (
                "Recalculate the workbook in a spreadsheet program and save it, or type the value."
            )
            raise InputError(f"cell {cell}", f"is a formula with no stored value. {fix}", formula)
    return Sheet(rows)


def _has_figures(rows: list[Row]) -> bool:
    """Whether any cell has numbers alone or a formula, as none has on a sheet of notes."""
    return any(FIGURES.fullmatch(cell) or cell[:1] == "=" for _, cells in rows for cell in cells)


def from_frame(frame: Any, is_header: IsHeader) -> Sheet:
    """A pandas table, whose header counts as line 1."""
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return Sheet(_from_header(enumerate([frame.columns, *cells], start=1), is_header))


def split_lines(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}", f"is not valid CSV: {error}.") from None


def _from_header(lines: Iterable[tuple[int, Iterable[Any]]], is_header: IsHeader) -> list[Row]:
    rows: list[Row] = []
    for number, values in lines:
        cells = [_text(value) for value in values]
        if any(cells) and (rows or is_header(cells)):
            rows.append((number, cells))
        elif not rows and number > _HEADER_LINES:
            break
    return rows


def _text(value: Any) -> str:
    if isinstance(value, Spanned):
        text = _text(value.value)
        return _ContinuedNumber(text) if isinstance(text, _Typed) else Continued(text)
    if isinstance(value, float):
        return _Typed(repr(value).removesuffix(".0"))
    return "" if value is None else " ".join(unicodedata.normalize("NFC", str(value)).split())


def _parsed(text: str) -> float | None:
    grouped = _GROUPED.fullmatch(text)
    return parse_number((text.replace(grouped[1], "") if grouped else text).replace(",", "."))


def grouped_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark that numbers such as 1.507,5 prove; None if none does, or they disagree."""
    separators = {found[1] for text in texts if (found := _GROUPED.fullmatch(text))} - {" "}
    return {".": ",", ",": "."}[separators.pop()] if len(separators) == 1 else None


def is_number(text: str) -> bool:
    return _parsed(text) is not None


class Numbers:
    """Reads the numbers of one sheet, with the decimal mark that they show it to use."""

    def __init__(self, sheet: Sheet, texts: Iterable[str]) -> None:
        plain = [
            t
            for t in {text for text in texts if not isinstance(text, _Typed)}
            if not _MAYBE_THOUSANDS.fullmatch(t) and parse_number(t.replace(",", ".")) is not None
        ]
        seen = [mark for mark in ".," if any(mark in text for text in plain)]
        self.mark = seen[0] if len(seen) == 1 else sheet.mark
        self.is_mixed = len(seen) > 1

    def read(self, place: str, text: str) -> float:
        if (number := _parsed(text)) is None:
            problem = "is not a number" if text else "is blank"
            raise InputError(place, f"{problem}. {NUMBER_HELP}", text)
        doubtful = _MAYBE_THOUSANDS.fullmatch(text) and not isinstance(text, _Typed)
        if doubtful and (self.is_mixed or self.mark not in text):
            fix = "Write it without a thousands separator, or with a fourth decimal."
            raise InputError(place, f"could be a decimal or in the thousands. {fix}", text)
        return number
