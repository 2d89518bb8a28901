"""The regime-switching duopoly, against its brute-force reference and its closed form."""

import json

import numpy as np
import pytest
from helpers import BIASED_REST_POINTS, KNOWING, LAST_PRICE, failing, leading

import restpoint

CASES = {
    "best_response": KNOWING,
    "best_response_noise_0.7": KNOWING | {"game.parameters.noise": 0.7},
    "best_response_last_price_only": KNOWING | LAST_PRICE,
    "actor_critic_q": {},
}


@pytest.mark.parametrize("case", CASES)
def test_reference_answers(shared, case):
    expected = json.loads((shared / "reference" / "green_porter.json").read_text())[case]
    found = restpoint.predict(shared / "studies" / "collusion.toml", CASES[case]).to_dict()
    assert len(found["rest_points"]) == len(expected)
    for ours, theirs in zip(found["rest_points"], expected, strict=True):
        np.testing.assert_allclose(ours["policy"], theirs["policy"], rtol=0, atol=1e-5)
        assert ours["eigenvalues"][0][0] == pytest.approx(theirs["leading_real_part"], abs=1e-3)
        assert ours["stability"] == theirs["stability"]


@pytest.mark.parametrize(
    ("noise", "discount", "stability"),
    [
        (0.02, 0.95, ["stable", "unstable", "stable"]),
        (0.3, 0.8, ["stable", "unstable", "stable"]),
        (0.4749, 0.95, ["stable", "unstable", "stable"]),
        (0.475, 0.95, ["non-hyperbolic"]),
        (0.4751, 0.95, ["stable"]),
    ],
)
def test_static_nash_loses_stability_at_half_the_discount(noise, discount, stability):
    changes = KNOWING | {"game.parameters.noise": noise, "game.discount": discount}
    points = restpoint.predict("collusion", changes).rest_points
    assert points.stability.values.tolist() == stability
    nash = points.isel(point=points.static_nash.values)
    assert leading(nash) == pytest.approx([0.75 * discount / noise - 1.5], abs=1e-8)
    np.testing.assert_allclose(nash.value, 9 / (1 - discount))


def test_bias_and_epsilon_of_corollary_1(collusion):
    results, _ = collusion
    stable = results.rest_points.sel(point=[1, 3])
    np.testing.assert_allclose(stable.policy, BIASED_REST_POINTS, rtol=0, atol=1e-6)
    np.testing.assert_allclose(stable.bias, 2.8761328 - 2.7887637, atol=1e-6)
    assert stable.equilibrium.values.tolist() == [1, 3]
    assert (stable.exploitability > 0.01).all()
    assert (results.equilibria.exploitability == 0).all()
    assert not failing(results)


def test_bias_can_change_stability():
    results = restpoint.predict("collusion", {"game.parameters.noise": 0.4})
    assert results.rest_points.stability.values.tolist() == ["stable"]
    assert results.equilibria.stability.values.tolist() == ["stable", "unstable", "stable"]
    assert failing(results) == {"small bias"}


def test_proposition_2_rest_point_nears_the_equilibrium_as_a_formula_bias_shrinks():
    def gap(size):
        changes = {"game.parameters.size": size, "learner.bias": "size * sin(q1 + 2 * own)"}
        return restpoint.predict("collusion", KNOWING | changes).rest_points.bias.values[0]

    gaps = np.array([gap(size) for size in (1e-2, 1e-3, 1e-4)])
    np.testing.assert_allclose(gaps[:-1] / gaps[1:], 10, rtol=0.1)


@pytest.mark.slow
def test_proposition_2_rest_point_nears_the_equilibrium_as_the_critic_improves():
    # When the rival all but never explores, the true transitions are in the critic's family.
    chances = (0.2, 0.02, 0.002, 0.0002)
    runs = [restpoint.predict("collusion", {"learner.exploration": chance}) for chance in chances]
    gaps = np.array([results.rest_points.bias.values[0] for results in runs])
    assert (gaps[1:] < gaps[:-1] / 5).all()
    assert gaps[-1] < 2e-4


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e6), (1e-9, 0), (1e9, -1e10)])
def test_units_of_payoff_change_nothing(scale, shift):
    changes = {
        "game.payoffs": [f"scale * {q} * (9 - q1 - q2) + shift" for q in ("q1", "q2")],
        "game.parameters.scale": scale,
        "game.parameters.shift": shift,
    }
    points = restpoint.predict("collusion", changes).rest_points
    np.testing.assert_allclose(points.policy[[0, 2]], BIASED_REST_POINTS, rtol=0, atol=1e-6)
    np.testing.assert_allclose(leading(points), [-0.24392, 0.15089, -0.24392], atol=1e-4)


@pytest.mark.slow
def test_wide_bounds_lose_no_rest_point():
    changes = KNOWING | {"game.actions": {"q1": [0, 200], "q2": [0, 300]}}
    policy = restpoint.predict("collusion", changes).rest_points.policy
    np.testing.assert_allclose(policy[:, 0, 0], [2.7887637, 3, 3.2112363], atol=1e-6)
