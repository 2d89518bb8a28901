"""Times traces, maps and basins from Python, once compiled, and a pitchfork beside pycont-lite.

pip install pycont-lite && python benchmarks/statics.py
"""

import logging
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pycont
from scipy.special import expit

import restpoint

KNOWING = {"learner.kind": "best-response"}
PITCHFORK = restpoint.Study(
    game=restpoint.ClassicGame(name="coordination"),
    learner=restpoint.StochasticFictitiousPlay(),
    trace={"parameter": "learner.temperature", "range": [0.1, 1]},
)


def seconds(job: Callable[[], Any], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def against(parameter: str, low: float, high: float) -> dict[str, Any]:
    return {"trace.against": {"parameter": parameter, "range": [low, high], "cells": 50}}


def pycont_pitchfork(step: float) -> float | None:
    """Where it finds the branch point, from even play at temperature 1."""
    found = pycont.arclengthContinuation(
        lambda x, temperature: expit((2 * x[::-1] - 1) / temperature) - x,
        np.array([0.5, 0.5]),
        1.0,
        ds_min=1e-6,
        ds_max=step,
        ds_0=step / 10,
        n_steps=2000,
        solver_parameters={"param_min": 0.1, "param_max": 1.01, "initial_directions": "decrease_p"},
        verbosity="off",
    )
    return next((event.p for event in found.events if event.kind == "BP"), None)


def main() -> None:
    logging.disable(logging.WARNING)
    by_discount = against("game.discount", 0.3, 0.99)
    temperature = {"trace": {"parameter": "learner.temperature", "range": [0.05, 0.4]}}
    jobs = {
        "trace, `collusion`": lambda it: restpoint.trace("collusion", it),
        "the same with a 50 x 50 map": lambda it: restpoint.trace("collusion", it | by_discount),
        "10,000 basin starts": lambda it: restpoint.basins("collusion", it),
        "sensitivities": lambda it: restpoint.sensitivities("collusion", it),
    }
    print("| job | `best-response`, s | `actor-critic-q`, s |\n|---|---|---|")
    for learner in (KNOWING, {}):
        restpoint.predict("collusion", learner)
    for name, job in jobs.items():
        times = (seconds(lambda it=it, job=job: job(it)) for it in (KNOWING, {}))
        print("| {} | {:.1f} | {:.1f} |".format(name, *times), flush=True)
    others = {
        "trace, `costs`": lambda: restpoint.trace("costs"),
        "the same with a 50 x 50 map": lambda: restpoint.trace("costs", by_discount),
        "trace, `shapley-equal`, with cycles": lambda: restpoint.trace(
            "shapley-equal", temperature
        ),
        "trace, `zero-sum` (5 states)": lambda: restpoint.trace("zero-sum", temperature),
        "10,000 basin starts, `potential`": lambda: restpoint.basins("potential"),
        "10,000 basin starts, `shapley` (two timescales)": lambda: restpoint.basins("shapley"),
    }
    restpoint.predict("costs")
    print("\n| job | s |\n|---|---|")
    for name, other in others.items():
        print(f"| {name} | {seconds(other):.1f} |", flush=True)
    ours = seconds(lambda: restpoint.trace(PITCHFORK), 5)
    print("\n| program | s | ratio | error of the branch point |\n|---|---|---|---|")
    error = abs(restpoint.trace(PITCHFORK).events.parameter.item() - 0.5)
    print(f"| restpoint | {ours:.2f} | | {error:.0e} |")
    for step in (0.01, 0.025):
        theirs, point = seconds(lambda it=step: pycont_pitchfork(it), 5), pycont_pitchfork(step)
        missed = "not found" if point is None else f"{abs(point - 0.5):.0e}"
        print(
            f"| pycont-lite, steps up to {step} | {theirs:.2f} | {theirs / ours:.1f} | {missed} |"
        )


if __name__ == "__main__":
    main()
