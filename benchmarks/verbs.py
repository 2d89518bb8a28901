"""Each verb on a small and a large job: as a command, cold and warm, and then from Python."""

import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

from measure import command, heading, row, seconds, settings

import restpoint

KNOWING = {"learner.kind": "best-response"}
FEW = {"simulation.runs": 4, "simulation.periods": 10_000}
MAP = {"trace.against": {"parameter": "game.discount", "range": [0.3, 0.99], "cells": 50}}
COOLING = {"trace": {"parameter": "learner.temperature", "range": [0.05, 0.4]}}
FIVE_FIRMS = {"game.firms": 5, "game.monitoring": "regime-switching"}
FIFTY_STATES = {"game.states": 50, "game.actions": 4, "game.discount": 0.95, "game.seed": 2027}
FOUR_FIRMS = {"game.firms": 4, "simulation.runs": 100, "simulation.periods": 100_000}
CELLS = {
    "simulation": {"runs": 2, "periods": 100_000},
    "sweep": {it: {"range": [0.6, 0.9], "count": 50} for it in ("game.costs", "game.discount")},
}
JOBS = [
    ("predict", "shapley", "", {}),
    ("predict", "collusion", "", {}),
    ("predict", "last-price", "5 firms", FIVE_FIRMS),
    ("predict", "zero-sum", "50 states", FIFTY_STATES),
    ("simulate", "collusion", "4 runs of 10,000 periods", FEW),
    ("simulate", "calvano-2020", "4 runs of 10,000 periods", FEW),
    ("simulate", "shapley", "5,000 runs", {"simulation": {"runs": 5000, "periods": 50_000}}),
    ("audit", "calvano-2021", "20 runs", {"simulation.runs": 20}),
    ("audit", "calvano-2020", "4 firms, 100 short runs", FOUR_FIRMS),
    ("trace", "collusion", "`best-response`", KNOWING),
    ("trace", "collusion", "", {}),
    ("trace", "collusion", "`best-response`, 50 x 50 map", KNOWING | MAP),
    ("trace", "shapley-equal", "with cycles", COOLING),
    ("basins", "potential", "", {}),
    ("basins", "collusion", "`best-response`", KNOWING),
    ("basins", "collusion", "", {}),
    ("sensitivities", "shapley", "", {}),
    ("sensitivities", "collusion", "", {}),
    ("remedies", "remedies", "", {}),
    ("sweep", "calvano-2020", "9 cells of 10 runs", {"simulation.runs": 10}),
    ("sweep", "calvano-2020", "2,500 markets, 2 short runs", CELLS),
    ("run", "shapley", "", {}),
    ("run", "collusion", "", {}),
    ("run", "calvano-2020", "", {}),
]


def main() -> None:
    heading("job", "command, cold, s", "warm, s", "Python, s", "peak GB")
    with tempfile.TemporaryDirectory() as cache:
        timed("`--help`", ["--help"], cache, None)
    for verb, name, label, changes in JOBS:
        with tempfile.TemporaryDirectory() as cache:
            call = partial(getattr(restpoint, verb), name, changes)
            title = ", ".join(filter(None, [f"`{verb} {name}`", label]))
            timed(title, [verb, name, *settings(changes)], cache, call)
            for saved in Path(cache).glob("restpoint-results/*" if verb == "run" else "none"):
                for after in ("report", "export"):
                    call = partial(getattr(restpoint, after), saved)
                    timed(f"`{after}` of that", [after, str(saved)], cache, call)


def timed(title: str, arguments: list[str], cache: str, call: partial | None) -> None:
    cold, peak = command(arguments, cache)
    if arguments[0] == "sweep":
        shutil.rmtree(Path(cache, "restpoint-results"))  # or it is only opened
    warm, _ = command(arguments, cache)
    os.environ["RESTPOINT_CACHE"] = cache
    within = f"{seconds(call, 1 + (warm < 8)):.2f}" if call else ""
    del os.environ["RESTPOINT_CACHE"]
    row(title, f"{cold:.1f}", f"{warm:.1f}", within, f"{peak:.2f}")
