"""Each kind of rest point, in static games that can be solved by hand."""

import numpy as np
import pytest
from helpers import failing, leading, linear_game, static_game, study

import restpoint
from restpoint.dynamics.field import Equations
from restpoint.dynamics.newton import find_roots
from restpoint.dynamics.search import find_rest_points


def test_corners_and_the_saddle_between_them():
    results = restpoint.predict(study(linear_game(2, 2)))
    points = results.rest_points
    np.testing.assert_allclose(points.policy.squeeze(), [[0, 0], [0.5, 0.5], [1, 1]], atol=1e-12)
    assert points.stability.values.tolist() == ["stable", "unstable", "stable"]
    np.testing.assert_allclose(points.eigenvalue_real, [[-1, -1], [1, -3], [-1, -1]])
    assert points.on_bound.values.tolist() == [True, False, True]
    assert failing(results) == {"interior best response"}


def test_asymmetric_rest_points_of_a_symmetric_game():
    points = restpoint.predict(study(linear_game(-2, -2))).rest_points
    np.testing.assert_allclose(points.policy.squeeze(), [[0, 1], [0.5, 0.5], [1, 0]], atol=1e-12)
    assert points.symmetric.values.tolist() == [False, True, False]


def test_a_spiral_has_complex_eigenvalues_and_stage_payoffs_as_values():
    (point,) = restpoint.predict(study(linear_game(2, -2))).to_dict()["rest_points"]
    np.testing.assert_allclose(point["eigenvalues"], [[-1, 2], [-1, -2]])
    np.testing.assert_allclose(point["values"], [[0], [0]], atol=1e-20)


def test_a_continuum_is_one_set_and_runs_are_matched_to_it():
    results = restpoint.run(study(linear_game(1, 1), runs=8, periods=20_000, tolerance=0.004))
    (point,) = results.to_dict()["rest_points"]
    assert point["stability"] == "non-hyperbolic"
    np.testing.assert_allclose(point["continuum"]["lowest"], 0, atol=1e-6)
    np.testing.assert_allclose(point["continuum"]["highest"], 1, atol=1e-6)
    off_diagonal = abs(results.runs.policy.diff("player")).values.ravel() / 2
    np.testing.assert_allclose(results.match.distance, off_diagonal, atol=1e-9)
    assert results.match["count"].values.tolist() == [0, 8]


def test_two_separate_continua_stay_apart():
    # y = x, and x = y on [0, 0.3] and on [0.7, 1] but not between.
    game = static_game("-(x - y - max(0, (y - 0.3) * (0.7 - y)))^2", "-(y - x)^2")
    found = [p["continuum"] for p in restpoint.predict(study(game)).to_dict()["rest_points"]]
    ends = [[part["lowest"][0][0], part["highest"][0][0]] for part in found]
    np.testing.assert_allclose(ends, [[0, 0.3], [0.7, 1]], atol=0.02)


@pytest.mark.slow
def test_learners_end_in_the_hull_of_a_jump_where_there_is_no_equilibrium():
    results = restpoint.run("chase", {"simulation.runs": 10, "simulation.periods": 1_000_000})
    (point,) = results.to_dict()["rest_points"]
    np.testing.assert_allclose(point["policy"], [[0.5], [0.5]])
    assert (point["stability"], point["eigenvalues"]) == ("set-valued", None)
    assert point["exploitability"] == pytest.approx(0.25)
    assert "single-valued best response" in failing(results)
    np.testing.assert_allclose(results.runs.policy, 0.5, atol=0.025)


def test_indifference_is_set_valued_and_an_equilibrium():
    points = restpoint.predict(study(static_game("x * (4 * y - 1)", "y * (2 - 3 * x)"))).rest_points
    np.testing.assert_allclose(points.policy.squeeze(), [2 / 3, 1 / 4])
    assert points.stability.item() == "set-valued"
    assert points.exploitability.item() < 1e-12


def test_a_best_response_on_a_kink_of_the_payoff_still_has_a_slope():
    game = static_game("-abs(x - y / 2 - 0.1)", "-abs(y - x / 2 - 0.3)")
    results = restpoint.predict(study(game))
    np.testing.assert_allclose(results.rest_points.policy.squeeze(), [1 / 3, 7 / 15])
    np.testing.assert_allclose(results.rest_points.eigenvalue_real, [[-0.5, -1.5]], atol=1e-4)
    assert failing(results) == {"smooth payoffs", "curvature"}


def test_a_kink_in_the_field_gets_no_verdict():
    game = static_game("-(x - 0.5 - 0.5 * abs(y - 0.5))^2", "-(y - 0.25 - x / 2)^2")
    (point,) = restpoint.predict(study(game)).to_dict()["rest_points"]
    assert (point["stability"], point["eigenvalues"]) == ("not-applicable", None)


def test_an_infinite_slope_at_a_bound():
    game = static_game("sqrt(x) * (1 + y) - 2 * x", "y^0.5 - y")
    policy = restpoint.predict(study(game)).rest_points.policy
    np.testing.assert_allclose(policy.squeeze(), [(1.25 / 4) ** 2, 0.25])


def predict_with_steps(game, *steps):
    learners = [restpoint.BestResponse(step=step) for step in steps]
    return restpoint.predict(restpoint.Study(game=game, learners=learners))


def test_unequal_scales_weight_the_field():
    results = predict_with_steps(
        linear_game(0.5, 0.8), {"power": 0.8}, {"power": 0.8, "scale": 0.25}
    )
    expected = np.sort(np.linalg.eigvals([[-1, 0.5], [0.2, -0.25]]))[::-1]
    np.testing.assert_allclose(results.rest_points.eigenvalue_real, [expected])


def test_unequal_powers_give_the_slow_ode():
    results = predict_with_steps(linear_game(0.5, 0.8), {"power": 0.9}, {"power": 0.6})
    assert results.to_dict()["rest_points"][0]["eigenvalues"] == [[pytest.approx(0.4 - 1), 0]]
    assert not failing(results)


def test_a_fast_pair_with_several_rest_points_is_reported():
    game = static_game("-(x - 0.5)^2", "-(y - 2 * z + 0.5)^2", "-(z - 2 * y + 0.5)^2")
    results = predict_with_steps(game, {"power": 0.9}, {"power": 0.6}, {"power": 0.6})
    assert "one attracting fast rest point" in failing(results)
    np.testing.assert_allclose(leading(results.rest_points), [-1, 1, -1])


class Separable:
    """dx/dt = function(x) in each coordinate of the unit square."""

    lower, upper = np.zeros(2), np.ones(2)

    def __init__(self, function, slope):
        self.drift, self.slope = function, slope

    def equations(self, points):
        jacobian = self.slope(points)[:, None] * np.eye(2)
        return Equations(self.drift(points), jacobian, np.zeros(len(points), dtype=bool))


def test_the_search_finds_every_one_of_many_rest_points():
    field = Separable(
        lambda x: np.cos(7 * np.pi * x) / 20, lambda x: -7 * np.pi * np.sin(7 * np.pi * x) / 20
    )
    search = find_rest_points([field])
    assert (len(search.sets), search.index_sum, search.in_doubt) == (49, 1, False)


def test_a_search_that_cannot_finish_says_so():
    field = Separable(
        lambda x: np.cos(301 * np.pi * x) / 900,
        lambda x: -np.sin(301 * np.pi * x) * 301 * np.pi / 900,
    )
    assert find_rest_points([field]).in_doubt


def test_a_stalled_or_undefined_iteration_is_no_root():
    starts = np.random.default_rng(0).random((20, 2))
    near_miss = Separable(lambda x: (x - 0.5) ** 2 + 1e-6, lambda x: 2 * (x - 0.5))
    undefined = Separable(lambda x: x * np.nan, np.ones_like)
    assert not find_roots(near_miss, starts)[1].any()
    assert not find_roots(undefined, starts)[1].any()
