"""The clocks that the benchmarks share. Peak memory needs Linux."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    """The least of so many timings."""
    timings = []
    for _ in range(repeats):
        began = time.perf_counter()
        job()
        timings.append(time.perf_counter() - began)
    return min(timings)


def settings(changes: Mapping[str, Any]) -> list[str]:
    def toml(value: Any) -> str:
        if not isinstance(value, Mapping):
            return json.dumps(value)
        return "{" + ", ".join(f'"{key}" = {toml(it)}' for key, it in value.items()) + "}"

    return [f"--set={key}={toml(value)}" for key, value in changes.items()]


def command(arguments: list[str], cache: str) -> tuple[float, float]:
    """Wall seconds and peak gigabytes, with `cache` for kernels and as the working folder."""
    # By way of a small process, since a child starts out with its parent's peak memory.
    script = (
        "import resource, subprocess, sys, time; began = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)[2] / 1e6)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, sys.executable, "-m", "restpoint", *arguments],
        env=os.environ | {"RESTPOINT_CACHE": cache},
        cwd=cache,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    wall, peak = map(float, done.stdout.split())
    return wall, peak
