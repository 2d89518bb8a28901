"""Times the finite-game learners and verbs on one core, beside Nashpy and QuantEcon.

    python benchmarks/finite_games.py

Needs the `dev` extra. Every program plays the same random zero-sum games at temperature 0.1.
"""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

import nashpy  # noqa: E402
import numpy as np  # noqa: E402
from main_job import command  # noqa: E402
from quantecon import game_theory  # noqa: E402
from scipy.stats import gumbel_r  # noqa: E402

import restpoint as rp  # noqa: E402

PEER_STEPS = 20_000
SEED = 2027


def seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The least of a few timings, after one that compiles."""
    timings = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        job()
        timings.append(time.perf_counter() - began)
    return min(timings[1:])


class Gumbel:
    """The shocks that make QuantEcon's response a logit, drawn without SciPy's overhead."""

    def rvs(self, size: int, random_state: Any) -> Any:
        return random_state.gumbel(0, 0.1, size)


def peer_rates(game: rp.RandomGame) -> list[float]:
    """Of Nashpy, of QuantEcon with a SciPy distribution as its manual asks, and with `Gumbel`."""
    first, second = game.as_arrays().payoffs
    theirs = game_theory.NormalFormGame(np.stack([first, second], axis=-1))
    jobs = [
        lambda: list(nashpy.Game(first, second).stochastic_fictitious_play(PEER_STEPS, etha=0.1))
    ]
    for shocks in (gumbel_r(scale=0.1), Gumbel()):
        jobs.append(
            partial(game_theory.StochasticFictitiousPlay(theirs, shocks).play, num_reps=PEER_STEPS)
        )
    return [PEER_STEPS / seconds(job, 2) for job in jobs]


def rate(game: rp.RandomGame, learner: Any, runs: int = 10, periods: int = 10**6) -> float:
    """Periods a second, over the whole call of `simulate`."""
    study = rp.Study(game=game, learner=learner, simulation={"runs": runs, "periods": periods})
    return runs * periods / seconds(lambda: rp.simulate(study, workers=1), 2)


def against_peers() -> None:
    print("| game | runs x periods | restpoint | Nashpy | QuantEcon | QuantEcon, tuned |")
    print("|---|---|---|---|---|---|")
    for actions in (3, 20):
        game = rp.RandomGame(family="zero-sum", actions=actions, seed=SEED)
        peers = peer_rates(game)
        for runs, periods in ((100, 10**6), (100, PEER_STEPS)):
            ours = rate(game, rp.StochasticFictitiousPlay(), runs, periods)
            cells = [f"{actions} x {actions}", f"{runs} x {periods:,}", f"{ours / 1e6:.1f}M"]
            cells += [f"{it / 1e3:.0f}k ({ours / it:,.0f} x)" for it in peers]
            print("|", " | ".join(cells), "|", flush=True)


def learners() -> None:
    games = [
        rp.RandomGame(
            family="zero-sum",
            seed=SEED,
            discount=0.6 * (states > 1),
            states=states,
            actions=actions,
        )
        for states, actions in ((1, 3), (1, 20), (5, 3), (50, 4))
    ]
    print("\n| M periods/s | 3 x 3 | 20 x 20 | 5 states, 3 x 3 | 50 states, 4 x 4 |")
    print("|---|---|---|---|---|")
    for learner in (
        rp.FictitiousPlay(),
        rp.MarkovFictitiousPlay(model="learnt"),
        rp.IndividualQ(),
        rp.ActorCritic(),
        rp.DecentralisedQ(),
    ):
        cells = [f"{rate(game, learner, 2, 2 * 10**6) / 1e6:.1f}" for game in games]
        print(f"| `{learner.kind}` |", " | ".join(cells), "|", flush=True)


def predictions() -> None:
    print("\n| game | learner | `predict`, s | rest points |\n|---|---|---|---|")
    large = {"states": 50, "actions": 4, "discount": 0.95}
    for label, settings, learner in (
        ("3 x 3", {}, rp.StochasticFictitiousPlay()),
        ("20 x 20", {"actions": 20}, rp.StochasticFictitiousPlay()),
        ("100 x 100, zero-sum", {"actions": 100, "family": "zero-sum"}, rp.IndividualQ()),
        ("8 players, 2 actions", {"players": 8, "actions": 2}, rp.StochasticFictitiousPlay()),
        ("50 states, 4 x 4, zero-sum", large | {"family": "zero-sum"}, rp.DecentralisedQ()),
        ("50 states, 4 x 4", large, rp.DecentralisedQ()),
        ("50 states, 4 x 4", large, rp.MarkovFictitiousPlay()),
        (
            "200 states, 4 x 4, zero-sum",
            large | {"states": 200, "family": "zero-sum"},
            rp.DecentralisedQ(),
        ),
    ):
        study = rp.Study(game=rp.RandomGame(seed=SEED, **settings), learner=learner)
        began = time.perf_counter()
        points = rp.predict(study).rest_points
        found = f"{points.sizes['point']}{', and more' * points.attrs['search_in_doubt']}"
        print(
            f"| {label} | `{learner.kind}` | {time.perf_counter() - began:.1f} | {found} |",
            flush=True,
        )


def commands() -> None:
    print("\n| command | cold, s | warm, s | peak GB |\n|---|---|---|---|")
    for line in ("predict shapley", "run shapley", "run zero-sum"):
        with tempfile.TemporaryDirectory() as cache:
            (cold, peak), (warm, _) = (command(line.split(), cache) for _ in range(2))
        print(f"| `restpoint {line}` | {cold:.1f} | {warm:.1f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    commands()
    against_peers()
    learners()
    predictions()
