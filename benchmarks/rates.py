"""Compares predicted covariances with those of 2,000 runs, and measures what smoothing does.

python benchmarks/rates.py
"""

from typing import Any

import numpy as np

import restpoint as rp

SIZE = {"simulation.runs": 2000, "simulation.periods": 100_000, "simulation.seed": 7}
COURNOT = rp.ContinuousGame(
    actions={"x": [0, 6], "y": [0, 6]}, payoffs=["x * (9 - x - y)", "y * (9 - x - y)"]
)
SFP = {"learner": {"kind": "stochastic-fictitious-play", "temperature": 0.2}}
STUDIES: dict[str, tuple[Any, dict[str, Any]]] = {
    "stochastic fictitious play at temperature 0.2, `rock-paper-scissors`": (
        "rock-paper-scissors",
        SFP,
    ),
    "the same at 0.1 on two timescales, `shapley`": ("shapley", {}),
    "noisy gradient, Cournot duopoly": (rp.Study(game=COURNOT, learner=rp.Gradient()), {}),
    "noisy gradient, `ring`": ("ring", {}),
    "`individual-q` at 0.2, `rock-paper-scissors`": (
        "rock-paper-scissors",
        {"learner": rp.IndividualQ(temperature=0.2)},
    ),
}


def covariances() -> None:
    print("| study | finite-period | asymptotic |\n|---|---|---|")
    for label, (study, changes) in STUDIES.items():
        results = rp.run(study, changes | SIZE)
        measured = np.cov(results.runs["policy"].values.reshape(2000, -1).T)
        predicted = (
            results.datasets["rates"][it].values[0]
            for it in ("covariance", "asymptotic_covariance")
        )
        errors = (np.linalg.norm(it - measured) / np.linalg.norm(measured) for it in predicted)
        print(f"| {label} |", " | ".join(f"{error:.0%}" for error in errors), "|", flush=True)


def smoothing() -> None:
    print("\n| smoothing | step | estimate: measured | theory | iterate, over unsmoothed |")
    print("|---|---|---|---|---|")
    for step, weight in ((1e-4, 0.1), (1e-4, 0.01), (1e-2, 0.01)):
        plain, smooth = (
            rp.simulate(rp.Study(game=COURNOT, learner=learner), SIZE)
            for learner in (
                rp.Gradient(step=step),
                rp.SmoothedGradient(step=step, smoothing=weight),
            )
        )
        last = smooth.datasets["learning"].isel(period=-1)
        cut = last["smoothed_gradient"].var() / last["gradient_estimate"].var()
        ratio = smooth.runs["policy"].var() / plain.runs["policy"].var()
        cells = f"{cut.item():.4f} | {weight / (2 - weight):.4f} | {ratio.item():.2f}"
        print(f"| {weight} | {step} | {cells} |", flush=True)


if __name__ == "__main__":
    covariances()
    smoothing()
