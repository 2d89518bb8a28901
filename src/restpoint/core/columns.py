"""Long tables, read a few columns at a time: CSV, Excel, Parquet, Stata or a pandas table.

Every cell becomes text, so that one set of rules reads all formats. A column is held in chunks,
each of which has its distinct texts once.
"""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

from restpoint.core import sheets
from restpoint.core.cores import Progress
from restpoint.core.errors import InputError
from restpoint.core.files import reading, undamaged

MAX_FILE_BYTES = 4_000_000_000
SAMPLE_ROWS = 2000
_SAMPLE_BYTES = 2**21
_COUNTED_BLOCKS = 20
_BLOCK_BYTES = 2**23
_BATCH_ROWS = 500_000
_MOST_UNEVEN = 200_000  # rows with another number of cells than the header

type Texts = Any  # a PyArrow array of strings
type Batches = Iterator[list[Any]]  # each has a PyArrow array for every column that was asked for
type HeaderFinder = Callable[[list[list[str]]], tuple[int, bool]]


class Column(NamedTuple):
    name: str
    chunks: list[Any]  # PyArrow dictionary arrays, with no nulls

    @classmethod
    def of(cls, name: str, cells: Sequence[str]) -> Column:
        return cls(name, [_encoded(pa.array(cells, pa.string()))])

    def mapped(self, function: Callable[[Texts], NDArray[Any]]) -> NDArray[Any]:
        """[row]: a function of the cells, which is applied only to distinct texts."""
        return np.concatenate(
            [function(chunk.dictionary)[chunk.indices.to_numpy()] for chunk in self.chunks]
        )

    def coded(self) -> tuple[NDArray[np.int32], list[str]]:
        """[row]: each cell's position among the distinct texts; and those texts."""
        whole = pa.chunked_array(self.chunks).unify_dictionaries().combine_chunks()
        return whole.indices.to_numpy(), whole.dictionary.to_pylist()

    def cell(self, row: int) -> str:
        return str(pa.chunked_array(self.chunks)[row].as_py())


@dataclass(frozen=True)
class Source:
    """A table that has been opened, and of which only the first rows have been read."""

    names: list[str]  # "column 1" and so on, where it gives none
    has_header: bool
    sample: list[list[str]]  # [column][row]
    rows: int  # at most
    batches: Callable[[list[int]], Batches]
    mark: str = "."  # the decimal mark that the file's form suggests
    moved: Sequence[str] = ()  # once it is read: the rows of uneven length, which came last

    def read(self, wanted: Iterable[int], progress: Progress) -> dict[int, Column]:
        columns = {k: Column(self.names[k], []) for k in sorted({*wanted})}
        done = 0
        for batch in self.batches([*columns]):
            for column, cells in zip(columns.values(), batch, strict=True):
                column.chunks.append(_encoded(cells))
            done += len(batch[0])
            progress(min(done / max(self.rows, 1), 1))
        return columns


def _encoded(cells: Any) -> Any:
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    coded = cells.dictionary_encode(null_encoding="encode")
    return pa.DictionaryArray.from_arrays(
        coded.indices, coded.dictionary.cast(pa.string()).fill_null("")
    )


@contextmanager
def open_table(table: Any, thing: str, find_header: HeaderFinder) -> Iterator[Source]:
    """Opens a file or a pandas table, and explains a failure to read it within the block.

    `find_header` gets the first rows that are not blank. It gives the position of the first that
    belongs to the table, and whether that is a header.
    """
    if isinstance(table, pd.DataFrame):
        yield _from_frame(table)
        return
    path = Path(table)
    with reading(path, MAX_FILE_BYTES, thing):
        match path.suffix.lower():
            case ".xlsx":
                yield _from_workbook(path, thing, find_header)
            case ".xls" | ".ods" | ".zip" | ".gz" | ".json":
                raise InputError("", "is not read. Save it as CSV, xlsx, Parquet or Stata.")
            case ".parquet" | ".pq":
                yield _from_parquet(path)
            case ".dta":
                yield _from_stata(path)
            case _:
                yield _from_text(path, find_header)


def _typed(
    names: Iterable[Any], rows: int, batches: Callable[[list[int]], Batches], first: Any
) -> Source:
    """A table in a format that has names and types. `first` has the first rows of each column."""
    sample = [
        _encoded(cells).to_pylist() if not pa.types.is_nested(cells.type) else [""] * len(cells)
        for cells in first
    ]
    return Source(_named([*map(str, names)]), True, sample, rows, batches)


def _named(header: list[str]) -> list[str]:
    return [" ".join(name.split()) or f"column {k}" for k, name in enumerate(header, start=1)]


def _arrays(frame: pd.DataFrame) -> list[Any]:
    columns = (column for _, column in frame.items())
    is_plain = pd.api.types.is_numeric_dtype, pd.api.types.is_datetime64_any_dtype
    return [
        pa.array(
            own if any(test(own) for test in is_plain) else own.astype("str"), from_pandas=True
        )
        for own in columns
    ]


def _from_frame(frame: pd.DataFrame) -> Source:
    is_labelled = any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)
    frame = frame.reset_index(allow_duplicates=True) if is_labelled else frame

    def batches(wanted: list[int]) -> Batches:
        for first in range(0, len(frame), _BATCH_ROWS):
            yield _arrays(frame.iloc[first : first + _BATCH_ROWS, wanted])

    return _typed(frame.columns, len(frame), batches, _arrays(frame[:SAMPLE_ROWS]))


def _from_parquet(path: Path) -> Source:
    def batches(wanted: list[int], size: int = _BATCH_ROWS) -> Batches:
        with undamaged("a Parquet file"), pa.parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(size, columns=[names[k] for k in wanted]):
                yield batch.columns

    with undamaged("a Parquet file"), pa.parquet.ParquetFile(path) as file:
        names, rows = file.schema_arrow.names, file.metadata.num_rows
    return _typed(names, rows, batches, next(batches([*range(len(names))], SAMPLE_ROWS), []))


def _from_stata(path: Path) -> Source:
    def batches(wanted: list[int]) -> Batches:
        names = [first.columns[k] for k in wanted]
        with (
            undamaged("a Stata file"),
            pd.read_stata(path, columns=names, chunksize=_BATCH_ROWS) as file,
        ):
            yield from map(_arrays, file)

    with undamaged("a Stata file"), pd.read_stata(path, iterator=True) as file:
        first, rows = file.read(SAMPLE_ROWS), file._nobs  # which pandas gives in no public way
    return _typed(first.columns, rows, batches, _arrays(first))


def _from_rows(rows: list[list[str]], find_header: HeaderFinder) -> tuple[int, Source]:
    """The position of the first row of data, and a source of these rows alone."""
    if not rows:
        raise InputError("", "is empty.")
    start, has_header = find_header(rows[:SAMPLE_ROWS])
    body = rows[start + has_header :]
    usual = Counter(map(len, body[:SAMPLE_ROWS] or rows)).most_common(1)[0][0]
    header = rows[start] if has_header else []
    width = max(usual, max((k + 1 for k, name in enumerate(header) if name), default=0))

    def batches(wanted: list[int]) -> Batches:
        yield [pa.array(_cells(body, k), pa.string()) for k in wanted]

    sample = [_cells(body[:SAMPLE_ROWS], k) for k in range(width)]
    names = _named([*header, *[""] * width][:width])
    return start + has_header, Source(names, has_header, sample, len(body), batches)


def _cells(rows: list[list[str]], position: int) -> list[str]:
    return [row[position] if position < len(row) else "" for row in rows]


def _from_workbook(path: Path, thing: str, find_header: HeaderFinder) -> Source:
    return _from_rows([cells for _, cells in sheets.from_file(path, thing).rows], find_header)[1]


def _from_text(path: Path, find_header: HeaderFinder) -> Source:
    with path.open(encoding="utf-8-sig") as file:
        text = "".join(islice(file.readlines(_SAMPLE_BYTES), SAMPLE_ROWS))
    delimiter = sheets.even_delimiter(text)
    if delimiter:
        lines = sheets.split_lines(text, delimiter)
    else:
        spaced = "\n".join(line.strip() for line in text.split("\n"))
        lines = sheets.split_lines(spaced, " ")
    filled = [(line, cells) for line, own in lines if any(cells := [cell.strip() for cell in own])]
    start, source = _from_rows([cells for _, cells in filled], find_header)
    skipped, width = filled[start - 1][0] if start else 0, len(source.names)
    uneven: list[str] = []
    if delimiter:
        batches = partial(_delimited, path, delimiter, skipped, width, uneven)
    else:
        batches = partial(_spaced, path, skipped, width)
    mark = "," if delimiter == ";" else "."
    return replace(
        source, rows=_count_lines(path) - skipped, batches=batches, mark=mark, moved=uneven
    )


def _count_lines(path: Path) -> int:
    """In a large file it is an estimate, from blocks that are spread evenly over it."""
    size, lines, read = path.stat().st_size, 0, 0
    with path.open("rb") as file:
        for start in range(0, size, max(_SAMPLE_BYTES, size // _COUNTED_BLOCKS)):
            file.seek(start)
            block = file.read(_SAMPLE_BYTES)
            lines, read = lines + (block.count(b"\n") or block.count(b"\r")), read + len(block)
    return round(lines * size / read)


def _delimited(
    path: Path, delimiter: str, skipped: int, width: int, uneven: list[str], wanted: list[int]
) -> Batches:
    """Rows that end early or have empty cells to spare come last, since PyArrow sets them aside."""
    names = [*map(str, range(width))]

    def set_aside(row: Any) -> str:
        uneven.append(row.text)
        return "skip" if len(uneven) <= _MOST_UNEVEN else "error"

    try:
        with pa.csv.open_csv(
            path,
            pa.csv.ReadOptions(
                use_threads=False, block_size=_BLOCK_BYTES, skip_rows=skipped, column_names=names
            ),
            pa.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=set_aside
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[k] for k in wanted],
            ),
        ) as file:
            yield from (batch.columns for batch in file)
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise InputError("", "is not UTF-8 text. Save it again as UTF-8.") from None
        raise InputError("", f"is not valid CSV: {str(error)[:200]}") from None
    rows = [*csv.reader(uneven, delimiter=delimiter, skipinitialspace=True)]
    for text, cells in zip(uneven, rows, strict=False):
        if any(map(str.strip, cells[width:])):
            problem = f"has {len(cells)} cells, and the table has {width} columns."
            raise InputError("row", f'{problem} Put a cell with "{delimiter}" in quotes.', text)
    if rows:
        yield [pa.array(_cells(rows, k), pa.string()) for k in wanted]


def _spaced(path: Path, skipped: int, width: int, wanted: list[int]) -> Batches:
    form = {"sep": r"\s+", "dtype": "str", "na_filter": False, "chunksize": _BATCH_ROWS}
    try:
        with pd.read_csv(path, names=range(width), skiprows=skipped, **form) as file:
            yield from (_arrays(frame[wanted]) for frame in file)
    except pd.errors.ParserError as error:
        raise InputError("", f"has rows of unequal length: {str(error).strip()}.") from None
