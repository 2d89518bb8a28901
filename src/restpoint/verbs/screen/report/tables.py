"""The tables of a screen."""

from collections.abc import Iterator
from textwrap import fill

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.table import Table, some_of
from restpoint.results.wording import figure
from restpoint.verbs.screen.report.as_json import by_product
from restpoint.verbs.screen.report.reasons import name_of, ranked, reasons

_MOST_ROWS = 10


def ranking(facts: Facts) -> Iterator[Table]:
    rows = [
        {"rank": str(series["rank"].item()), "series": fill(name_of(series), 28), "why": why}
        for series in ranked(facts, _MOST_ROWS)
        if (
            why := "\n".join(
                fill(own, 64, subsequent_indent="    ") for own in reasons(facts, series)
            )
        )
    ]
    note = some_of(len(rows), int(facts["groups"]["flagged_firms"].sum()))
    order = (
        "Series with more flags come first, and then those least like chance; each firm comes "
        "once before any comes twice."
    )
    yield Table("ranking", "What to look at first", rows, f"{order} {note}".strip())


def tables(facts: Facts) -> Iterator[Table]:
    yield from (_products(facts), _reactions(facts["groups"]))


def _products(facts: Facts) -> Table:
    products = by_product(facts["series"]).sort_values("series", ascending=False, kind="stable")
    rows = [
        {
            "product": own.Index or "all",
            "series": f"{own.series:,}",
            "rises": f"{own.rises:,}",
            "mean rise": figure(own.mean_rise),
            "falls": f"{own.falls:,}",
            "mean fall": figure(own.mean_fall),
            "cycling": f"{own.cycling:,}",
            "breaks": f"{own.regime_break:,}",
            "adoption": f"{own.adoption:,}",
            "lead or follow": f"{own.leadership:,}",
        }
        for own in products[:_MOST_ROWS].itertuples()
    ]
    note = f"The last four columns count flagged series. {some_of(len(rows), len(products))}"
    return Table("products", "Price changes by product", rows, note.strip())


def _reactions(groups: xr.Dataset) -> Table:
    tested = np.flatnonzero(groups["reacting_q"].notnull())
    order = np.lexsort(
        (-groups["rival_reaction"].values[tested], groups["reacting_q"].values[tested])
    )
    rows = [
        {
            "group": fill(name_of(group), 36),
            "firms": f"{group['firms'].item():,}",
            "owners": f"{group['owners'].item():,}",
            "own last price": f"{group['own_reaction'].item():z.2f}",
            "rivals' last price": f"{group['rival_reaction'].item():z.2f}",
            "standard error": f"{group['standard_error'].item():.2f}",
            "flagged": "yes" if group["reacting"] else "no",
        }
        for group in (groups.isel(group=k) for k in tested[order[: _MOST_ROWS // 2]])
    ]
    note = "Slopes of a firm's price on last period's prices, with firm effects."
    return Table(
        "reactions",
        "Reactions to rivals",
        rows,
        f"{note} {some_of(len(rows), len(tested))}".strip(),
    )
