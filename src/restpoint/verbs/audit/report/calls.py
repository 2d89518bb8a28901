"""How pricing code was probed."""

from collections.abc import Iterator
from typing import Any

from restpoint.results.facts import Facts
from restpoint.results.plain import plain
from restpoint.results.wording import count, figure


def sentences(facts: Facts) -> Iterator[str]:
    calls = facts["calls"]
    about, made = calls.attrs, calls.sizes["call"] - calls.attrs["reused"]
    given = f"with {about['inputs']}" if about["inputs"] else "with no input"
    reused = f", and {about['reused']:,} saved answers were used again" if about["reused"] else ""
    yield f"The code {about['functions']} was called {count(made, 'time')} {given}{reused}."
    if about["is_random"]:
        yield (
            "Its answers are random, so its policy is estimated, and rare departures are left out."
        )
    elif about["repeats"]:
        yield f"Asked again {count(about['repeats'], 'time')}, it always gave the same answer."
    else:
        yield "No call was left to ask it twice, so it is taken not to be random."
    if about["furthest"]:
        yield f"Its prices were moved to the grid, by at most {figure(about['furthest'], 2)}."
    if about["lacking"]:
        yield (
            f"It would take {about['lacking']:,} more calls to cover every state, and so to test "
            "other starting prices and whether the outcome is an equilibrium."
        )


def calls_json(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    calls = facts["calls"]
    told = {name: plain(calls.attrs[name]) for name in ("reused", "repeats", "lacking")}
    made = calls.sizes["call"] - told["reused"]
    return {"calls": {"made": made, **told, "is_random": bool(calls.attrs["is_random"])}}
