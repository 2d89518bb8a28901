"""Times `predict` for Q-learners, and gives Calvano's ladders.

    python benchmarks/q_prediction.py YARDSTICK

The yardstick is a script that prints the periods per second of a textbook loop. A reference second
is one of a machine on which it prints 10 million.
"""

import subprocess
import sys
import tempfile
from functools import partial

from measure import command, heading, row, seconds, settings

import restpoint

THREE_PRICES = {"game.grid_points": 3, "game.grid_margin": 0}
JOBS = [
    ("dilemma", "", {}),
    ("dilemma-memory", "", {}),
    ("calvano-2020", ", three prices", THREE_PRICES),
    (
        "calvano-2020",
        ", exploring for ever",
        THREE_PRICES | {"learner.exploration": 0.1},
    ),
    ("calvano-2020", "", {}),
]


def speed(yardstick: str) -> float:
    """Reference seconds for each second of this machine, just now."""
    return float(subprocess.check_output([sys.executable, yardstick])) / 1e7


def main(yardstick: str) -> None:
    heading("`predict`", "command", "Python", "peak GB")
    with tempfile.TemporaryDirectory() as cache:
        for name, label, changes in JOBS:
            arguments = ["predict", name, *settings(changes)]
            command([*arguments, "--set=simulation.runs=2"], cache)  # compiles
            restpoint.predict(name, changes | {"simulation.runs": 2})
            before = speed(yardstick)
            wall, peak = command(arguments, cache)
            inside = seconds(partial(restpoint.predict, name, changes))
            factor = (before + speed(yardstick)) / 2
            row(f"`{name}`{label}", f"{factor * wall:.1f}", f"{factor * inside:.1f}", f"{peak:.2f}")
    heading("discount", "step", "profit gain", "standard error", "levelled off")
    for discount in (0.35, 0.95):
        found = restpoint.predict("calvano-2020", {"game.discount": discount}).to_dict()
        for rung in found["ladder"]:
            figures = (f"{rung[name]:.3f}" for name in ("step", "profit_gain", "standard_error"))
            row(str(discount), *figures, str(found["ladder_levelled_off"]))


if __name__ == "__main__":
    main(sys.argv[1])
