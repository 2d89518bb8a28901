"""Times the main job and its neighbours, from the command line and from Python.

    python benchmarks/main_job.py [YARDSTICK]

"Cold" starts with an empty kernel cache. YARDSTICK is a script that prints periods per second;
rates are then also given as ratios to it. Needs Linux, for each command's peak memory.
"""

import os
import subprocess
import sys
import tempfile
import time
from typing import Any

import restpoint

STUDIES = {
    "collusion": ("collusion", {}),
    "collusion, best-response": ("collusion", {"learner.kind": "best-response"}),
    "trigger (3 firms, 3 states)": ("trigger", {"learner.kind": "actor-critic-q"}),
    "5 firms": ("last-price", {"game.firms": 5, "game.monitoring": "regime-switching"}),
    "13 states, best-response": ("trigger", {"game.punishment": 12}),
}


def command(arguments: list[str], cache: str) -> tuple[float, float]:
    """Wall seconds and peak gigabytes."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "restpoint", *arguments],
        env=os.environ | {"RESTPOINT_CACHE": cache},
        cwd=cache,
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"restpoint {' '.join(arguments)} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def time_commands() -> None:
    print("| command | cold, s | warm, s | peak GB |\n|---|---|---|---|")
    small = "--set simulation.runs=4 --set simulation.periods=10000"
    for line in ("--help", "predict collusion", f"simulate collusion {small}", "run collusion"):
        with tempfile.TemporaryDirectory() as cache:
            (cold, peak), (warm, _) = (command(line.split(), cache) for _ in range(2))
        print(f"| `restpoint {line}` | {cold:.1f} | {warm:.1f} | {peak:.2f} |", flush=True)


def periods_per_second(name: str, changes: dict[str, Any], workers: int) -> float:
    size = {"simulation.runs": 8 * workers, "simulation.periods": 1_000_000}
    runs = restpoint.simulate(name, changes | size, workers=workers).runs
    return runs["periods"].values.sum() / runs.attrs["seconds"]


def time_python(yardstick: float | None) -> None:
    print("\n| study | `predict`, s | M periods/s, one core | x yardstick | two cores / one |")
    print("|---|---|---|---|---|")
    for label, (name, changes) in STUDIES.items():
        restpoint.predict(name, changes)
        began = time.perf_counter()
        restpoint.predict(name, changes)
        seconds = time.perf_counter() - began
        one, two = (periods_per_second(name, changes, workers) for workers in (1, 2))
        ratio = f"{one / yardstick:.2f}" if yardstick else "-"
        print(
            f"| {label} | {seconds:.1f} | {one / 1e6:.1f} | {ratio} | {two / one:.2f} |", flush=True
        )


if __name__ == "__main__":
    time_commands()
    time_python(
        float(subprocess.check_output([sys.executable, sys.argv[1]])) if sys.argv[1:] else None
    )
