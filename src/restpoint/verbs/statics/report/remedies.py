"""The remedy table, and what it shows."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.results.facts import HIGH_GAIN, Facts
from restpoint.results.table import Table
from restpoint.results.wording import figure, listing


def rest_point_rows(facts: Facts) -> xr.Dataset:
    """Each variant once, since what can be learnt does not depend on when a change is imposed."""
    data = facts["remedies"]
    return (
        data.isel(market=(data["imposed"] == data["imposed"][0]).values)
        if "imposed" in data
        else data
    )


def sentences(facts: Facts) -> Iterator[str]:
    if "profit_gain" not in (data := rest_point_rows(facts)) or not data["rest_points"][0].any():
        return
    gains, markets = data["profit_gain"].values, data["market"].values
    if not (gains[0] > HIGH_GAIN).any():
        if raising := markets[(gains > HIGH_GAIN).any(axis=1)].tolist():
            yield (
                "The search found that the learners compared can settle at a profit gain with "
                f"{_quoted(raising)}, and found no such rest point in the other markets."
            )
        return
    # A variant with no stable rest point may still pay well on a cycle, so it is no proven remedy.
    sure = (gains <= HIGH_GAIN) & ~data["in_doubt"].values & (data["share_cycling"].values == 0)
    never_searched = (data["reason"].values != "").all(axis=0)  # by learner
    if cures := markets[(sure | never_searched).all(axis=1) & sure.any(axis=1)].tolist():
        yield (
            f"With {_quoted(cures)}, the search found no rest point at which any of the learners "
            "compared can settle at a profit gain."
        )
    else:
        yield "No variant in the remedy table is seen to stop every learner from gaining."


def _quoted(names: list[str]) -> str:
    return listing([f'"{name}"' for name in names], "or")


def tables(facts: Facts) -> Iterator[Table]:
    if not (data := rest_point_rows(facts))["rest_points"][0].any() and "rank" in data:
        return
    rows = [
        {"market": market}
        | {
            name: _cell(data.sel(market=market, learner=name))
            for name in data["learner"].values.tolist()
        }
        for market in data["market"].values.tolist()
    ]
    note = (
        f"Shares and means are over up to {data.attrs['starts']} uniformly drawn starts of the ODE."
    )
    if "share_high_gain" in data:
        note += f" A start gains if it rests at a profit gain above {HIGH_GAIN:.0%}."
    yield Table("remedies", "Remedies: what each learner can settle at", rows, note)


def _cell(cell: xr.Dataset) -> str:
    def known(name: str) -> bool:
        return name in cell and bool(np.isfinite(cell[name].item()))

    if cell["reason"].item():
        return "no limiting ODE"
    lines = [
        f"{cell['stable'].item()} of {cell['rest_points'].item()} rest points found are stable"
    ]
    if not cell["rest_points"] and "method" in cell and cell["method"] == "simulated":
        lines = ["no rest point sought or found"]
    if known("profit_gain"):
        lines.append(f"best profit gain {cell['profit_gain'].item():z.0%}")
    if cell.get("nash_learnable"):
        lines.append("static Nash is stable")
    shares = {
        "share_high_gain": "gain",
        "share_cycling": "cycle",
        "share_unresolved": "are unresolved",
    }
    if told := [
        f"{cell[n].item():.0%} {verb}" for n, verb in shares.items() if known(n) and cell[n] > 0
    ]:
        lines.append(f"of starts, {listing(told)}")
    if known("mean_consumer_surplus"):
        lines.append(f"mean consumer surplus {figure(cell['mean_consumer_surplus'].item())}")
    return "\n".join(lines + (["(the search is in doubt)"] if cell["in_doubt"] else []))
