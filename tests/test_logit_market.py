"""Logit demand with continuous prices and a noisy public price."""

import numpy as np
import pytest
from helpers import study

import restpoint as rp

NASH, JOINT = 1.47293, 1.92498


def test_the_market_is_the_formula_game_that_one_would_write():
    ready = rp.LogitBertrand(costs=[1, 0.9], bounds=[1, 2], noise=0.05, thresholds=1.5)
    written = rp.ContinuousGame(
        actions={"p1": [1, 2], "p2": [1, 2]},
        define={
            "e": "exp((2 - p1) / 0.25)",
            "f": "exp((2 - p2) / 0.25)",
            "low": "logistic((1.5 - (p1 + p2) / 2) / 0.05)",
        },
        payoffs=["(p1 - 1) * e / (1 + e + f)", "(p2 - 0.9) * f / (1 + e + f)"],
        transitions=[["1 - low", "low"], ["low", "1 - low"]],
        discount=0.95,
    )
    ours, theirs = (rp.predict(study(game)).rest_points for game in (ready, written))
    assert ours.sizes["point"] > 0
    for name in ("policy", "eigenvalue_real", "profit_gain"):
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-5)


@pytest.mark.slow
def test_a_study_of_q_learners_takes_continuous_ones_and_keeps_its_benchmarks():
    changes = {"learner": {"kind": "best-response"}, "simulation": {"runs": 4, "periods": 50_000}}
    results = rp.run("calvano-2020", changes | {"game.monitoring": "last-price"})
    prices = results.datasets["market"].mean_action[:, 0]
    np.testing.assert_allclose(prices, [NASH, JOINT], atol=1e-5)
    np.testing.assert_allclose(results.runs.policy, NASH, atol=0.01)
    assert rp.load_study("calvano-2020", changes).model.states == ("calm", "war")
    assert len(rp.load_study("calvano-2020", changes | {"game.memory": 0}).model.states) == 1


def test_the_default_noise_follows_the_units_of_the_prices():
    euros, cents = (
        rp.LogitBertrand(
            costs=unit,
            quality=2 * unit,
            differentiation=unit / 4,
            punishment=2,
            monitoring="trigger",
        ).model
        for unit in (1, 100)
    )
    policy = np.array([[1.5, 1.4, 1.6], [1.7, 1.3, 1.5]])
    np.testing.assert_allclose(euros.chain(policy), cents.chain(100 * policy))
    np.testing.assert_allclose(100 * euros.width, cents.width)


def test_tabular_learners_see_only_the_public_price_once_it_is_described():
    made = study(rp.LogitBertrand(monitoring="trigger", grid_points=5), rp.QLearning())
    assert made.model.states == ("calm", "war1") and made.model.shape == (2, 2, 5)
    with pytest.raises(rp.InputError, match=r"moves.*noisy public price"):
        rp.LogitBertrand(noise=0.1, moves="alternating")
