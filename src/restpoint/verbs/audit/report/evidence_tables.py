"""The tables and the JSON of an audit of a log or of partly probed code."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.plain import plain, rows
from restpoint.results.table import Table, some_of
from restpoint.results.wording import figure
from restpoint.verbs.audit.report.evidence import span
from restpoint.verbs.audit.report.tables import DEVIATION_LABELS

_MOST_ROWS = 8
_FIGURES = {"temptation": "gain at once", "punishment": "punishment", "net_gain": "net gain"}


def firms(facts: Facts) -> Iterator[Table]:
    found = facts["evidence"]
    shown = partial(figure, digits=3)
    table = [
        {"firm": name}
        | {heading: span(found[key].sel(player=name), shown) for key, heading in _FIGURES.items()}
        for name in facts.players
    ]
    note = (
        "For one period at the static best response, in discounted profit. Each range covers 95% "
        "of the resamples, with unseen states filled in both ways."
    )
    yield Table(
        "deterrence", "Does undercutting pay?", table * bool(found["temptation"].max() > 0), note
    )


def tables(facts: Facts) -> Iterator[Table]:
    needed, level = facts["needed"], facts["evidence"].attrs["level"]
    table = [
        {
            "firm": own["firm"],
            f"after {level}s": own["last_prices"],
            "deviates to": figure(own["price"]),
            **({"times seen": f"{own['times_seen']:,}"} if "log" in facts else {}),
            "what follows is seen": own["aftermath_seen"],
        }
        for own in rows(facts, needed.isel(need=slice(_MOST_ROWS)), *map(str, needed))
    ]
    yield Table(
        "needed",
        "The deviations that the verdict needs",
        table,
        some_of(len(table), needed.sizes["need"]),
    )
    if "responses" in facts:
        yield _events(facts["responses"], level)


def _events(responses: xr.Dataset, level: str) -> Table:
    table = []
    for name, kind in product(responses["player"].values.tolist(), range(len(DEVIATION_LABELS))):
        own = responses.isel(deviation=kind).sel(player=name, lag=1, side="rivals")
        if events := own["events"].item():
            low, change, high = (
                figure(own[key].item(), 2) for key in ("lowest", "change", "highest")
            )
            band = f"{low} to {high}" if own["lowest"].notnull() else "-"
            table.append(
                {
                    "firm": name,
                    "deviation": DEVIATION_LABELS[kind],
                    "seen": f"{events:,}",
                    f"rivals' next {level}": change,
                    "95% interval": band,
                }
            )
    note = "Changes are against periods with the same earlier prices and no deviation."
    return Table("events", "Deviations in the log, and the reply", table, note)


def evidence_json(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    found = facts["evidence"]
    about = found.attrs
    told = {
        "verdict": about["verdict"],
        "doubts": [*filter(None, about["doubts"].split("\n"))],
        "resamples": dict(zip(plain(found["grade"]), plain(found["draws"]), strict=True)),
        **{name: plain(found[name]) for name in ("profit_gain", *_FIGURES)},
        "needed": rows(facts, facts["needed"], *map(str, facts["needed"])),
    }
    if "log" in facts:
        told |= {
            name: plain(about.get(name, np.nan)) for name in ("memory", "periods", "more_periods")
        }
        told["stable_from"] = about["stable_from"] or None
    if "responses" in facts:
        responses = facts["responses"]
        told["responses"] = [
            {
                "firm": name,
                "deviation": kind,
                "events": own["events"].item(),
                "lags": plain(own["lag"]),
            }
            | {
                side: {
                    key: plain(own[key].sel(side=side)) for key in ("change", "lowest", "highest")
                }
                for side in plain(own["side"])
            }
            for name, kind in product(facts.players, plain(responses["deviation"]))
            for own in [responses.sel(player=name, deviation=kind)]
        ]
    return told
