"""The deep actor-critic."""

import numpy as np
import pytest
from helpers import KNOWING, LAST_PRICE, UNTRACED, linear_game, study

import restpoint as rp
from restpoint.learners.continuous.network import Network

CONFORMANCE = ["deep-actor-critic"]
MARKET = {
    "learner": {"kind": "deep-actor-critic"},
    "game.parameters.noise": 0.2,
    "game.actions": {"q1": [2, 4], "q2": [2, 4]},
    "simulation.runs": 10,
}


@pytest.mark.slow
def test_it_colludes_under_regime_switching_and_not_under_last_price_monitoring(tmp_path):
    results = rp.run("collusion", UNTRACED | MARKET, out=tmp_path)
    points = results.rest_points
    assert points.policy.equals(rp.predict("collusion", MARKET | KNOWING).rest_points.policy)
    assert "field F_B" in results.answer

    def collusive_share(runs):
        gaps = ((runs.policy - points.policy) ** 2).sum(["player", "state"])
        return 1 - points.static_nash[gaps.argmin("point")].mean()

    assert collusive_share(results.runs) >= 0.8
    assert collusive_share(rp.simulate("collusion", MARKET | LAST_PRICE).runs) <= 0.2
    errors = results.learning.critic_error.median(["run", "player"])
    assert errors[-1] < 0.3 * errors[0]
    assert 'class="critic"' in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_mean_increment_per_unit_step_is_near_the_best_response_field():
    # Best responses are linear and payoffs quadratic, so a rival's exploration at 1/2 is no bias.
    learners = [rp.DeepActorCritic(exploration=0.5), rp.BestResponse()]
    found = rp.check_conformance(
        study(linear_game(0.5, -0.5, x_base=0.7), learners), periods=30_000
    )
    assert abs(found.increment - found.field).max() < 0.02 < 0.1 < abs(found.field[:, 0]).max()


def test_runs_do_not_depend_on_workers_or_batches():
    small = MARKET | {"simulation.runs": 5, "simulation.periods": 5000}
    one, three = (rp.simulate("collusion", small, workers=n) for n in (1, 3))
    assert one.runs.path.equals(three.runs.path) and np.ptp(one.runs.policy.values) > 0.01


def test_a_first_update_is_adams_on_the_squared_temporal_difference():
    network, random = Network(states=2, hidden=(3,), grid=5), np.random.default_rng(0)
    weights, target = random.normal(size=network.size), np.array([1.0, 3.0])
    rows = np.column_stack([[0, 1, 1], [-0.5, 0.2, 0.9], [1.0, -2.0, 0.5], [1, 0, 1]])

    def q(w, states, actions):
        hidden = np.tanh(
            np.column_stack([np.eye(2)[states], actions]) @ w[:9].reshape(3, 3) + w[9:12]
        )
        return hidden @ w[12:15] + w[15]

    def loss(w):
        wanted = rows[:, 2] + 0.9 * np.array([1, -1, 1])
        return np.mean((q(w, [0, 1, 1], rows[:, 1]) - wanted) ** 2)

    slope = np.array([loss(weights + e) - loss(weights - e) for e in 1e-6 * np.eye(16)]) / 2e-6
    given = np.stack([weights, 0 * weights, 0 * weights])[None], target[None], rows[None, None]
    state, grid, best = network.train(*(it.astype(np.float32) for it in given), 0.9, 0.01, 0)
    np.testing.assert_allclose(state[0, 1], 0.1 * slope, atol=1e-5)
    np.testing.assert_allclose(state[0, 0], weights - 0.01 * np.sign(slope), atol=1e-5)
    np.testing.assert_allclose(
        grid[0, 1], q(state[0, 0], [1] * 5, np.linspace(-1, 1, 5)), atol=1e-5
    )
    peak = grid[0, 0].argmax()
    bend, tilt, _ = np.polyfit(
        np.linspace(-1, 1, 5)[peak - 1 : peak + 2], grid[0, 0, peak - 1 : peak + 2], 2
    )
    assert best[0, 0] == pytest.approx(-tilt / (2 * bend), abs=1e-4)
