"""A log's cells as rows with a series, a time and a price, whatever the layout of its table."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.core.columns import Column, Source
from restpoint.core.cores import Progress
from restpoint.core.errors import InputError, suggest
from restpoint.logs.cells import check_readable, kind_of, name_key, names_in, numbers_in
from restpoint.logs.options import LogOptions
from restpoint.logs.roles import ColumnFinder, Roles
from restpoint.logs.times import Times, read_times

MAX_PRICES = 20_000_000
WORDS = "words in place of a price"
MAX_SERIES = 250_000
_NO_OWNER = {
    "",
    "independent",
    "independents",
    "unbranded",
    "unknown",
    "none",
    "other",
    "n/a",
    "na",
    "-",
}

type _Names = tuple[NDArray[np.int32], list[str]]  # as `names_in` gives them


class Rows(NamedTuple):
    """Arrays by row, which are at first in the file's own order."""

    labels: pd.DataFrame  # as in `PriceLog`
    series: NDArray[np.int32]
    times: Times
    prices: Array
    costs: Array | None
    is_wide: bool
    how_read: list[str]
    left_out: Counter[str]

    def narrowed(self, chosen: Indexes | Mask) -> Rows:
        """The chosen rows. They overwrite these, since a log may fill much of the memory."""

        def moved(array: Any) -> Any:
            kept = array[chosen]
            array[: len(kept)] = kept
            return array[: len(kept)]

        return self._replace(
            series=moved(self.series),
            times=self.times._replace(values=moved(self.times.values)),
            prices=moved(self.prices),
            costs=None if self.costs is None else moved(self.costs),
        )


def read_rows(source: Source, options: LogOptions, progress: Progress) -> Rows:
    if not source.sample or not source.sample[0]:
        raise InputError("", "has no rows of prices.")
    finder = ColumnFinder(source, options)
    roles = finder.find()
    wanted = _conditions(finder, roles, options)
    if (size := source.rows * len(roles.price)) > MAX_PRICES * 1.01:  # the rows are only estimated
        problem = f"has about {size:,} prices, and the limit is {MAX_PRICES:,}."
        raise InputError("", f"{problem} Split it by product, market or year.")
    used = [*roles.time, *roles.price, *roles.cost, *roles.labels.values()]
    columns = source.read([*used, *wanted], progress)
    left_out: Counter[str] = Counter()

    def numbers(positions: list[int], thing: str) -> tuple[Array, Mask]:
        parts = [numbers_in(columns[k], source.mark, options.decimal) for k in positions]
        fix = f"Give numbers, or name another column with --{thing}."
        unread = [
            check_readable(columns[k], own, thing, fix)
            for k, own in zip(positions, parts, strict=True)
        ]
        return np.stack(parts), np.stack(unread)

    prices, unread = numbers(roles.price, "price")  # [column, row]
    costs = np.broadcast_to(numbers(roles.cost, "cost")[0], prices.shape) if roles.cost else None
    times = _times(source, roles, columns, finder.kinds, options, prices.shape[1])
    names = {role: names_in(columns[k]) for role, k in roles.labels.items()}
    kept = np.ones(prices.shape, dtype=bool)
    causes = {"not among those asked for": ~_chosen(columns, wanted, prices.shape[1])}
    causes["no time"] = np.isnan(times.values)
    if "firm" in names and "" in names["firm"][1][:1]:
        causes["no firm"] = names["firm"][0] == 0
    columns.clear()
    pa.default_memory_pool().release_unused()
    for cause, rows in causes.items():
        left_out[cause] = int((kept & rows & np.isfinite(prices)).sum())
        kept &= ~rows
    left_out[WORDS] = int((kept & unread).sum())
    if not (kept & np.isfinite(prices)).any():
        raise InputError("", "has no row with both a time and a price.")

    def flat(values: NDArray[Any]) -> NDArray[Any]:
        return np.broadcast_to(values, kept.shape)[kept]

    headings = [source.names[k] for k in roles.price]
    if is_wide := len(headings) > 1 and not roles.across:
        role = "product" if "firm" in names else "firm"
        if role in names or len({*headings}) < len(headings):
            raise InputError(
                "",
                f"has several columns of prices: {', '.join(headings[:9])}. Name one with --price.",
            )
        names[role] = np.arange(len(headings), dtype=np.int32)[:, None], headings
    names = {role: (flat(codes), texts) for role, (codes, texts) in names.items()}
    series, labels = _series(names, int(kept.sum()), options.owner is not None)
    return Rows(
        labels,
        series,
        times._replace(values=flat(times.values)),
        flat(prices),
        None if costs is None else flat(costs),
        is_wide or roles.across,
        [*_told(source, roles, times, used, labels)],
        left_out,
    )


def _conditions(finder: ColumnFinder, roles: Roles, options: LogOptions) -> dict[int, list[str]]:
    wanted: dict[int, list[str]] = {}
    for condition in options.only or ():
        name, equals, value = condition.partition("=")
        if not equals:
            raise InputError("only", "should be COLUMN=VALUE, as in product=diesel.", condition)
        position = roles.labels[name] if name in roles.labels else finder.position("only", name)
        wanted.setdefault(position, []).append(" ".join(value.split()))
    return wanted


def _chosen(columns: Mapping[int, Column], wanted: Mapping[int, list[str]], rows: int) -> Mask:
    chosen = np.ones(rows, dtype=bool)
    for k, values in wanted.items():
        codes, texts = names_in(columns[k])
        plain = [*map(name_key, texts)]
        for value in values:
            if name_key(value) not in plain:
                problem = f"is in no row. {suggest(value, texts[:30])}"
                raise InputError(f"only {columns[k].name}", problem, value)
        chosen &= np.isin(codes, [plain.index(name_key(value)) for value in values])
    return chosen


def _times(
    source: Source,
    roles: Roles,
    columns: Mapping[int, Column],
    kinds: list[str],
    options: LogOptions,
    rows: int,
) -> Times:
    """Its values broadcast to [price column, row]."""
    if roles.across:
        header = [source.names[k] for k in roles.price]
        times = read_times(
            [Column.of("the header", header)], [kind_of(header[0])], ".", options.dates
        )
        return times._replace(values=times.values[:, None])
    if roles.time:
        own = [columns[k] for k in roles.time]
        return read_times(own, [kinds[k] for k in roles.time], source.mark, options.dates)
    if roles.labels:
        known = ", ".join(source.names[:12])
        raise InputError(
            "", f"has no column of times. Its columns are {known}. Name one with --time."
        )
    for text in source.moved:
        if any(map(str.isdecimal, text)):
            problem = (
                "has another number of cells than the rest, and no time says where it belongs."
            )
            raise InputError(
                "row", f"{problem} Give it every cell, or add a column of times.", text
            )
    return Times(np.arange(1.0, rows + 1), False)


def _series(
    names: Mapping[str, _Names], rows: int, owner_is_given: bool
) -> tuple[NDArray[np.int32], pd.DataFrame]:
    """[row]: its series, numbered by product, market and firm; and each series' labels."""
    series = np.zeros(rows, dtype=np.int64)
    for codes, texts in (names[role] for role in ("product", "market", "firm") if role in names):
        series = pd.factorize(series * len(texts) + codes, sort=True)[0]
    if (count := int(series.max()) + 1) > MAX_SERIES:
        problem = f"has {count:,} series of one firm and product, and the limit is {MAX_SERIES:,}."
        raise InputError("", f"{problem} Check --firm and --product, or choose some with --only.")
    last = np.zeros(count, dtype=np.intp)
    np.maximum.at(last, series, np.arange(rows))
    labels = pd.DataFrame(dict.fromkeys(("firm", "product", "market", "owner"), ""), range(count))
    for role, (codes, texts) in names.items():
        labels[role] = np.array(texts, dtype=object)[codes[last]]
    labels["owner"] = labels["owner"].mask(labels["owner"].str.casefold().isin(_NO_OWNER), "")
    # In a shop's log, a column of brands describes the products.
    if (
        not owner_is_given
        and (labels.groupby(["market", "firm"])["owner"].nunique() > 1).mean() > 0.2
    ):
        labels["owner"] = ""
    return series.astype(np.int32), labels


def _told(
    source: Source, roles: Roles, times: Times, used: list[int], labels: pd.DataFrame
) -> Iterator[str]:
    def named(positions: Sequence[int]) -> str:
        shown = [
            f'"{source.names[k]}"' if source.has_header else source.names[k] for k in positions[:6]
        ]
        return ", ".join(shown) + (f" and {len(positions) - 6:,} more" if positions[6:] else "")

    if roles.across:
        parts = ["each column of prices is a period"]
    else:
        parts = [f"the time is {named(roles.time)}" if roles.time else "each row is a period"]
    parts[0] += f", read {times.order}" if times.order else ""
    parts += [
        f"the {role} is {named([k])}"
        for role, k in roles.labels.items()
        if role != "owner" or labels["owner"].any()
    ]
    if len(roles.price) == 1:
        parts.append(f"the price is {named(roles.price)}")
    elif not roles.across:
        each = "product" if "firm" in roles.labels else "firm"
        parts.append(f"{named(roles.price)} are each one {each}'s prices")
    if roles.cost:
        parts.append(f"the cost is {named(roles.cost)}")
    yield (
        ("In the log, " if source.has_header else "The log has no header: ")
        + "; ".join(parts)
        + "."
    )
    if unused := [k for k, cells in enumerate(source.sample) if k not in used and any(cells)]:
        yield f"Not used: {named(unused)}."
