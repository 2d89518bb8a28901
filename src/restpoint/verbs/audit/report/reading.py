"""How a log was read, and what was left out of it. The screen's report has this section too."""

from collections.abc import Iterator
from typing import Any

import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.plain import plain
from restpoint.results.wording import count, listing


def _left_out(log: xr.Dataset) -> dict[str, int]:
    return dict(zip(plain(log["cause"]), plain(log["left_out"]), strict=True))


def sentences(facts: Facts) -> Iterator[str]:
    about = facts["log"].attrs
    unit = "" if about["are_dates"] else "period "
    yield (
        f"Read {count(about['prices'], 'price')} in {about['series']:,} series, from {unit}"
        f"{about['first']} to {about['last']}. {about['how_read']}"
    )
    told = [f"{number:,} ({cause})" for cause, number in _left_out(facts["log"]).items()]
    yield f"Left out: {listing(told)}." if told else "No row was left out."
    if notes := facts.game.attrs.get("notes"):
        yield notes


def log_json(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    about = facts["log"].attrs
    names = "name", "how_read", "prices", "series", "first", "last"
    return {
        "log": {name: plain(about[name]) for name in names} | {"left_out": _left_out(facts["log"])}
    }
