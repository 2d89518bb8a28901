"""The bandits and the repricer, against their definitions."""

import numpy as np
import pytest
from helpers import started, study

import restpoint as rp

UNEQUAL = rp.RandomGame(players=2, actions=[3, 2])
CONFORMANCE = {
    "exp3": study(UNEQUAL, rp.Exp3(exploration=0.2)),
    "exp3, beside a q-learner": study(
        UNEQUAL, [rp.Exp3(exploration=0.2), rp.QLearning(choice="boltzmann")]
    ),
}
NOISY = {"game.grid_points": 4, "game.profit_noise": 0.1}


def moves(made, periods):
    """The first firm's action and payoff in each period, and its record."""
    _, kernel, runs, histories = started(made, periods)
    for period in range(1, periods + 1):
        kernel(runs, histories, period)
        yield runs["world"]["actions"][0, 0], runs["world"]["payoffs"][0, 0], runs["player0"][0]


@pytest.mark.parametrize("tuned", [False, True])
def test_ucb_plays_the_highest_bound(tuned):
    made = rp.load_study("bandits", NOISY | {"learner.tuned": tuned, "learner.scale": 0.5})
    payoffs = [[], [], [], []]
    for plays, (action, payoff, _) in enumerate(moves(made, 1500)):
        if plays >= 4:
            room = np.log(plays) / np.array([*map(len, payoffs)])
            variance = np.array([*map(np.var, payoffs)]) / 0.25
            factor = np.minimum(0.25, variance + np.sqrt(2 * room)) if tuned else 2
            assert action == np.argmax([*map(np.mean, payoffs)] + 0.5 * np.sqrt(room * factor))
        else:
            assert not payoffs[action]
        payoffs[action].append(payoff)


def test_exp3_has_the_weights_of_auer_et_al():
    made = study(rp.Auction(grid_points=4), rp.Exp3(exploration=0.2))
    weights, chances = np.ones(4), np.full(4, 0.25)
    for action, payoff, record in moves(made, 500):
        weights[action] *= np.exp(0.2 / 4 * payoff / 0.6 / chances[action])
        chances = 0.8 * weights / weights.sum() + 0.05
        np.testing.assert_allclose(record["policy"][0], chances)


@pytest.mark.parametrize("case", CONFORMANCE)
def test_the_mean_update_of_exp3_is_the_replicator_field(case):
    assert rp.check_conformance(CONFORMANCE[case], 30_000).conforms


@pytest.mark.slow
def test_exp3_is_predicted_to_defect_and_does():
    game = rp.FiniteGame(payoffs=[[[3, 0], [4, 1]], [[3, 4], [0, 1]]])
    results = rp.run(study(game, rp.Exp3(), runs=4, periods=20_000))
    (stable,) = results.rest_points.policy.values[results.rest_points.stability == "stable"]
    np.testing.assert_allclose(stable[:, 0], [[0.025, 0.975]] * 2, atol=1e-6)
    np.testing.assert_allclose(results.runs.policy, [stable] * 4, atol=1e-6)


@pytest.mark.parametrize("learner", [rp.UCB(), rp.UCB(tuned=True), rp.Exp3()])
def test_a_bandit_ignores_the_state_and_the_units_of_profit(learner):
    def shares(units, shift):
        payoffs = [
            f"{units} * {it} * (1 - 2 * {it} + {other}) + {shift}" for it, other in ("xy", "yx")
        ]
        game = rp.GridGame(
            actions={"x": [0.25, 0.5], "y": [0.25, 0.5]}, payoffs=payoffs, grid_points=3
        )
        runs = rp.simulate(
            study(game, [learner, rp.Fixed(policy="0.5")], runs=2, periods=3000)
        ).runs
        return runs.action_shares.values[:, 0], runs.earned_gain.values

    for plain, scaled in zip(shares(1, 0), shares(1024, 64), strict=True):
        np.testing.assert_allclose(plain, scaled, atol=1e-3)
    assert (shares(1, 0)[0].argmax(axis=1) == 1).all()  # the best reply is 0.375


def test_ucb_says_why_it_has_no_limit():
    assert "no step that could shrink" in rp.predict("bandits").answer


@pytest.mark.parametrize(
    ("settings", "replies"),
    [
        ({"rule": "match"}, [2, 2, 3, 4, 6]),
        ({"rule": "undercut"}, [2, 2, 2, 4, 6]),
        ({"rule": "undercut", "margin": 1.5, "floor": 2.5}, [3, 3, 3, 3, 4]),
        ({"rule": "undercut", "reset": True}, [6, 6, 2, 4, 6]),
        ({"rule": "match", "floor": 3, "reset": 4}, [4, 4, 3, 4, 6]),
        ({"rule": "0.9 * rival"}, [2, 2, 3, 4, 6]),
        ({"rule": "6 if p1 >= 5 else 2"}, [2, 2, 2, 6, 6]),
    ],
)
def test_a_repricers_reply_to_each_price(settings, replies):
    game = rp.Bertrand(intercept=10, grid=[[1, 2, 3, 5, 7], [2, 3, 4, 6]], moves="alternating")
    made = study(game, [rp.QLearning(), rp.Repricer(**settings)])
    positions = made.player_learners[1].policy_in(made.model, 1).argmax(axis=-1)
    assert made.model.grids[1, positions].tolist() == replies


def test_repricers_that_undercut_and_reset_follow_an_edgeworth_cycle():
    game = rp.Bertrand(intercept=10, grid=[1, 2, 3, 4], moves="alternating")
    results = rp.run(study(game, rp.Repricer(rule="undercut", reset=True), runs=2, periods=100))
    np.testing.assert_allclose(results.runs.price, (1 + 3 + 2 + 1) / 4)
    assert "No firm learns" in results.answer


@pytest.mark.slow
def test_a_q_learner_that_meets_a_matcher_is_predicted_to_lead_it_to_the_joint_optimum():
    game = rp.LogitBertrand(grid_points=3, grid_margin=0)
    results = rp.run(study(game, [rp.QLearning(), rp.Repricer()], runs=3, ladder=False))
    assert results.search.complete
    np.testing.assert_allclose(results.rest_points.profit_gain, 1, atol=1e-4)
    np.testing.assert_allclose(results.runs.profit_gain, 1)


@pytest.mark.slow
def test_prices_that_only_a_repricers_reaction_holds_up_have_that_cause():
    results = rp.run(
        study(rp.LogitBertrand(), [rp.QLearning(), rp.Repricer()], runs=4, ladder=False)
    )
    causes = results.causes.cause.values[results.audit.verdict.values == "high-prices-only"]
    assert len(causes) and set(causes) == {"commitment"}


@pytest.mark.parametrize(
    ("game", "rule", "message"),
    [
        (rp.LogitBertrand(observes="own"), "match", "rule.*needs to see"),
        (rp.LogitBertrand(), "undercutt", 'rule.*unknown name.*"undercut"'),
        (rp.LogitBertrand(), "1 / (own - rival)", "rule.*not finite"),
        (UNEQUAL, "match", "needs a market on a grid"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(game, rule, message):
    with pytest.raises(rp.InputError, match=message):
        study(game, rp.Repricer(rule=rule))
