"""Two cores against one, sweeps against plain runs, and jobs of ten times the size."""

import tempfile
from functools import partial
from typing import Any

from measure import command, heading, row, seconds, settings

import restpoint

SHORT = {"simulation": {"runs": 10, "periods": 100_000}}
SPANS = {
    "learner.step": [0.1, 0.2],
    "learner.exploration.decay": [3e-6, 5e-6],
    "game.costs": [0.9, 1.1],
    "game.differentiation": [0.2, 0.3],
}


def grid(*keys: str, count: int) -> dict[str, Any]:
    return {"sweep": {key: {"range": SPANS[key], "count": count} for key in keys}}


def two_cores() -> None:
    heading("job", "one core, s", "two cores / one")
    for verb, name, runs in (
        ("simulate", "calvano-2020", 200),
        ("simulate", "collusion", 48),
        ("simulate", "shapley", 200),
        ("sweep", "calvano-2020", 30),
    ):
        call = partial(getattr(restpoint, verb), name, {"simulation.runs": runs})
        one, two = (seconds(partial(call, workers=it), 2) for it in (1, 2))
        row(f"`{verb} {name}`, {runs} runs", f"{one:.1f}", f"{one / two:.2f}")


def small_cells() -> None:
    heading("400 cells of", "over two learner settings", "over two market settings")
    for runs, periods in ((1, 100_000), (10, 100_000), (2, 1_000_000)):
        size = {"simulation": {"runs": runs, "periods": periods}}
        all_runs = size | {"simulation.runs": 400 * runs}
        plain = seconds(partial(restpoint.simulate, "calvano-2020", all_runs), 2)
        tables = (grid(*keys, count=20) for keys in ([*SPANS][:2], [*SPANS][2:]))
        times = (seconds(partial(restpoint.sweep, "calvano-2020", size | it), 2) for it in tables)
        row(f"{runs} x {periods:,} periods", *(f"{plain / it:.0%}" for it in times))


def tenfold() -> None:
    heading("command", "grows in", "s", "at ten times", "peak GB", "at ten times")
    market = {"game.discount": 0.9, "game.actions": 3, "simulation.runs": 10}
    for verb, name, base, key, usual in (
        ("simulate", "calvano-2020", SHORT, "simulation.runs", 1000),
        ("simulate", "shapley", SHORT, "simulation.runs", 1000),
        ("simulate", "collusion", {"simulation.runs": 10}, "simulation.periods", 10**6),
        ("simulate", "zero-sum", market, "game.states", 30),
        ("predict", "zero-sum", market, "game.states", 30),
        ("sweep", "calvano-2020", SHORT | grid("game.costs", count=200), "", 200),
    ):
        with tempfile.TemporaryDirectory() as cache:
            found = []
            for size in (usual, 10 * usual):
                own = base | ({key: size} if key else grid("game.costs", count=size))
                if key == "game.states" or size == usual:
                    command(["simulate", name, *settings(own | SHORT)], cache)  # compiles
                found.append(command([verb, name, *settings(own)], cache))
        times, peaks = zip(*found, strict=True)
        grows = f"{key.partition('.')[2] or 'cells'}, from {usual:,}"
        figures = [f"{it:.1f}" for it in times] + [f"{it:.2f}" for it in peaks]
        row(f"`{verb} {name}`", grows, *figures)


def main() -> None:
    two_cores()
    small_cells()
    tenfold()
