"""Times the deep actor-critic beside a plain PyTorch loop, and says where its runs end.

    pip install torch && python benchmarks/deep_critic.py

PyTorch does only the same updates, without playing the game. It is timed on one core for a sample
of them, and credited with perfect use of both.
"""

import time

import numpy as np
import torch

import restpoint as rp

RUNS, PERIODS, CORES = 20, 1_000_000, 2
SAMPLED_ROUNDS = 1000


def torch_seconds(learner: rp.DeepActorCritic) -> float:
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


if __name__ == "__main__":
    theirs = torch_seconds(rp.DeepActorCritic())
    print("| monitoring | seed | nearer collusion than Nash | whole call, s | PyTorch, s | ratio |")
    print("|---|---|---|---|---|---|")
    equilibria = rp.predict("deep").rest_points
    for monitoring in ("regime-switching", "last-price"):
        for seed in (1, 2):
            began = time.perf_counter()
            runs = rp.simulate(
                "deep", {"game.monitoring": monitoring, "simulation.seed": seed}, workers=CORES
            ).runs
            ours = time.perf_counter() - began
            gaps = np.linalg.norm(
                runs["policy"].values[:, None] - equilibria["policy"].values, axis=(2, 3)
            )
            collusive = np.sum(~equilibria["static_nash"].values[gaps.argmin(axis=1)])
            cells = f"{collusive} of {RUNS} | {ours:.1f} | {theirs:.0f} | {theirs / ours:.0f}"
            print(f"| {monitoring} | {seed} | {cells} |", flush=True)
