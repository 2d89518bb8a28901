"""Short ways to write the studies that several test files use."""

import numpy as np

import restpoint
from restpoint.study.matchup import matchup_of

LAST_PRICE = {"game.transitions": [["1 - low", "low"], ["1 - low", "low"]]}
KNOWING = {"learner.kind": "best-response"}
UNTRACED = {"trace": False}
SMALL_SWEEP = {
    "game.grid_points": 4,
    "learner.exploration.decay": 1e-3,
    "simulation": {"runs": 10, "periods": 100_000, "stop_when_unchanged_for": 2000},
    "sweep": {"learner.step": {"range": [0.1, 0.3], "count": 3}, "game.discount": [0.3, 0.95]},
}
BIASED_REST_POINTS = np.array([[[2.8761328, 3.1238672]] * 2, [[3.1238672, 2.8761328]] * 2])


def static_game(*payoffs, bounds=(0, 1), **settings):
    actions = dict.fromkeys("xyz"[: len(payoffs)], bounds)
    return restpoint.ContinuousGame(actions=actions, payoffs=payoffs, **settings)


def study(game, learner=None, **simulation):
    learner = learner or restpoint.BestResponse()
    seats = {"learners" if isinstance(learner, list) else "learner": learner}
    return restpoint.Study(game=game, simulation=simulation, **seats)


def started(study, periods, runs=1):
    """The matchup, its kernel, and a batch of runs with their histories."""
    table = matchup_of(study, periods)
    return table, table.kernel, *table.new_batch(0, range(runs))


def ragged_game():
    """Three states with unequal action sets, unequal discounts, and a chance of ending."""
    random = np.random.default_rng(0)
    sizes = {"a": (3, 2), "b": (1, 4), "c": (2, 2)}
    return restpoint.FiniteGame(
        payoffs={state: random.random((2, *size)) for state, size in sizes.items()},
        transitions={
            state: random.dirichlet([1] * 3, size) * (0.8 if state == "b" else 1)
            for state, size in sizes.items()
        },
        discount=[0.7, 0.5],
        may_end=True,
    )


def alternating_prices(prices, intercept, cost=0.0):
    """Payoffs and transitions by state, when two firms set prices 1, 2, ... in turn.

    The cheaper sells intercept - price. The first firm moves in the first `prices` states, each of
    which is the rival's standing price.
    """
    own, standing = np.meshgrid(*[np.arange(1, prices + 1)] * 2)
    mover = (own - cost) * (intercept - own) * (1 + np.sign(standing - own)) / 2
    payoffs = [np.array(pair)[..., None] for pair in zip(mover, mover.T, strict=True)]
    payoffs += [table[::-1].swapaxes(1, 2) for table in payoffs]
    to_first, to_second = np.split(np.eye(2 * prices), 2)
    return payoffs, [to_second[:, None]] * prices + [to_first[None]] * prices


def linear_game(x_on_y, y_on_x, x_base=0.5, y_base=0.5):
    """Best responses x = x_base + x_on_y (y - 1/2) and likewise y, within [0, 1]."""
    return static_game(
        "-(x - a - b * (y - 0.5))^2",
        "-(y - c - d * (x - 0.5))^2",
        parameters={"a": x_base, "b": x_on_y, "c": y_base, "d": y_on_x},
    )


def failing(results):
    checks = results.assumptions
    return set(checks.assumption.values[~checks.holds.values])


def leading(points):
    return points.eigenvalue_real.values[:, 0]


def dilemma(payoffs, discount, memory=0, **learner):
    """Q-learners in a symmetric game. A list of explorations has one for each player."""
    game = restpoint.FiniteGame(
        payoffs=[np.array(payoffs), np.transpose(payoffs)], discount=discount, memory=memory
    )
    if isinstance(explorations := learner.get("exploration"), list):
        return study(game, [restpoint.QLearning(exploration=own) for own in explorations])
    return study(game, restpoint.QLearning(**learner))


def small_market(prices, **learner):
    """Calvano's market, with a few prices from the static Nash to the joint optimum."""
    changes = {f"learner.{name}": value for name, value in learner.items()}
    grid = {"game.grid_points": prices, "game.grid_margin": 0}
    return restpoint.load_study("calvano-2020", grid | changes)
