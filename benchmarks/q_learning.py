"""Times Q-learning through `simulate` on one core, and whole commands with their peak memory.

    python benchmarks/q_learning.py YARDSTICK

YARDSTICK is a script that prints the periods per second of a textbook loop. Needs Linux.
"""

import subprocess
import sys
import tempfile
import time

from main_job import command

import restpoint

FEW = {"simulation.runs": 8, "simulation.periods": 5_000_000}
STUDIES = {
    "`calvano-2020`, 200 runs": ("calvano-2020", {"simulation.runs": 200}),
    "`calvano-2021`, 200 runs": ("calvano-2021", {"simulation.runs": 200}),
    "`klein`": ("klein", {}),
    "three firms": ("calvano-2020", FEW | {"game.firms": 3}),
    "four firms": ("calvano-2020", FEW | {"game.firms": 4}),
    "memory 2": ("calvano-2020", FEW | {"game.memory": 2}),
    "100 prices": ("calvano-2020", FEW | {"game.grid_points": 100}),
    "synchronous": ("calvano-2020", FEW | {"learner.update": "synchronous"}),
    "Boltzmann": ("calvano-2020", FEW | {"learner.choice": "boltzmann"}),
}
LARGE = "audit calvano-2020 --set game.firms=4 --set simulation.periods=100000"


def yardstick() -> float:
    return float(subprocess.check_output([sys.executable, sys.argv[1]]))


def time_python() -> None:
    print("| study | M periods/s, playing | over the whole call | x yardstick |\n|---|---|---|---|")
    for label, (name, changes) in STUDIES.items():
        restpoint.simulate(name, changes | {"simulation.runs": 1, "simulation.periods": 1})
        began = time.perf_counter()
        runs = restpoint.simulate(name, changes, workers=1).runs
        whole, periods = time.perf_counter() - began, runs["periods"].values.sum()
        rates = f"{periods / runs.attrs['seconds'] / 1e6:.0f} | {periods / whole / 1e6:.0f}"
        print(f"| {label} | {rates} | {periods / whole / yardstick():.1f} |", flush=True)


def time_commands() -> None:
    print("\n| command | cold, s | warm, s | peak GB |\n|---|---|---|---|")
    sizes = (f"{LARGE} --set simulation.runs={runs}" for runs in (10, 100))
    for line in ("run calvano-2020", *sizes):
        with tempfile.TemporaryDirectory() as cache:
            (cold, peak), (warm, _) = (command(line.split(), cache) for _ in range(2))
        print(f"| `restpoint {line}` | {cold:.1f} | {warm:.1f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    time_python()
    time_commands()
