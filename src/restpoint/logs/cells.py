"""What a log's cells hold: numbers, dates, or names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from restpoint.core import sheets
from restpoint.core.arrays import Array, Mask
from restpoint.core.columns import Column, Texts
from restpoint.core.errors import InputError
from restpoint.core.numbers import MAX_PAYOFF

_CURRENCY = r"\p{Sc}|\b(?:USD|EUR|GBP|AUD|CAD|CHF|NZD|JPY)\b"
_SPACING = r"[\s\p{Z}'\x{2019}]"
_PLAIN = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?$"
_WITH_COMMA = r"^[+-]?\d+(?:,\d+)?$"
_JUDGED_TEXTS = 2000  # of each chunk, from which the decimal mark is told
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NUMBER = re.compile(
    r"(?:[^\w\s]|[A-Z]{3})? ?[-+]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)? ?(?:[^\w\s]|[A-Z]{3})?"
)
_DATE = re.compile(
    rf"(?:[a-z]+,? )?(?:\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}|\d{{4}}(?:[-/]|-?[qmw])\d{{1,2}}$"
    r"|\d{1,2}/\d{4}$"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*)?(?:{_MONTHS})[a-z]*[-/.,' ]*\d{{1,4}})",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)?", re.IGNORECASE)
_NO_VALUE = {"", "-", "--", ".", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "missing"}


def kind_of(text: str) -> str:
    """One of "blank", "date", "clock", "number" and "text"."""
    if (text := " ".join(text.split())).casefold() in _NO_VALUE:
        return "blank"
    if _DATE.match(text):
        return "date"
    return "clock" if _CLOCK.fullmatch(text) else "number" if _NUMBER.fullmatch(text) else "text"


def kind_of_column(cells: Iterable[str]) -> str:
    """The commonest kind among the first cells that are not blank."""
    kinds: Counter[str] = Counter()
    for text, times in Counter(cells).most_common(100):
        kinds[kind_of(text)] += times
    del kinds["blank"]
    return kinds.most_common(1)[0][0] if kinds else "blank"


def are_blank(texts: Texts) -> Mask:
    plain = pc.utf8_lower(pc.utf8_trim_whitespace(texts))
    return pc.is_in(plain, pa.array(_NO_VALUE)).to_numpy(zero_copy_only=False)


def numbers_in(column: Column, mark: str, decimal: str | None) -> Array:
    """[row]: NaN for a cell with no number. `decimal` is the user's word, and `mark` the file's."""
    currencies: set[str] = set()

    def bare(texts: Texts) -> Texts:
        texts = pc.utf8_normalize(texts, "NFKC")
        signs = pc.extract_regex(texts, f"(?P<sign>{_CURRENCY})").drop_null()
        currencies.update(signs.field("sign").unique().to_pylist())
        texts = pc.replace_substring_regex(texts, f"{_CURRENCY}|{_SPACING}", "")
        if decimal:
            texts = pc.replace_substring(texts, "," if decimal == "." else ".", "")
        return texts

    def judged() -> list[str]:
        firsts = (chunk.dictionary[:_JUDGED_TEXTS] for chunk in column.chunks[:20])
        return [text for texts in firsts for text in bare(texts).to_pylist()]

    decimal = decimal or sheets.grouped_mark(judged())
    reader = sheets.Numbers(sheets.Sheet([], decimal or mark), judged())

    def read_one(text: str) -> float:
        try:
            return reader.read(column.name, text) if sheets.is_number(text) else np.nan
        except InputError:
            problem = 'could be a decimal or in the thousands. Give --decimal "." or --decimal ",".'
            raise InputError(column.name, problem, text) from None

    def read(texts: Texts) -> Array:
        if reader.mark == "." and not reader.is_mixed:
            with suppress(pa.ArrowInvalid):
                texts[:10].cast(pa.float64())  # since a failure on them all is slow
                return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
        texts = bare(texts)
        pattern = _PLAIN if reader.mark == "." else _WITH_COMMA
        is_plain = pc.and_(pc.match_substring_regex(texts, pattern), not reader.is_mixed)
        plain = pc.replace_substring(pc.if_else(is_plain, texts, "nan"), ",", ".")
        numbers = plain.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
        others = np.flatnonzero(np.isnan(numbers))
        numbers[others] = [*map(read_one, texts.take(others).to_pylist())]
        return numbers

    numbers = column.mapped(read)
    if len(currencies) > 1:
        found = " and ".join(sorted(currencies))
        raise InputError(column.name, f"mixes the currencies {found}. Convert to one.")
    numbers[~(np.abs(numbers) < MAX_PAYOFF)] = np.nan
    return numbers


def check_readable(column: Column, values: Array, thing: str, fix: str) -> Mask:
    """[row]: the cells that have words where a value should be. More than a few are an error."""
    if not (is_missing := np.isnan(values)).any():
        return is_missing
    unread = is_missing & ~column.mapped(are_blank)
    if unread.sum() > max(3, 0.02 * len(values)) or (unread.any() and is_missing.all()):
        row = int(unread.argmax())
        problem = f"is not a {thing}, and {unread.sum():,} of {len(values):,} rows are like it."
        raise InputError(f"data row {row + 1}, {column.name}", f"{problem} {fix}", column.cell(row))
    return unread


def names_in(column: Column) -> tuple[NDArray[np.int32], list[str]]:
    """[row]: each name's position among the distinct names; and those, in their natural order.

    Names with the same `name_key` are one. "Firm 2" comes before "Firm 10".
    """
    codes, texts = column.coded()
    tidy = [" ".join(unicodedata.normalize("NFC", text).split()) for text in texts]
    uses = np.bincount(codes, minlength=len(tidy))
    keys = [*map(name_key, tidy)]
    spelling = {keys[k]: tidy[k] for k in np.argsort(uses, kind="stable")}
    ordered = sorted(spelling, key=lambda key: re.sub(r"\d+", lambda n: n[0].zfill(20), key))
    position = {key: k for k, key in enumerate(ordered)}
    moved = np.array([position[key] for key in keys], dtype=np.int32)
    return moved[codes], [spelling[key] for key in ordered]


def name_key(name: str) -> str:
    """The same for names that differ only in case, spacing, width or a last full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".\0")
