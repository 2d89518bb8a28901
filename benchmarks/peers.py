"""restpoint beside Nashpy, QuantEcon, pycont-lite and PyTorch, where those are installed."""

import time
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from measure import heading, row, seconds
from scipy.special import expit
from scipy.stats import gumbel_r

import restpoint as rp

PEER_STEPS = 20_000
SAMPLED_ROUNDS = 1000
RUNS, PERIODS, CORES = 20, 1_000_000, 2  # of the example `deep`


class Gumbel:
    """The shocks that make QuantEcon's response a logit, drawn without SciPy's overhead."""

    def rvs(self, size: int, random_state: Any) -> Any:
        return random_state.gumbel(0, 0.1, size)


def peer_rates(game: rp.RandomGame) -> list[float]:
    """Of Nashpy, of QuantEcon with a SciPy distribution as its manual asks, and with `Gumbel`."""
    import nashpy
    from quantecon import game_theory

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


def fictitious_play() -> None:
    """Everyone plays the same random zero-sum games at temperature 0.1, on one core."""
    heading("game", "runs x periods", "restpoint", "Nashpy", "QuantEcon", "QuantEcon, tuned")
    for actions in (3, 20):
        game = rp.RandomGame(family="zero-sum", actions=actions, seed=2027)
        peers = peer_rates(game)
        for periods in (10**6, PEER_STEPS):
            size = {"runs": 100, "periods": periods}
            study = rp.Study(game=game, learner=rp.StochasticFictitiousPlay(), simulation=size)
            ours = 100 * periods / seconds(partial(rp.simulate, study, workers=1), 2)
            theirs = (f"{it / 1e3:.0f}k ({ours / it:,.0f} x)" for it in peers)
            row(f"{actions} x {actions}", f"100 x {periods:,}", f"{ours / 1e6:.1f}M", *theirs)


def pycont_pitchfork(step: float) -> float | None:
    """Where it finds the branch point, from even play at temperature 1."""
    import pycont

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


def pitchfork() -> None:
    study = rp.Study(
        game=rp.ClassicGame(name="coordination"),
        learner=rp.StochasticFictitiousPlay(),
        trace={"parameter": "learner.temperature", "range": [0.1, 1]},
    )
    heading("program", "s", "ratio", "error of the branch point")
    ours, found = seconds(partial(rp.trace, study), 5), rp.trace(study).events.parameter.item()
    row("restpoint", f"{ours:.2f}", "", f"{abs(found - 0.5):.0e}")
    for step in (0.01, 0.025):
        theirs, point = seconds(partial(pycont_pitchfork, step), 5), pycont_pitchfork(step)
        missed = "not found" if point is None else f"{abs(point - 0.5):.0e}"
        row(f"pycont-lite, steps up to {step}", f"{theirs:.2f}", f"{theirs / ours:.1f}", missed)


def torch_seconds(learner: rp.DeepActorCritic) -> float:
    """Only the same updates, timed on one core for a sample, and credited with both cores."""
    import torch

    torch.set_num_threads(1)
    first, second = learner.hidden
    layers = [
        torch.nn.Linear(3, first),
        torch.nn.Tanh(),
        torch.nn.Linear(first, second),
        torch.nn.Tanh(),
    ]
    network = torch.nn.Sequential(*layers, torch.nn.Linear(second, 1))
    adam = torch.optim.Adam(network.parameters(), learner.learning_rate.at(1))
    inputs, payoffs, following = (
        torch.rand(30_000, 3),
        torch.rand(30_000),
        torch.randint(2, (30_000,)),
    )
    grid, target = torch.rand(2 * 17, 3), torch.zeros(2)
    began = time.perf_counter()
    for _ in range(SAMPLED_ROUNDS):
        for _ in range(learner.updates):
            rows = torch.randint(len(inputs), (learner.batch_size,))
            wanted = payoffs[rows] + 0.95 * (target - target.mean())[following[rows]]
            adam.zero_grad()
            torch.nn.functional.mse_loss(network(inputs[rows])[:, 0], wanted).backward()
            adam.step()
        with torch.no_grad():
            target = network(grid).reshape(2, -1).amax(dim=1)
    rounds = 2 * RUNS * PERIODS / learner.train_every
    return (time.perf_counter() - began) * rounds / SAMPLED_ROUNDS / CORES


def neural_critic() -> None:
    heading("monitoring", "seed", "nearer collusion than Nash", "call, s", "PyTorch, s", "ratio")
    theirs, points = torch_seconds(rp.DeepActorCritic()), rp.predict("deep").rest_points
    for monitoring in ("regime-switching", "last-price"):
        for seed in (1, 2):
            changes = {"game.monitoring": monitoring, "simulation.seed": seed}
            began = time.perf_counter()
            policies = rp.simulate("deep", changes, workers=CORES).runs["policy"].values
            ours = time.perf_counter() - began
            gaps = np.linalg.norm(policies[:, None] - points["policy"].values, axis=(2, 3))
            collusive = np.sum(~points["static_nash"].values[gaps.argmin(axis=1)])
            times = f"{ours:.1f}", f"{theirs:.0f}", f"{theirs / ours:.0f}"
            row(monitoring, str(seed), f"{collusive} of {RUNS}", *times)


def main() -> None:
    for part, modules in (
        (fictitious_play, ("nashpy", "quantecon")),
        (pitchfork, ("pycont",)),
        (neural_critic, ("torch",)),
    ):
        if all(map(find_spec, modules)):
            part()
        else:
            print(f"\nLeft out, for want of {' or '.join(modules)}: {part.__name__}")
