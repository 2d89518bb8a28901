"""Periods a second of each learner on one core, over the whole call of `simulate`."""

import subprocess
import sys
import time
from typing import Any

from measure import heading, row

import restpoint

Case = tuple[str, dict[str, Any]]


def random_game(states: int, actions: int) -> Case:
    size = {"states": states, "actions": actions, "discount": 0.6 * (states > 1)}
    return "zero-sum", {"game": {"kind": "random", "family": "zero-sum", "seed": 2027, **size}}


def on_a_grid(**changes: Any) -> Case:
    size = {"simulation.runs": 8, "simulation.periods": 5_000_000}
    return "calvano-2020", size | {it.replace("__", "."): value for it, value in changes.items()}


FINITE = {
    "3 x 3": random_game(1, 3),
    "20 x 20": random_game(1, 20),
    "5 states, 3 x 3": random_game(5, 3),
    "50 states, 4 x 4": random_game(50, 4),
}
CONTINUOUS = {
    "2 firms, 2 states": ("collusion", {}),
    "5 firms, 2 states": ("last-price", {"game.firms": 5, "game.monitoring": "regime-switching"}),
    "3 firms, 13 states": ("trigger", {"game.punishment": 12}),
}
TABULAR = (
    "fictitious-play",
    "stochastic-fictitious-play",
    "markov-fictitious-play",
    "individual-q",
    "actor-critic",
    "decentralised-q",
    "fixed",
)
ACTORS = ("best-response", "actor-critic-q", "deep-actor-critic", "gradient", "smoothed-gradient")
GRID = {
    "`calvano-2020`, 200 runs": ("calvano-2020", {"simulation.runs": 200}),
    "`calvano-2021`, 200 runs": ("calvano-2021", {"simulation.runs": 200}),
    "`klein`": ("klein", {}),
    "three firms": on_a_grid(game__firms=3),
    "four firms": on_a_grid(game__firms=4),
    "memory 2": on_a_grid(game__memory=2),
    "100 prices": on_a_grid(game__grid_points=100),
    "synchronous": on_a_grid(learner__update="synchronous"),
    "Boltzmann": on_a_grid(learner__choice="boltzmann"),
}


def rate(name: str, changes: dict[str, Any]) -> float:
    restpoint.simulate(name, changes | {"simulation.periods": 1}, workers=1)
    began = time.perf_counter()
    runs = restpoint.simulate(name, changes, workers=1).runs
    return runs["periods"].values.sum() / (time.perf_counter() - began)


def main(yardstick: str | None) -> None:
    for kinds, games in ((ACTORS, CONTINUOUS), (TABULAR, FINITE)):
        heading("M periods/s", *games)
        for kind in kinds:
            size = {"runs": 4, "periods": 200_000 if kind == "deep-actor-critic" else 2_000_000}
            own = {"learner": {"kind": kind}, "simulation": size}
            rates = (rate(name, changes | own) for name, changes in games.values())
            row(f"`{kind}`", *(f"{it / 1e6:.{1 + (it < 1e6)}f}" for it in rates))
    heading("`q-learning`", "M periods/s", "x yardstick")
    for label, case in GRID.items():
        ours = rate(*case)
        theirs = yardstick and float(subprocess.check_output([sys.executable, yardstick]))
        row(label, f"{ours / 1e6:.0f}", f"{ours / theirs:.1f}" if theirs else "")
