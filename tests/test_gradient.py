"""Gradient learners: their field, where they end up, and what smoothing does."""

import numpy as np
import oracle
import pytest
from helpers import leading, static_game, study

import restpoint as rp
from restpoint.learners.continuous.system import limiting_field

COURNOT = static_game("x * (9 - x - y)", "y * (9 - x - y)", bounds=(0, 6))
GRADIENT = {"learner": {"kind": "gradient"}}
CONFORMANCE = {
    "gradient": ("fishery", GRADIENT),
    "gradient, from payoffs": (
        "collusion",
        {"learner": rp.Gradient(estimate="payoff", radius=rp.Schedule(power=0.01, scale=0.01))},
    ),
    "gradient, from payoffs against an explorer": (
        study(
            static_game("x * y^2 - x^2", "x * y - y^2"),
            [rp.Gradient(estimate="payoff"), rp.ActorCriticQ(exploration=0.5)],
        ),
        {},
    ),
    "smoothed-gradient": ("bertrand", {"learner": {"kind": "smoothed-gradient"}}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CONFORMANCE)
def test_mean_increment_per_unit_step_is_the_field(case):
    found = rp.check_conformance(rp.load_study(*CONFORMANCE[case]))
    assert found.attrs["conforms"] and found.standard_error.max() < 0.1 * abs(found.field).max()


@pytest.mark.parametrize("case", CONFORMANCE)
def test_jacobian_is_the_derivative_of_the_field(case):
    made = rp.load_study(*CONFORMANCE[case])
    field = limiting_field(made.game.model, made.player_learners).versions()[0]
    point = field.lower + np.linspace(0.4, 0.6, len(field.lower)) * (field.upper - field.lower)
    differenced = oracle.jacobian(lambda x: field.equations(x[None]).residual, point, 1e-5)
    np.testing.assert_allclose(field.equations(point[None]).jacobian[0], differenced, atol=1e-6)


def test_the_field_is_the_derivative_of_the_value_over_the_discounted_visits():
    made = rp.load_study("fishery", GRADIENT)
    model, policy = (
        made.game.model,
        np.array(made.game.model.in_every_state(made.game.model.middle)),
    )
    visits = np.linalg.inv(np.eye(len(model.states)) - model.discount[0] * model.chain(policy))

    def value(own):
        return rp.evaluate(made.game, [own, policy[1]], points=2).value.values[0, :1]

    gradient = limiting_field(model, made.player_learners).own_drift(policy.reshape(1, -1))[
        0, : len(visits)
    ]
    np.testing.assert_allclose(
        visits[0] * gradient, oracle.jacobian(value, policy[0], 1e-5)[0], atol=1e-6
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gradient", "smoothed-gradient"])
@pytest.mark.parametrize("estimate", ["exact", "noisy", "payoff"])
def test_cournot(kind, estimate):
    results = rp.run(study(COURNOT, {"kind": kind, "estimate": estimate}, runs=6, periods=200_000))
    np.testing.assert_allclose(results.rest_points.policy.values.ravel(), 3)
    np.testing.assert_allclose(results.rest_points.eigenvalue_real[0], [-1, -3])
    assert results.match["count"].values.tolist() == [0, 6]


@pytest.mark.slow
def test_a_gradient_that_points_out_of_bounds_rests_on_the_bound():
    game = static_game("x * (9 - x - y)", "y * (3 - x - y)", bounds=(0, 6))
    results = rp.run(study(game, rp.Gradient(), runs=4, periods=100_000))
    np.testing.assert_allclose(results.rest_points.policy.values.ravel(), [4.5, 0], atol=1e-9)
    assert results.rest_points.stability == "stable" and results.match["count"][1] == 4


@pytest.mark.slow
def test_an_infinite_slope_on_a_bound():
    results = rp.run(study(static_game("sqrt(x) - x", "sqrt(y) - 2 * y"), rp.Gradient(), runs=4))
    np.testing.assert_allclose(results.rest_points.policy.values.ravel(), [1 / 4, 1 / 16])
    assert results.match["count"].values.tolist() == [0, 4]


def test_gradients_can_rest_on_a_local_peak_that_is_no_equilibrium():
    results = rp.predict(
        study(static_game("0.3 * x - (x^2 - 1)^2", "-(y - x)^2", bounds=(-2, 2)), rp.Gradient())
    )
    assert results.rest_points.stability.values.tolist() == ["stable", "unstable", "stable"]
    assert results.equilibria.sizes["point"] == 1
    assert results.rest_points.exploitability[0] > 0.5 > results.rest_points.exploitability[2]


@pytest.mark.slow
def test_an_equilibrium_that_is_stable_for_gradients_and_not_for_best_responses():
    small = {"simulation.runs": 8, "simulation.periods": 200_000}
    gradient, best = (
        rp.run("ring", small | {"learner.kind": kind}) for kind in ("gradient", "best-response")
    )
    assert leading(gradient.rest_points) == pytest.approx(
        np.roots([1, 21, 84, 64 * (1 + 2.5**3)]).real.max()
    )
    assert leading(best.rest_points) == pytest.approx(2.5 / 2 - 1)
    assert gradient.match["count"].values.tolist() == [0, 8] and best.match.distance.min() > 0.2


@pytest.mark.slow
def test_smoothing_cuts_the_estimates_variance_and_not_the_iterates():
    step, smoothing, size = 1e-4, 0.02, {"runs": 3000, "periods": 30_000}
    shared = {"step": step, "noise": 2.0, "start": 3}
    plain = rp.simulate(study(COURNOT, rp.Gradient(**shared), **size))
    smooth = rp.simulate(study(COURNOT, rp.SmoothedGradient(**shared, smoothing=smoothing), **size))
    assert "smoothed_gradient" not in plain.learning
    last = smooth.learning.isel(period=-1)
    ratio = last.smoothed_gradient.var() / last.gradient_estimate.var()
    assert ratio == pytest.approx(smoothing / (2 - smoothing), rel=0.08)
    assert smooth.runs.policy.var() / plain.runs.policy.var() == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize(
    ("learner", "reason"),
    [
        (rp.Gradient(estimate="payoff", radius=0.1), "radius"),
        (rp.SmoothedGradient(smoothing={"power": 0.9}), "faster timescale"),
    ],
)
def test_settings_outside_the_theory_give_a_reason(learner, reason):
    assert reason in rp.predict(study(COURNOT, learner)).to_dict()["reason"]
