"""What firms really earn, whether runs have settled, and how long Q-learners play by default."""

import numpy as np
import pytest
from helpers import BIASED_REST_POINTS, UNTRACED, study
from scipy.special import expit

import restpoint as rp

DILEMMA = rp.FiniteGame(payoffs=[[[3, 0], [5, 1]], [[3, 5], [0, 1]]])


def gain_with_exploration(policy, exploration):
    """In the example `collusion`, by a midpoint rule over both firms' outputs."""
    draws = np.linspace(1.5, 4.5, 2001)[1::2]
    weights = np.append(np.full(len(draws), exploration / len(draws)), 1 - exploration)
    profits, switches = [], []
    for output in policy:
        total = np.add.outer(*[np.append(draws, output)] * 2)
        profits.append(weights @ (total * (9 - total)) @ weights)
        switches.append(weights @ expit((total - 6) / 0.3) @ weights)
    return (np.average(profits, weights=switches[::-1]) - 18) / (20.25 - 18)


def test_exploring_firms_earn_less_than_at_nash_and_the_verdict_says_so(collusion):
    results, wanted = collusion[0], gain_with_exploration(BIASED_REST_POINTS[0, 0], 0.2)
    assert results.rest_points.earned_gain.values[[0, 2]] == pytest.approx([wanted] * 2, abs=1e-5)
    mean, error = results.summary.loc["earned_gain"]
    assert abs(mean - wanted) < 3 * error < 0.01
    assert results.summary.loc["profit_gain", "mean"] > 0.09
    (audit,) = [text for text in results.answer.split("\n\n") if "The audit finds" in text]
    assert "less than at the static Nash equilibrium" in audit


@pytest.mark.slow
def test_the_first_example_earns_what_is_predicted():
    results = rp.run("tacit-collusion", UNTRACED | {"simulation.runs": 20})
    point = results.rest_points.isel(point=0)
    wanted = gain_with_exploration(point.policy.values[0], 0.03)
    assert point.earned_gain.item() == pytest.approx(wanted, abs=1e-5)
    assert results.summary.loc["earned_gain", "mean"] == pytest.approx(wanted, abs=0.015)
    assert wanted > 0.15
    assert (results.match.rest_point > 0).mean() >= 0.9


def test_q_learners_earn_the_payoff_of_their_exploring_play():
    """With almost no step each stays greedy for defection, and cooperates a quarter of the time."""
    learner = rp.QLearning(exploration=0.5, step=1e-12)
    summary = rp.simulate(study(DILEMMA, learner, runs=20, periods=100_000)).summary
    chances = np.array([0.25, 0.75])
    wanted = (chances @ np.array([[3, 0], [5, 1]]) @ chances - 1) / (3 - 1)
    assert summary.loc["profit_gain", "mean"] == 0
    assert summary.loc["earned_gain", "mean"] == pytest.approx(wanted, abs=0.005)


def test_late_earnings_leave_out_the_learning():
    results = rp.simulate("calvano-2020", {"simulation.runs": 6, "learner.exploration.decay": 2e-5})
    runs = results.runs.isel(run=~results.runs.several_outcomes)  # an experiment can switch cycles
    assert runs.earned_gain.values == pytest.approx(runs.profit_gain.values, abs=0.005)
    assert runs.learning_gain.mean() < runs.earned_gain.mean() - 0.05


def test_q_learners_play_to_convergence_by_default():
    game = rp.LogitBertrand(firms=3, costs=0.9)
    results = rp.simulate(study(game, rp.QLearning(), runs=30))
    mean, error = results.summary.loc["profit_gain"]
    assert set(results.runs.status.values) == {"converged"}
    assert results.summary.loc["settled", "mean"] == 1
    assert abs(mean - 0.618) < 3 * error


def test_a_given_length_is_played_in_full_and_unsettled_runs_come_first():
    results = rp.simulate(study(rp.LogitBertrand(), rp.QLearning(), runs=5, periods=100_000))
    assert results.runs.periods.values.tolist() == [100_000] * 5
    assert results.to_dict()["summary"]["settled"]["mean"] == 0
    assert "settled" in results.answer.split("\n")[0]
    assert "%" not in results.answer.split(". ")[0]


@pytest.mark.parametrize(
    ("game", "learner"),
    [
        (rp.LogitBertrand(grid_points=4), rp.QLearning()),
        (DILEMMA, rp.IndividualQ(step=1e-6)),
        (rp.Cournot(), rp.Gradient(step=1e-6)),
    ],
)
def test_a_run_too_short_to_move_has_not_settled(game, learner):
    assert not rp.simulate(study(game, learner, runs=4, periods=300)).runs.settled.any()


def test_no_run_stops_while_its_learners_still_explore():
    runs = rp.simulate(study(DILEMMA, rp.QLearning(), runs=5)).runs
    assert runs.periods.min() >= np.log(1000) / 1e-5


def test_learners_that_never_converge_stop_at_a_limit():
    pennies = rp.ClassicGame(name="matching-pennies")
    results = rp.simulate(study(pennies, rp.QLearning(exploration=0.2), runs=2))
    assert results.runs.status.values.tolist() == ["period-limit"] * 2
    assert results.runs.periods.values.tolist() == [10**7] * 2


@pytest.mark.parametrize(("example", "share"), [("shapley-equal", 0), ("rock-paper-scissors", 1)])
def test_runs_on_a_cycle_have_not_settled(example, share):
    summary = rp.simulate(example, {"simulation.runs": 10}).summary
    assert summary.loc["settled", "mean"] == share


def test_a_sweep_has_the_same_earnings_and_settling_as_its_cells():
    short = {"game.grid_points": 4, "learner.exploration.decay": 1e-3, "simulation": {"runs": 6}}
    cells = rp.sweep(
        "calvano-2020", short | {"sweep": {"simulation.periods": [300, 100_000]}}
    ).sweep
    alone = rp.simulate("calvano-2020", short | {"simulation.periods": 100_000}).summary
    assert cells.earned_gain.values[1] == pytest.approx(alone.loc["earned_gain", "mean"])
    assert cells.settled.values[0] < 0.8 < cells.settled.values[1] == alone.loc["settled", "mean"]
