"""Predicted rates and covariances, against closed forms and thousands of runs."""

import numpy as np
import pytest
from helpers import ragged_game, static_game, study

import restpoint as rp

COURNOT = static_game("x * (9 - x - y)", "y * (9 - x - y)", bounds=(0, 6))
SHAPLEY = rp.ClassicGame(name="shapley")
SFP = rp.StochasticFictitiousPlay
CASES = {
    "stochastic fictitious play": (
        rp.ClassicGame(name="rock-paper-scissors"),
        SFP(temperature=0.3),
    ),
    "the same, on two timescales": (
        SHAPLEY,
        [SFP(temperature=0.2, step={"power": b, "offset": 100}) for b in (0.9, 0.6)],
    ),
    "noisy gradient": (COURNOT, rp.Gradient()),
    "smoothed gradient against a best response": (
        COURNOT,
        [rp.SmoothedGradient(), rp.BestResponse(refit_power=0.2)],
    ),
    "actor-critic against individual-q": (
        rp.RandomGame(family="zero-sum", seed=1),
        [
            rp.ActorCritic(temperature=0.5, step={"power": 0.8, "offset": 10}),
            rp.IndividualQ(temperature=0.5, step={"power": 0.7, "offset": 100}),
        ],
    ),
    "decentralised-q": (
        ragged_game(),
        rp.DecentralisedQ(temperature=0.5, step={"power": 0.7, "offset": 100}),
    ),
}


def relative_error(predicted, final):
    measured = np.cov(final.reshape(len(final), -1).T)
    return np.linalg.norm(predicted - measured) / np.linalg.norm(measured)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_finite_period_covariance_is_that_of_2000_runs(case):
    made, starts = study(*CASES[case], runs=2000, periods=20_000), {}
    if case.endswith("-q"):
        # From uniform starts, a few runs in 1,000 abandon an action, unseen by a linear theory.
        (point,) = rp.predict(made).rest_points.policy.values
        starts = {f"learners.{i + 1}.start": own for i, own in enumerate(point)}
    results = rp.run(made, starts)
    assert relative_error(results.rates.covariance.values[0], results.runs.policy.values) < 0.15
    assert not results.rates.steps_too_small.any()


def line(power, scale=1.0, pull=1.0, noise=2.0):
    step = {"power": power, "scale": scale, "offset": 10}
    return rp.Approximation(
        blocks=[rp.Block(drift={"x": f"-{pull} * x"}, bounds=[-1, 1], noise=noise, step=step)]
    )


@pytest.mark.parametrize(
    ("system", "decay", "variance", "too_small"),
    [
        (line(0.7), 0.35, 4 * 1e6**-0.7 / 2, False),
        (line(1, scale=3), 0.5, 4 * 9 / (2 * 3 - 1) / 1e6, False),
        (line(1, pull=0.2), 0.2, np.nan, True),
        (line(0, scale=0.01), 0, 4 * 0.01 / 2, False),
        (line(1.5), 0, np.nan, True),
        (line(0.7, noise=0), np.inf, 0, False),
    ],
)
def test_closed_forms_on_a_line(system, decay, variance, too_small):
    point = system.rest_points().sel(point=1)
    assert (point.decay_rate, point.steps_too_small) == (pytest.approx(decay, rel=1e-4), too_small)
    np.testing.assert_allclose(point.asymptotic_covariance.item(), variance, rtol=1e-4)
    if not too_small:
        assert point.covariance.item() == pytest.approx(variance, rel=0.02)


def test_the_propagated_covariance_is_the_plain_recursion():
    variance = 0.0
    for n in range(1, 5001):
        step = (n + 10) ** -0.9
        variance = (1 - 0.3 * step) ** 2 * variance + 4 * step**2
    assert line(0.9, pull=0.3).rest_points(5000).covariance.item() == pytest.approx(
        variance, rel=1e-3
    )


def test_fast_noise_passes_to_the_slow_variable():
    slow = rp.Block(drift={"x": "1 - y"}, bounds=[-3, 3], step={"power": 0.9})
    fast = rp.Block(drift={"y": "2 * x - y"}, bounds=[-9, 9], noise=3, step={"power": 0.55})
    point = rp.Approximation(blocks=[slow, fast]).rest_points(10**12).sel(point=1)
    x, y = 9 * 1e12**-0.9 / 4, 9 * 1e12**-0.55 / 2
    np.testing.assert_allclose(point.asymptotic_covariance, [[x, 2 * x], [2 * x, y + 4 * x]])
    np.testing.assert_allclose(np.diag(point.covariance), [x, y], rtol=0.03)
    assert point.decay_rate == 0.275


@pytest.mark.slow
def test_a_point_that_only_attracts_in_the_limit_has_no_covariance_yet():
    smoothed = {"learner.kind": "smoothed-gradient", "simulation.runs": 4}
    assert rp.run("ring", smoothed).match.rest_point.values.tolist() == [1] * 4
    results = rp.run("ring", smoothed | {"learner.smoothing.power": 0.55})
    assert results.rest_points.stability == "stable" and "still repel" in results.answer
    assert np.isnan(results.rates.covariance).all() and results.match.distance.min() > 0.1


@pytest.mark.slow
def test_the_report_draws_the_band_and_says_when_steps_are_too_small(tmp_path):
    weak = study(rp.ClassicGame(name="coordination"), SFP(temperature=0.6), runs=4, periods=1000)
    results = rp.run(weak, out=tmp_path)
    assert results.to_dict()["rates"][0]["decay_rate"] == pytest.approx(1 / 6, rel=0.01)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "the steps are too small" in page and 'class="band"' in page
    assert rp.load_results(tmp_path).rates.identical(results.rates)
    assert rp.predict("collusion").rates is None
