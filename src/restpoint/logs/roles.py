"""Finds a log's header, and the columns that hold the time, the firm, the price and the rest."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from restpoint.core.arrays import Array
from restpoint.core.columns import Source
from restpoint.core.errors import InputError, suggest
from restpoint.logs.cells import kind_of, kind_of_column
from restpoint.logs.options import LogOptions

# Tried in this order on a name in lower case, with spaces between its words.
_WORDS = {
    "other": r"\b(lat|latitude|lon|lng|longitude|address|changed?|share|profits?|revenue|sales"
    r"|quantity|volume|demand|units|stock|rank|rating|reviews?|notes?|comments?|currency)\b"
    r"(?! price)|change$|shipping|delivery",
    "cost": r"costs?\b|wholesale|\b(mc|tgp|rack)\b",
    "time": r"date|time|period|\b(t|day|week|month|quarter|year|hour|round|step|tick|datum)\b",
    "price": r"price|preis|prix|precio|prezzo|\b(p|fare|rate|bid|tariff|output)\b",
    "owner": r"\b(owner|parent|brand|chain|operator|group)\b",
    "market": r"\b(market|run|session|post ?code|zip|suburb|city|town|county|district|area|region"
    r"|state|country|location)\b",
    "product": r"\b(product|item|sku|asin|ean|upc|fuel|grade|good|article|route|commodity)",
    "firm": r"\b(firm|seller|station|site|store|shop|retailer|vendor|merchant|outlet|player|agent"
    r"|supplier|carrier|airline|hotel|bidder|competitor|company|id|name)",
}
_MARKETS = ("market", "run", "session", "code", "zip", "suburb", "city", "town")  # the best first
_NOT_CURRENT = re.compile(r"\b(last|previous|prev|lag|old|list|rival|competitor|min|max)\b")
_CALENDAR = ("year", "month", "day", "hour")
_SIZE_GAP = 3
_TITLE_ROWS = 50
_LEAST_PERIODS_ACROSS = 4


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", name)
    return " ".join(re.split(r"[\W_]+", spaced.casefold())).strip()


def role_of(name: str) -> str:
    """What a column's name says that it holds; empty if it says nothing."""
    return next((role for role, words in _WORDS.items() if re.search(words, _words(name))), "")


def find_header(rows: list[list[str]]) -> tuple[int, bool]:
    """The position of the table's first row, under any title; and whether that row is a header."""
    body = rows[min(len(rows) // 2, _TITLE_ROWS) :][:200]
    width = max(map(len, body))
    kinds = [kind_of_column(row[k] for row in body if k < len(row)) for k in range(width)]
    figures = [k for k, kind in enumerate(kinds) if kind in ("number", "date")]

    def is_data(row: list[str]) -> bool:
        fits = [k < len(row) and kind_of(row[k]) == kinds[k] for k in figures]
        names_periods = kinds[0] == "text" and role_of(row[0]) and periods_across(row)
        is_title = len(figures) == 1 and sum(map(bool, row)) < width - 1
        return any(fits[:1]) and sum(fits) >= min(2, len(fits)) and not (names_periods or is_title)

    first = next((k for k, row in enumerate(rows) if is_data(row)), min(1, len(rows) - 1))
    above = [
        k
        for k, row in enumerate(rows[:first])
        if 2 * sum(map(bool, row)) >= sum(kind != "blank" for kind in kinds)
        and (
            periods_across(row)
            or not figures
            or kind_of([*row, *[""] * width][figures[0]]) != kinds[figures[0]]
        )
    ]
    if not above:
        return (first if figures else 0), not figures
    # Of a header and a line of units under it, the header has more of the known names.
    return max(above, key=lambda k: (len({*map(role_of, rows[k])} - {""}), k)), True


def periods_across(header: Sequence[str]) -> list[int]:
    """The columns that are each one date or period, in a table with a row for each firm."""
    dated = [k for k, name in enumerate(header) if kind_of(name) == "date"]
    if len(dated) >= _LEAST_PERIODS_ACROSS:
        return dated
    numbered = [k for k, name in enumerate(header) if name.isdecimal()]
    steps = {*np.diff([float(header[k]) for k in numbered])}
    return numbered if len(numbered) >= _LEAST_PERIODS_ACROSS and steps == {1} else []


class Roles(NamedTuple):
    """The positions of the columns in each role."""

    time: list[int]  # none if the rows are the periods in order, or if `across`
    price: list[int]
    cost: list[int]
    labels: dict[str, int]  # of the firm, the product, the market and the owner, where it has them
    across: bool  # whether each price column is a period


class ColumnFinder:
    """Assigns roles: first as the user says, then by the columns' names, then by their contents."""

    def __init__(self, source: Source, options: LogOptions) -> None:
        self._source, self._names = source, source.names
        self.kinds = [*map(kind_of_column, source.sample)]
        self._named = [*map(role_of, source.names)]
        self._roles = {
            role: self._given(role, name)
            for role in ("time", "price", "cost", "firm", "product", "market", "owner")
            if (name := getattr(options, role)) is not None
        }

    def position(self, option: str, name: str) -> int:
        plain = [own.casefold() for own in self._names]
        if (wanted := " ".join(name.split()).casefold()) in plain:
            return plain.index(wanted)
        if wanted.isdecimal() and 1 <= int(wanted) <= len(plain):
            return int(wanted) - 1
        raise InputError(
            option, f"is no column of the log. {suggest(name, self._names[:30])}", name
        )

    def _given(self, role: str, name: str | int) -> list[int]:
        if (name := str(name)).casefold() == "none" and role != "price":
            return []
        is_one = name in self._names or role not in ("time", "price", "cost")
        return [self.position(role, own) for own in ([name] if is_one else name.split(","))]

    def _free(self, *kinds: str, named: str | None = None) -> list[int]:
        taken = {k for own in self._roles.values() for k in own}
        return [
            k
            for k, kind in enumerate(self.kinds)
            if kind in kinds and k not in taken and named in (None, self._named[k])
        ]

    def _distinct(self, k: int) -> int:
        return len({*self._source.sample[k]})

    def _values(self, k: int) -> Array:
        texts = (re.sub(r"[^-\d.,e]", "", text) for text in self._source.sample[k])
        found = pd.to_numeric([text.replace(",", ".") for text in texts], errors="coerce")
        return np.asarray(found[np.isfinite(found)], dtype=float)

    def _is_whole(self, k: int) -> bool:
        return not (self._values(k) % 1).any()

    def find(self) -> Roles:
        roles = self._roles
        is_named = self._source.has_header and not {"time", "price"} & roles.keys()
        across = periods_across(self._names) if is_named else []
        if across and (self._free("date", "number", named="time") or "date" in self.kinds):
            across = []  # they are firms with numbers for names
        if across:
            roles |= {"time": [], "price": across}
        for role, finder in {
            "time": self._time,
            "cost": lambda: self._free("number", named="cost"),
            "product": lambda: self._label("product"),
            "market": self._market,
            "firm": self._firm,
            "owner": lambda: self._label("owner") if roles["firm"] else [],
            "price": self._prices,
        }.items():
            if role not in roles:
                roles[role] = finder()
        if not roles["price"]:
            known = ", ".join(self._names[:12])
            raise InputError(
                "", f"has no column of prices. Its columns are {known}. Name one with --price."
            )
        if len(roles["cost"]) not in (0, 1, len(roles["price"])):
            costs = ", ".join(self._names[k] for k in roles["cost"])
            raise InputError(
                "", f"has several costs: {costs}. Name one with --cost, or give --cost none."
            )
        labels = {
            role: own[0] for role in ("market", "firm", "product", "owner") if (own := roles[role])
        }
        return Roles(roles["time"], roles["price"], roles["cost"], labels, bool(across))

    def _time(self) -> list[int]:
        numbers = self._free("number", named="time")
        by_word = {_words(self._names[k]): k for k in numbers}
        if dates := self._free("date", named="time") or self._free("date"):
            first = max(dates, key=self._distinct)
            if any(":" in text for text in self._source.sample[first]):
                return [first]
            return [
                first,
                *(self._free("clock") or [by_word[k] for k in {"hour"} & {*by_word}])[:1],
            ]
        if {"year", "month"} <= by_word.keys():
            return [by_word[word] for word in takewhile(by_word.__contains__, _CALENDAR)]
        if "year" in by_word and (
            parts := [by_word[k] for k in ("week", "quarter") if k in by_word]
        ):
            return [by_word["year"], parts[0]]
        if numbers:
            return [max(numbers, key=self._distinct)]
        if texts := self._free("text", "clock", named="time"):
            return texts[:1]  # which is then refused, with its first cell
        whole = filter(self._is_whole, self._free("number", named=""))
        has_price = bool(self._free("number", named="price"))
        # A column of row numbers under a blank heading is the last choice.
        row_numbers = 0 if self._source.has_header and self._names[0] == "column 1" else None
        for k in sorted(whole, key=lambda k: (k == row_numbers, -has_price * self._distinct(k))):
            values = np.unique(self._values(k))
            is_even = len(values) > 2 and np.mean(np.diff(values) == np.diff(values).min()) > 0.8
            is_unnamed = self._names[k] == "column 1" and len(self._names) > 1
            is_key = len(values) == len(self._source.sample[k])
            if (is_even and (is_key or is_unnamed or has_price)) or (is_unnamed and is_key):
                return [k]
        return []

    def _label(self, role: str) -> list[int]:
        """Of several columns, one of identifiers is best, and then the one with most values."""

        def rank(k: int) -> tuple[bool, bool, int]:
            words = _words(self._names[k])
            return words not in ("id", "name"), words.endswith("id"), self._distinct(k)

        found = [k for k in self._free("text", "number", named=role) if self._is_label(k)]
        return [max(found, key=rank)] if found else []

    def _is_label(self, k: int) -> bool:
        """A column such as "firm 1" or "store_a" may hold that firm's prices."""
        if self.kinds[k] == "text":
            return True
        is_one_of_many = re.search(r" (\d+|[a-z])$", _words(self._names[k]))
        has_price = bool(self._roles.get("price") or self._free("number", named="price"))
        return self._is_whole(k) and not is_one_of_many and (has_price or self._time_repeats)

    @cached_property
    def _time_repeats(self) -> bool:
        times = [*zip(*(self._source.sample[k] for k in self._roles["time"]), strict=True)]
        return len({*times}) < 0.9 * len(times)

    def _market(self) -> list[int]:
        def rank(k: int) -> int:
            name = _words(self._names[k])
            return next((n for n, word in enumerate(_MARKETS) if word in name), len(_MARKETS))

        found = filter(self._is_label, self._free("text", "number", named="market"))
        return sorted(found, key=rank)[:1]

    def _firm(self) -> list[int]:
        if found := self._label("firm") or self._label("owner"):
            return found
        if len(self._roles.get("price") or self._free("number", named="price")) > 1:
            return []
        unnamed = [k for k in self._free("text", "number", named="") if self._is_label(k)]
        texts = [k for k in unnamed if self.kinds[k] == "text" and "" not in self._source.sample[k]]
        is_named = self._roles.get("price") or self._free("number", named="price")
        if not (self._time_repeats or is_named) and len(self._free("number")) > 1:
            return []  # the columns are firms, and any text is a note
        if not texts and self._time_repeats and len(self._free("number")) > 1:
            return sorted(unnamed, key=self._distinct)[:1]
        if len(texts) > 1 and not (self._roles["product"] or self._source.has_header):
            self._roles["product"] = texts[1:2]
        return texts[:1]

    def _prices(self) -> list[int]:
        is_long = bool(self._roles["firm"])
        if named := self._free("number", named="price"):
            current = [k for k in named if not _NOT_CURRENT.search(_words(self._names[k]))]
            exact = [k for k in named if _words(self._names[k]) == "price"]
            return (exact[:1] or current or named) if is_long else named
        found = [
            k
            for k in self._free("number")
            if self._named[k] not in ("other", "time", "cost") and {*self._values(k)} - {0, 1}
            if not (self._source.has_header and self._names[k] == "column 1")
        ]
        return self._likeliest_prices(found)

    def _likeliest_prices(self, columns: list[int]) -> list[int]:
        """Prices are of one size. Unlike codes they have decimals, and unlike sales they recur."""
        sizes = {k: float(np.median(np.abs(self._values(k)))) for k in columns}
        groups: list[list[int]] = []
        for k in sorted(columns, key=sizes.__getitem__):
            if not groups or sizes[k] > _SIZE_GAP * sizes[groups[-1][-1]]:
                groups.append([])
            groups[-1].append(k)
        half = len(self._source.sample[0]) / 2
        for is_like_price in (lambda k: not self._is_whole(k), lambda k: self._distinct(k) < half):
            groups = [own for own in groups if any(map(is_like_price, own))] or groups
        if len(groups) > 1:
            names = ", ".join(self._names[k] for k in columns[:12])
            raise InputError(
                "", f"has numbers of unlike sizes in {names}. Say which are prices with --price."
            )
        return sorted(groups[0]) if groups else []
