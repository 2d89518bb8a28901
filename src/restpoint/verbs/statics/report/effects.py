"""The effects of the remedies and their rank, in sentences, tables and JSON."""

import json
import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from restpoint.results.facts import LEAST_SETTLED, Facts
from restpoint.results.plain import plain, rows
from restpoint.results.table import Table
from restpoint.results.wording import figure, listing

LABELS = {
    "consumer_surplus": "consumer surplus",
    "price": "price",
    "earned_gain": "earned gain",
    "profit_gain": "profit gain",
    "payoff": "mean payoff",
    "collusion": "share that collude",
}
SHARES = ("earned_gain", "profit_gain", "collusion")
TIMINGS = {"from-start": "from the start", "after-learning": "on firms that have already learnt"}
_MANY = 0.2  # a share of runs


def has_effects(facts: Facts) -> bool:
    """False for results in format 1."""
    return "rank" in facts["remedies"]


def groups(facts: Facts) -> Iterator[tuple[str, xr.Dataset]]:
    """The rows that are ranked together, in order, with the words that tell them from others."""
    data = facts["remedies"]
    timings = dict.fromkeys(data["imposed"].values.tolist())
    for learner, timing in product(data["learner"].values.tolist(), timings):
        group = data.sel(learner=learner).isel(market=(data["imposed"] == timing).values)
        words = [f"for {learner}"] if data.sizes["learner"] > 1 else []
        words += [f"imposed {TIMINGS[timing]}"] if [*timings] != ["from-start"] else []
        yield ", ".join(words), group.isel(market=group["rank"].values.argsort(kind="stable"))


def shown_measures(data: xr.Dataset) -> list[str]:
    """The criterion, and then the others of most interest that the game has."""
    gain = (
        "earned_gain"
        if "earned_gain_change" in data and data["earned_gain_change"].notnull().all()
        else "profit_gain"
    )
    names = dict.fromkeys([data.attrs["criterion"], "price", gain])
    return [name for name in names if f"{name}_change" in data] or ["payoff"]


def short_name(row: xr.Dataset) -> str:
    return str(row["market"].item()).removesuffix(", after learning")


def level(name: str, value: float) -> str:
    return f"{value:z.0%}" if name in SHARES and np.isfinite(value) else figure(value)


def change(name: str, row: xr.Dataset) -> tuple[str, str]:
    """An effect and its interval. The interval is empty if it has no width."""
    mean, low, high = (row[f"{name}_change{end}"].item() for end in ("", "_low", "_high"))
    if not np.isfinite(mean):
        return "-", ""
    scale = 100 if name in SHARES else 1
    size = max(abs(mean) / 10, np.nan_to_num(high - low)) * scale
    digits = max(0, 1 - math.floor(math.log10(size))) if size else 0
    digits = min(digits, 1) if name in SHARES else digits
    texts = [f"{value * scale:+z,.{digits}f}" for value in (mean, low, high)]
    interval = f"{texts[1]} to {texts[2]}" if np.isfinite(low) and texts[1] != texts[2] else ""
    return texts[0] + (" points" if name in SHARES else ""), interval


def _quoted(group: xr.Dataset, chosen: Any, last: str = "and") -> str:
    names = dict.fromkeys(short_name(group.isel(market=k)) for k in np.flatnonzero(chosen))
    return listing([f'"{name}"' for name in names], last)


def sentences(facts: Facts) -> Iterator[str]:
    data = facts["remedies"]
    criterion, gainer = data.attrs["criterion"], data.attrs["gainer"]
    if len({*data["changes"].values}) == 1:
        return
    if not criterion:
        yield "This game has no buyers and no profit gain, so the changes are not ranked."
        return
    for words, group in groups(facts):
        opening = f"{words[0].upper()}{words[1:]}: " if words else ""
        text = " ".join(_ranking(group, criterion, gainer))
        yield opening + (text[0].lower() + text[1:] if opening else text)
    if criterion != "consumer_surplus" and gainer == "buyers":
        yield (
            "The game defines no consumer surplus, so the changes are ranked by "
            f"{LABELS[criterion]}."
        )


def _ranking(group: xr.Dataset, criterion: str, gainer: str) -> Iterator[str]:
    usual, helps = group.isel(market=0), group["helps"].values
    best = group.isel(market=int(helps.argmax()))
    if not helps.any():
        yield f"No change is shown to help {gainer}."
    else:
        mean, interval = change(criterion, best)
        before, after = (
            level(criterion, row[f"expected_{criterion}"].item()) for row in (usual, best)
        )
        within = f", 95% interval {interval}" if interval else ""
        verb = "helps" if best["rank"] == 1 else "is shown to help"
        yield (
            f'The change that {verb} {gainer} most is "{short_name(best)}": '
            f"{LABELS[criterion]} goes from {before} to {after} ({mean}{within})."
        )
        tied = best["tied"].sel(other=group["market"].values).values & (group["rank"].values > 0)
        if tied.any():
            yield f"It cannot be told apart from {_quoted(group, tied, 'or')}."
        if (others := helps & ~tied & (group["rank"].values > best["rank"].item())).any():
            yield f"Less help comes from {_quoted(group, others)}."
    if (
        unclear := (group["rank"].values > 0) & ~helps & ~group["backfires"].values
    ).any() and helps.any():
        yield f"No effect is shown for {_quoted(group, unclear, 'or')}."
    if (backfires := group["backfires"].values).any():
        verb = "backfire" if backfires.sum() > 1 else "backfires"
        yield f"{_quoted(group, backfires)} {verb}, and would leave {gainer} worse off."


def cautions(facts: Facts) -> Iterator[str]:
    data = facts["remedies"]
    if (cut := (data["cut_off"] > _MANY).any("learner").values).any():
        yield (
            f"With {_quoted(data, cut)}, up to {data['cut_off'].max().item():.0%} of runs were cut "
            "off to save time, and count with their last policies. `remedies.periods` lifts the "
            "limit."
        )
    if (moving := (data["settled"] < LEAST_SETTLED).any("learner").values & ~cut).any():
        where = "In every variant" if moving.all() else f"With {_quoted(data, moving)}"
        yield f"{where}, many runs had not settled, so their last policies may mislead."
    if (moved := data["moves_benchmarks"].any("learner").values).any():
        yield (
            f"With {_quoted(data, moved)}, the static Nash equilibrium or the joint optimum moves, "
            "so compare prices and surplus there, not gains."
        )


def tables(facts: Facts) -> Iterator[Table]:
    data = facts["remedies"]
    for number, (words, group) in enumerate(groups(facts), start=1):
        lines = [_line(group, k, shown_measures(data)) for k in range(group.sizes["market"])]
        counts = " to ".join(
            dict.fromkeys(f"{size:,}" for size in np.sort(group["samples"].values)[[0, -1]])
        )
        source = "simulated runs each, with the same random numbers"
        if group["method"][0] == "predicted":
            source = "uniformly drawn starts of the ODE each"
        note = f"Means over {counts} {source}. Below each is its change, with a 95% interval."
        if any("=" in line.get("rank", "") for line in lines):
            note += " A rank is followed by those that it cannot be told apart from."
        title = "Remedies: the effect of each change" + (f", {words}" if words else "")
        yield Table("effects" if number == 1 else f"effects_{number}", title, lines, note)


def _line(group: xr.Dataset, position: int, measures: list[str]) -> dict[str, str]:
    row, line = group.isel(market=position), {}
    if group.attrs["criterion"]:
        ranks = group["rank"].values[row["tied"].sel(other=group["market"].values).values]
        ties = ", ".join(map(str, ranks[ranks > 0]))
        line["rank"] = (
            f"{row['rank'].item()}" + (f"\n(= {ties})" if ties else "") if position else ""
        )
    line["change"] = short_name(row) + ("\n(backfires)" if row["backfires"] else "")

    def with_change(name: str) -> str:
        mean, interval = change(name, row)
        below = f"\n{mean}" + (f"\n({interval})" if interval else "")
        return level(name, row[f"expected_{name}"].item()) + (below if position else "")

    line |= {LABELS[name]: with_change(name) for name in measures}
    if "collusion_change" in group:
        line |= {
            LABELS["collusion"]: with_change("collusion"),
            "verdict": row["verdict"].item().replace("-", " "),
        }
    return line


def mildest_sentences(facts: Facts) -> Iterator[str]:
    data, about = facts["mildest"], facts["mildest"].attrs
    name, parameter, found = about["measure"], about["parameter"], about["mildest"]
    bound = "least" if about["at_least"] else "most"
    target = f"the target, a {LABELS[name]} of at {bound} {level(name, about['target'])}"
    late = f", imposed {TIMINGS[about['imposed']]}," if about["imposed"] != "from-start" else ""
    if not np.isfinite(found):
        ends = " to ".join(f"{end:g}" for end in data["level"].values[[0, -1]])
        yield f"No level of {parameter} from {ends}{late} is shown to reach {target}."
        return
    mean, low, high = (
        level(name, data[key].sel(level=found).item()) for key in ("mean", "low", "high")
    )
    within = f" (95% interval {low} to {high})" if low != high else ""
    yield (
        f"The mildest level of {parameter} that{late} is shown to reach {target}, is {found:g}. "
        f"It gives {mean}{within}."
    )
    if np.isfinite(about["missed"]):
        yield f"The next milder level tried, {about['missed']:g}, is not shown to reach it."
    else:
        yield "That is the mild end of the range, so a milder level may do too."
    if (most := data["cut_off"].max().item()) > _MANY:
        yield f"At some levels {most:.0%} of runs were cut off. `remedies.periods` lifts the limit."


def mildest_tables(facts: Facts) -> Iterator[Table]:
    data, name = facts["mildest"], facts["mildest"].attrs["measure"]
    lines = [
        {
            data.attrs["parameter"]: f"{row['level']:g}",
            LABELS[name]: level(name, row["mean"]),
            "95% interval": f"{level(name, row['low'])} to {level(name, row['high'])}",
            "reaches the target": "yes" if row["reaches"] else "no",
        }
        for row in data.to_dataframe().reset_index().to_dict("records")
    ]
    yield Table("mildest", "The levels tried, from mild to strict", lines)


def remedies_json(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    data = facts["remedies"]
    cells = data.stack(cell=("market", "learner")).reset_index("cell")
    names = [str(name) for name in cells.data_vars if name != "tied"]
    found: dict[str, Any] = {
        "remedies": rows(facts, cells, "market", "learner", "imposed", "changes", *names)
    }
    if has_effects(facts):
        for row, tied in zip(
            found["remedies"], cells["tied"].transpose("cell", ...).values, strict=True
        ):
            row |= {"changes": json.loads(row["changes"]), "tied_with": plain(data["other"][tied])}
        found["remedies_ranked_by"] = data.attrs["criterion"] or None
    if "mildest" in facts:
        levels = facts["mildest"]
        about = {
            key: plain(levels.attrs[key]) for key in ("parameter", "measure", "target", "imposed")
        }
        tried = rows(facts, levels, "level", *map(str, levels.data_vars))
        found["mildest"] = about | {"level": plain(levels.attrs["mildest"]), "tried": tried}
    return found
