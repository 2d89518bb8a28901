"""An audit in the JSON object of `--json`."""

from typing import Any

import numpy as np

from restpoint.results.facts import Facts
from restpoint.results.plain import plain, rows
from restpoint.verbs.audit.report.answer import counts, mean
from restpoint.verbs.audit.verdict import overall

TESTS = (
    "one_period_test",
    "one_period_share_off_path",
    "is_best_response",
    "best_response_share_off_path",
    "best_response_gain",
    "value_lost",
    "value_lost_off_path",
    "temptation",
    "tempted_share",
)
DEVIATION = ("net_gain", "punishment", "punished", "unprofitable", "forgiven", "reaction")


def add_audit(facts: Facts, found: dict[str, Any]) -> dict[str, Any]:
    """Each run's entries are lists by firm, and those of deviations are of the static response."""
    audit = facts["audit"]
    numbers = facts["runs"]["run"].values.tolist()
    audited = rows(facts, audit.isel(deviation=0), "verdict", *TESTS, *DEVIATION)
    by_number = dict(zip(audit["run"].values.tolist(), audited, strict=True))
    for number, run in zip(numbers, found["runs"], strict=True):
        run |= by_number.get(number, {"verdict": None})
    found["verdict"], found["verdicts"] = (
        str(overall(audit["verdict"].values)),
        counts(audit["verdict"]),
    )
    found["deviations"] = [
        {
            "deviation": name,
            **{key: plain(mean(audit[key].sel(deviation=name))) for key in DEVIATION},
        }
        | {
            side: [
                plain(mean(at_lag))
                for at_lag in audit["response"].sel(deviation=name, side=side).transpose("lag", ...)
            ]
            for side in ("deviator", "rivals")
        }
        for name in audit["deviation"].values.tolist()
    ]
    if "controls" in facts:
        found["controls"] = []
        for name in facts["controls"]["control"].values.tolist():
            control = facts["controls"].sel(control=name)
            gains = control["profit_gain"].to_series()
            gain = {"mean": plain(gains.mean()), "standard_error": plain(np.float64(gains.sem()))}
            found["controls"].append(
                {"control": name, "profit_gain": gain, "verdicts": counts(control["verdict"])}
            )
    return found
