"""What the learners do, and the match of runs to rest points."""

import numpy as np
import pytest
from helpers import BIASED_REST_POINTS, KNOWING, LAST_PRICE, UNTRACED, failing, static_game, study
from scipy.stats import binomtest

import restpoint
from restpoint.verbs.predict.matching import wilson_interval


def test_nine_runs_in_ten_end_at_a_stable_biased_rest_point(collusion):
    results, _ = collusion
    final = results.runs.policy.values
    near = np.abs(final[:, None] - BIASED_REST_POINTS).max(axis=(2, 3)) <= 0.05
    assert near.sum() >= 90
    counts = results.match["count"].values.tolist()
    assert counts == [100 - near.sum(), near[:, 0].sum(), 0, near[:, 1].sum()]
    gain = results.summary.loc["profit_gain"]
    assert gain["mean"] == pytest.approx(
        results.rest_points.profit_gain[0], abs=4 * gain["standard_error"]
    )


def test_starting_policies_are_uniform_and_paths_are_log_spaced(collusion):
    runs = collusion[0].runs
    starts = runs.path.sel(period=0).values.ravel()
    np.testing.assert_allclose(np.quantile(starts, [0, 0.5, 1]), [1.5, 3, 4.5], atol=0.2)
    assert runs.sizes["period"] <= 65
    np.testing.assert_array_equal(runs.path.sel(period=1_000_000), runs.policy)
    assert runs.path.min() >= 1.5 and runs.path.max() <= 4.5


@pytest.mark.slow
def test_with_last_price_monitoring_runs_end_at_the_static_nash():
    results = restpoint.run("collusion", UNTRACED | LAST_PRICE | {"simulation.runs": 20})
    assert results.rest_points.static_nash.values.tolist() == [True]
    np.testing.assert_allclose(results.runs.policy, 3, atol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["best-response", "actor-critic-q"])
def test_proposition_3_runs_leave_the_unstable_nash(kind):
    changes = {"learner.kind": kind, "learner.start": 3.0, "simulation.runs": 20}
    results = restpoint.run("collusion", UNTRACED | changes)
    assert (results.runs.path.sel(period=0) == 3).all()
    _, first, nash, second = results.match["count"].values
    assert nash <= 1 and first + second >= 17 and min(first, second) > 0
    assert "every basin is reached" in failing(results)


def test_without_noise_a_run_can_stay_on_the_unstable_nash():
    changes = KNOWING | {"learner.start": 3, "learner.noise": 0, "simulation.periods": 1000}
    results = restpoint.run("collusion", UNTRACED | changes)
    assert results.match["count"].values.tolist() == [0, 0, 100, 0]
    assert "positive definite noise" in failing(results)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["trigger", "bertrand", "fishery"])
def test_runs_of_other_games_end_at_stable_rest_points(name):
    results = restpoint.run(name, {"simulation.runs": 10})
    stable = results.rest_points.stability.values == "stable"
    assert results.match["count"].values[1:][stable].sum() == 10


@pytest.mark.slow
def test_the_default_tolerance_never_spans_two_rest_points():
    wide = {"game.actions": {"q1": [0, 60], "q2": [0, 60]}, "simulation.periods": 10}
    match = restpoint.run("collusion", UNTRACED | KNOWING | wide).match
    np.testing.assert_allclose(match.tolerance[1:], (3 - 2.7887637) / 2, atol=1e-6)


@pytest.mark.slow
def test_runs_that_cycle_are_counted_at_none():
    follow = "-({} - logistic(12 * ({})))^2".format
    game = static_game(follow("x", "y - 0.5"), follow("y", "z - 0.5"), follow("z", "0.5 - x"))
    results = restpoint.run(study(game, runs=6, periods=50_000))
    assert results.rest_points.eigenvalue_real[0, 0] == pytest.approx(3 * np.cos(np.pi / 3) - 1)
    assert results.match["count"].values.tolist() == [6, 0]
    assert "cycle" in results.answer


def test_results_depend_on_the_seed_and_the_run_alone():
    def paths(workers, runs=7, seed=0):
        changes = {"simulation.runs": runs, "simulation.periods": 20_000, "simulation.seed": seed}
        return restpoint.simulate("collusion", changes, workers=workers).runs.path.values

    serial = paths(1)
    np.testing.assert_array_equal(serial, paths(2))
    np.testing.assert_array_equal(serial, paths(5))
    np.testing.assert_array_equal(serial[:3], paths(2, runs=3))
    assert not np.isin(paths(1, seed=1)[:, -1], serial[:, -1]).any()


@pytest.mark.slow
def test_a_run_that_meets_a_bad_payoff_stops_alone():
    # The hole is too narrow for the search of the bounds, but the first start is in it.
    hole = "exp(800 - (1e9 * (x - 0.123))^2)"
    game = static_game(f"-(x - 0.5)^2 + {hole}", "-(y - 0.5)^2")
    broken = restpoint.run(study(game, restpoint.BestResponse(start=0.123), runs=3, periods=100))
    assert broken.runs.status.values.tolist() == ["invalid-outcome"] * 3
    assert broken.runs.periods.values.tolist() == [1, 1, 1]
    assert broken.match["count"].values.tolist() == [3, 0]
    assert broken.to_dict()["summary"]["payoff_x"] == {"mean": None, "standard_error": None}
    assert "3 runs stopped early" in broken.answer


def test_learners_with_no_field_are_still_simulated():
    changes = {"learner.exploration": {"decay": 1e-3}, "simulation.periods": 1000}
    found = restpoint.run("collusion", UNTRACED | changes).to_dict()
    assert (found["rest_points"], len(found["equilibria"]), len(found["runs"])) == ([], 3, 100)
    assert "exploration ends at 0" in found["reason"]
    assert "did not settle" not in found["answer"]


@pytest.mark.parametrize("count", [0, 3, 40])
def test_intervals_are_wilsons(count):
    expected = binomtest(count, 40).proportion_ci(method="wilson")
    np.testing.assert_allclose(wilson_interval(np.float64(count), 40), expected, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"learner.step.power": 0.5, "learner.window_power": 0.4}, {"Robbins-Monro steps"}),
        ({"learner.step.power": 1.2}, {"Robbins-Monro steps"}),
        ({"learner.step": 0.01}, {"Robbins-Monro steps", "window power below step power"}),
        ({"learner.window_power": 0.8}, {"window power below step power"}),
        ({"learner.exploration": 0}, {"identified critic"}),
        ({"learner.start": 2, "learner.noise": 1}, set()),
        (
            {"game.transitions": [[0.5, 0.5], [0, 1]]},
            {"irreducibility", "identified critic"},
        ),
    ],
)
def test_failed_assumptions_are_named(changes, expected):
    assert failing(restpoint.predict("collusion", changes)) == expected
