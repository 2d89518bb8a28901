"""Short ways to write the studies that several test files use."""

import numpy as np

import restpoint

LAST_PRICE = {"game.transitions": [["1 - low", "low"], ["1 - low", "low"]]}
KNOWING = {"learner.kind": "best-response"}
BIASED_REST_POINTS = np.array([[[2.8761328, 3.1238672]] * 2, [[3.1238672, 2.8761328]] * 2])


def static_game(*payoffs, bounds=(0, 1), **settings):
    actions = dict.fromkeys("xyz"[: len(payoffs)], bounds)
    return restpoint.ContinuousGame(actions=actions, payoffs=payoffs, **settings)


def study(game, learner=None, **simulation):
    learner = learner or restpoint.BestResponse()
    return restpoint.Study(game=game, learner=learner, simulation=simulation)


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
