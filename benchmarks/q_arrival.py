"""Whether Q-learners with a small step end where they are predicted to, in random small games.

A run counts if its shares of time, in the second half of the run, are within 0.05 of those of a
strict point or an attractor. Give a seed as the argument for other games.
"""

import sys
from collections import Counter

import numpy as np
from measure import heading, row

import restpoint

GAMES, RUNS, STEP, PERIODS, WITHIN = 20, 10, 0.001, 10_000_000, 0.05
SHAPES = [  # the players' actions, the states, and the memory
    ((2, 2), 1, 0),
    ((3, 3), 1, 0),
    ((2, 2), 1, 1),
    ((2, 2), 2, 0),
    ((2, 2, 2), 1, 0),
]


def random_study(random: np.random.Generator, number: int) -> restpoint.Study:
    sizes, states, memory = SHAPES[number % len(SHAPES)]
    discount = random.uniform(0.3, 0.9)
    game = {"payoffs": random.random((len(sizes), *sizes)), "memory": memory}
    if states > 1:
        game = {
            "payoffs": {f"s{k}": random.random((len(sizes), *sizes)) for k in range(states)},
            "transitions": {f"s{k}": random.dirichlet([1] * states, sizes) for k in range(states)},
        }
    learners = [
        restpoint.QLearning(
            step=STEP, exploration=random.uniform(0.1, 0.4), initial=[0, 1 / (1 - discount)]
        )
        for _ in sizes
    ]
    return restpoint.Study(
        game=restpoint.FiniteGame(discount=discount, **game),
        learners=learners,
        simulation={"runs": RUNS, "periods": PERIODS},
    )


def main(seed: int) -> None:
    heading("game", "actions, states, memory", "strict", "sliding", "missed", "largest miss")
    random, total = np.random.default_rng(seed), Counter()
    for number in range(GAMES):
        match = restpoint.run(random_study(random, number)).match
        is_near = (match["distance"] <= WITHIN) & (
            (match["kind"] == "strict") | (match["attractor"] > 0)
        )
        counts = Counter(np.where(is_near, match["kind"], "missed").tolist())
        total += counts
        miss = "" if is_near.all() else f"{match['distance'].max().item():.2f}"
        shape = SHAPES[number % len(SHAPES)]
        row(
            *map(
                str,
                (number + 1, shape, counts["strict"], counts["sliding"], counts["missed"], miss),
            )
        )
    print(f"\n{1 - total['missed'] / total.total():.1%} of {total.total()} runs arrived.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2027)
