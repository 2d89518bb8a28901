"""The tables of an audit."""

from collections.abc import Iterator
from textwrap import fill

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.table import Table
from restpoint.results.wording import figure, percent
from restpoint.verbs.audit.report.answer import MEANINGS, counts, mean

DEVIATION_LABELS = (
    "to the static best response",
    "any that competes more",
    "any that competes less (placebo)",
)


def tables(facts: Facts) -> Iterator[Table]:
    yield from (_verdicts(facts["audit"]), _deviations(facts["audit"]))


def test_tables(facts: Facts) -> Iterator[Table]:
    yield _tests(facts["audit"])
    if "controls" in facts:
        yield _controls(facts["controls"])


def _verdicts(audit: xr.Dataset) -> Table:
    rows = [
        {
            "verdict": str(verdict),
            "runs": f"{number:,}",
            "mean profit gain": percent(mean(audit["profit_gain"][audit["verdict"] == verdict])),
            "meaning": fill(MEANINGS[verdict], 48),
        }
        for verdict, number in counts(audit["verdict"]).items()
    ]
    return Table("verdicts", "Is it collusion?", rows)


def _deviations(audit: xr.Dataset) -> Table:
    rows = []
    for k, name in enumerate(DEVIATION_LABELS):
        deviation = audit.isel(deviation=k)
        row = {"deviation": name} | {
            n: percent(mean(deviation[n])) for n in ("punished", "unprofitable", "forgiven")
        }
        rows.append(
            row | {f"rivals' next {audit.attrs['level']}": percent(mean(deviation["reaction"]))}
        )
    note = "Means over the firms, the runs and the states on their paths, from exact calculations."
    return Table("deviations", "One-period deviations", rows, note)


def _tests(audit: xr.Dataset) -> Table:
    def runs(name: str) -> str:
        return f"{audit[name].all('player').mean().item():.1%} of runs"

    def states(name: str) -> str:
        return f"{share:.1%} of states" if np.isfinite(share := mean(audit[name])) else "-"

    found = {
        "no one-period deviation pays": (
            runs("one_period_test"),
            states("one_period_share_off_path"),
        ),
        "no policy at all would pay more": (
            runs("is_best_response"),
            states("best_response_share_off_path"),
        ),
        "value lost to a best response": tuple(
            percent(mean(audit[key])) for key in ("value_lost", "value_lost_off_path")
        ),
    }
    rows = [
        {"test": name, "on the path": on, "off the path": off} for name, (on, off) in found.items()
    ]
    note = "The first test follows the firm's own policy after the deviation, so it is the weaker."
    return Table("tests", "Is it an equilibrium?", rows, note)


def _controls(controls: xr.Dataset) -> Table:
    rows = []
    for name in controls["control"].values.tolist():
        control = controls.sel(control=name)
        gains, found = control["profit_gain"].to_series(), [*counts(control["verdict"]).values()]
        row = {
            "control": name,
            "profit gain": percent(gains.mean()),
            "standard error": f"{figure(100 * gains.sem(), 2)}%" if gains.count() > 1 else "-",
        }
        rows.append(row | {"runs that collude": percent(sum(found[2:]) / (sum(found) or np.nan))})
    left_out = controls.attrs["left_out"]
    return Table(
        "controls",
        "Matched controls",
        rows,
        f"This game allows no control with {left_out}." if left_out else "",
    )
