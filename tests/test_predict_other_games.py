"""Games with no reference file, against the oracle's brute force."""

import numpy as np
import oracle
import pytest
from helpers import leading, static_game, study
from scipy.special import expit, ndtr, softmax

import restpoint


def assert_equilibria(points, outcome, bounds, discount):
    """Each point is a mutual best response, with the oracle's values and leading eigenvalue."""

    def responses(policy):
        players = range(len(policy))
        return [oracle.best_response(outcome, policy, i, bounds[i], discount) for i in players]

    def field(policy):
        return np.array([best for best, _ in responses(policy)]) - policy

    for policy, values, real in zip(
        points.policy.values, points.value.values, leading(points), strict=True
    ):
        np.testing.assert_allclose(field(policy), 0, atol=1e-6)
        np.testing.assert_allclose([worth for _, worth in responses(policy)], values, rtol=1e-9)
        assert np.linalg.eigvals(oracle.jacobian(field, policy)).real.max() == pytest.approx(
            real, abs=2e-3
        )


def bounds_of(points):
    return list(zip(points.lower.values, points.upper.values, strict=True))


@pytest.mark.slow
def test_three_unequal_firms_under_a_two_period_trigger():
    def outcome(state, q):
        price = 9 - sum(q)
        low = expit((2.4 - price) / 0.1)
        profits = [own * (price - cost) for own, cost in zip(q, (0, 0.2, 0.4), strict=True)]
        return profits, [(1 - low, low, 0), (0, 0, 1), (1, 0, 0)][state]

    points = restpoint.predict("trigger").rest_points
    assert points.stability.values.tolist() == ["stable", "unstable", "stable"]
    np.testing.assert_allclose(points.policy[1], [[2.4] * 3, [2.2] * 3, [2.0] * 3])
    assert not points.symmetric.any()
    assert_equilibria(points, outcome, bounds_of(points), 0.95)


def test_price_setters_with_their_own_automaton_and_a_normal_shock():
    def outcome(state, p):
        low = ndtr((4 - (p[0] + p[1]) / 2) / 0.25)
        profits = [p[i] * (6 - p[i] + 0.5 * p[1 - i]) for i in (0, 1)]
        return profits, [(1 - low, low, 0), (1 - low, 0, low), (low, 0, 1 - low)][state]

    points = restpoint.predict("bertrand", {"game.shock": "normal", "game.noise": 0.25}).rest_points
    assert points.sizes["point"] == 3
    assert_equilibria(points, outcome, [(3, 6)] * 2, 0.95)


def test_payoff_relevant_states_with_a_knowing_and_a_learning_player():
    def outcome(state, x):
        catch = x[0] + x[1]
        falls = expit(0.8 * (catch - 5))
        payoffs = [x[0] * ((9, 6)[state] - catch), x[1] * ((8.5, 5.5)[state] - catch)]
        return payoffs, [(1 - falls, falls), (0.6 * (1 - falls), 0.4 + 0.6 * falls)][state]

    results, bounds = restpoint.predict("fishery"), [(0, 4)] * 2
    assert_equilibria(results.equilibria, outcome, bounds, 0.9)
    (policy,) = results.rest_points.policy.values
    north = oracle.best_response(outcome, policy, 0, bounds[0], 0.9)[0]
    south = oracle.critic_response(outcome, policy, 1, bounds, 0.9, (0, 0.2), (2, 2))
    np.testing.assert_allclose([north, south], policy, atol=1e-6)


@pytest.mark.slow
def test_critics_of_three_players_over_three_states():
    def outcome(state, a):
        total = sum(a)
        payoffs = [
            own * (3 + state - total) - cost * own**3
            for own, cost in zip(a, (0.1, 0.2, 0.3), strict=True)
        ]
        return payoffs, softmax([0 * total, total - 2 + state, 2 * (a[0] - 1)], axis=0)

    names = ["a", "b", "c"]
    game = restpoint.ContinuousGame(
        actions={"x": [0, 2], "y": [0, 2], "z": [0, 1.5]},
        discount=0.9,
        states=names,
        define={"total": "x + y + z", "third": "exp(2 * (x - 1))"}
        | {f"second{s}": f"exp(total - 2 + {s})" for s in range(3)},
        payoffs={
            name: [
                f"{own} * ({3 + s} - total) - {k + 1} / 10 * {own}^3" for k, own in enumerate("xyz")
            ]
            for s, name in enumerate(names)
        },
        transitions=[
            [f"{odds} / (1 + second{s} + third)" for odds in ("1", f"second{s}", "third")]
            for s in range(3)
        ],
    )
    exploration, bounds = (0.1, 0.2, 0.3), [(0, 2), (0, 2), (0, 1.5)]
    learners = [
        restpoint.ActorCriticQ(exploration=chance, payoff_degree=2, transition_degree=1)
        for chance in exploration
    ]
    (policy,) = restpoint.predict(
        restpoint.Study(game=game, learners=learners)
    ).rest_points.policy.values
    aims = [
        oracle.critic_response(outcome, policy, i, bounds, 0.9, exploration, (2, 1))
        for i in range(3)
    ]
    np.testing.assert_allclose(aims, policy, atol=1e-6)


@pytest.mark.parametrize("width", [0.05, 0.002])
def test_a_first_order_root_is_no_rest_point_when_a_higher_peak_lies_elsewhere(width):
    # At (0.3, 0.3) both are at a local maximum, but the bump at 0.8137 is higher.
    game = static_game(
        "-(x - 0.3)^2 + 0.6 * exp(-((x - 0.8137) / width)^2)",
        "-(y - x)^2",
        parameters={"width": width},
    )
    grid = np.linspace(0.75, 0.85, 2_000_001)
    peak = grid[(-((grid - 0.3) ** 2) + 0.6 * np.exp(-(((grid - 0.8137) / width) ** 2))).argmax()]
    points = restpoint.predict(study(game)).rest_points
    np.testing.assert_allclose(points.policy, [[[peak], [peak]]], atol=1e-7)


def test_values_q_and_exploitability_of_any_policy():
    def outcome(state, q):
        low = expit((q[0] + q[1] - 6) / 0.3)
        return [own * (9 - q[0] - q[1]) for own in q], [(1 - low, low), (low, 1 - low)][state]

    policy = np.array([[2.3, 3.9], [2.6, 3.4]])
    found = restpoint.evaluate(restpoint.Cournot(), policy, points=3001)

    payoffs, chain = map(np.array, zip(*(outcome(s, policy[:, s]) for s in (0, 1)), strict=True))
    values = sum(np.linalg.matrix_power(0.95 * chain, t) @ payoffs for t in range(800)).T
    np.testing.assert_allclose(found.value, values)
    shares = np.array([chain[1, 0], chain[0, 1]]) / (chain[1, 0] + chain[0, 1])
    np.testing.assert_allclose(found.stationary, shares)
    assert found.profit_gain == pytest.approx((shares @ payoffs.sum(axis=1) - 18) / (20.25 - 18))

    best, optimal = zip(
        *(oracle.best_response(outcome, policy, i, (1.5, 4.5), 0.95) for i in (0, 1)), strict=True
    )
    np.testing.assert_allclose(found.best_response, best, atol=1e-6)
    np.testing.assert_allclose(found.q.max("grid"), optimal, atol=1e-5)
    assert found.exploitability == pytest.approx((optimal - values).max())


def test_benchmarks_of_unequal_price_setters():
    game = restpoint.DifferentiatedBertrand(costs=[1, 2], intercept=[6, 7], substitution=0.4)
    market = restpoint.predict(study(game)).datasets["market"].policy.isel(state=0)
    nash = np.linalg.solve([[2, -0.4], [-0.4, 2]], [7, 9])
    joint = np.linalg.solve([[2, -0.8], [-0.8, 2]], [7 - 0.4 * 2, 9 - 0.4 * 1])
    np.testing.assert_allclose(market, [nash, joint], atol=1e-6)


def test_a_firm_that_is_priced_out_rests_on_its_bound():
    points = restpoint.predict(study(restpoint.Cournot(costs=[0, 6], noise=2))).rest_points
    np.testing.assert_allclose(points.policy, [[[4.5, 4.5], [0, 0]]], atol=1e-9)
    assert points.on_bound.item()
    assert "profit_gain" not in points  # a monopoly has no higher joint optimum
