"""The runs in a table and in JSON."""

from collections.abc import Iterator
from typing import Any

from restpoint.results.facts import MATCHED, Facts
from restpoint.results.plain import plain, rows
from restpoint.results.table import Table
from restpoint.results.wording import count, figure
from restpoint.verbs.predict.report.as_json import WORTH

_LARGEST_POLICY = 2000  # numbers; a run's larger policy is only in the saved results
_RUN = ("name", "estimate", "learning_gain", "settled", "cause", "cycle_length", "limit_cycle")


def tables(facts: Facts) -> Iterator[Table]:
    rows = [
        {
            "statistic": name.replace("_", " ", 1).replace(
                "learning gain", "profit gain while learning"
            ),
            "mean": figure(mean),
            "standard error": figure(error, 2),
        }
        for name, mean, error in facts.summary.itertuples()
    ]
    runs = count(int(facts.completed.sum()), "run")
    played = "without exploration" if facts.entry == "action" else "as mixed actions"
    note = f"Long-run values of the final policies, played {played}, over {runs}."
    if "mixed_policy" in facts["runs"]:
        note += " A firm that mixes plays its mixed actions."
    if "earned_gain" in facts.summary.index:
        note += " Earned gain is of the payoffs in the last tenth of a run, exploration included."
    yield Table("summary", "Simulated outcomes", rows, note)


def runs_json(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    runs = facts.matched_runs()
    if facts.policy_entries(runs) <= _LARGEST_POLICY:
        runs = facts.readable_policies(runs)
    else:
        by_state = () if facts.has_paths else ("estimate",)
        runs = runs.drop_vars(["policy", *by_state], errors="ignore")
    listed = rows(facts, runs, "status", "periods", *WORTH, *_RUN, *MATCHED)
    for run in listed if "limit_cycle" in runs else ():
        run["limit_cycle"] = run["limit_cycle"][: run["cycle_length"]]
    summary = {
        name: {"mean": plain(mean), "standard_error": plain(error)}
        for name, mean, error in facts.summary.itertuples()
    }
    return {"runs": listed, "summary": summary, "seconds": float(runs.attrs.get("seconds", 0))}
