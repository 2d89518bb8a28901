"""Default settings give the right answer in any units, and a number that a user gives is kept."""

import numpy as np
import pytest
from helpers import static_game, study

import restpoint as rp

DILEMMA = np.array([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])
MONITORED = {
    "discount": 0.95,
    "states": ["calm", "war"],
    "actions": {"q1": [1.5, 4.5], "q2": [1.5, 4.5]},
    "define": {"low": "logistic((q1 + q2 - 6) / 0.3)"},
    "transitions": [["1 - low", "low"], ["low", "1 - low"]],
}


def logit_duopoly(low, high):
    return rp.ContinuousGame(
        discount=0.95,
        actions={"p1": [low, high], "p2": [low, high]},
        payoffs=["(p1 - 1) * e1 / (1 + e1 + e2)", "(p2 - 1) * e2 / (1 + e1 + e2)"],
        define={
            "e1": "exp((2 - p1) / 0.25)",
            "e2": "exp((2 - p2) / 0.25)",
            "glut": "logistic((1.473 - (p1 + p2) / 2) / 0.02)",
        },
        signals={"low": "glut", "high": "1 - glut"},
        monitoring="regime-switching",
    )


def stable(results):
    points = results.rest_points
    return points.isel(point=points.stability == "stable")


@pytest.mark.parametrize("unit", [1e-4, 1, 100])
def test_all_defect_in_a_dilemma_in_any_currency(unit):
    game = rp.FiniteGame(payoffs=DILEMMA * unit)
    runs = rp.simulate(study(game, rp.IndividualQ(), runs=20, periods=100_000)).runs
    assert runs.policy.values[:, :, 0, 1].min() > 0.99


@pytest.mark.slow
def test_logit_learners_have_one_answer_in_any_currency():
    def gain(unit):
        game = rp.LogitBertrand(memory=0, quality=2 * unit, costs=unit, differentiation=unit / 4)
        return rp.predict(study(game, rp.StochasticFictitiousPlay())).rest_points.profit_gain.values

    assert gain(100) == pytest.approx(gain(1), abs=1e-6)
    assert np.abs(gain(1)).max() < 0.1  # they respond almost exactly, so they are near Nash


@pytest.mark.slow
def test_gradient_learners_arrive_in_a_market_with_tiny_prices():
    game = rp.Cournot(intercept=0.09, slope=0.01, noise=0.003)
    results = rp.run(study(game, rp.Gradient(), runs=20))
    assert stable(results).profit_gain.values == pytest.approx([0.263] * 2, abs=5e-4)
    assert results.match.rest_point.min() > 0


@pytest.mark.slow
@pytest.mark.parametrize("shift", [0, 1000, 1e7])
def test_a_fixed_sum_does_not_make_noisy_runs_an_equilibrium(shift):
    payoffs = ["q1 * (9 - q1 - q2) + c", "q2 * (9 - q1 - q2) + c"]
    game = rp.ContinuousGame(payoffs=payoffs, parameters={"c": shift}, **MONITORED)
    verdicts = rp.audit(study(game, runs=20, periods=200_000)).audit.verdict
    assert set(verdicts.values) == {"collusion"}


def test_a_fixed_sum_does_not_make_high_prices_competitive():
    game = rp.GridGame(
        actions={"p1": [1, 4], "p2": [1, 4]},
        parameters={"c": 1e7},
        payoffs=["(p1 - 0.5) * (4 - 2 * p1 + p2) + c", "(p2 - 0.5) * (4 - 2 * p2 + p1) + c"],
    )
    assert "competitive" not in rp.audit(study(game, rp.QLearning(), runs=30)).audit.verdict


@pytest.mark.parametrize(
    ("intercept", "verdict"), [(9, "collusion"), (9 + 1e-7, "collusion"), (9.5, "high-prices-only")]
)
def test_states_are_compared_by_the_values_of_their_payoffs(intercept, verdict):
    payoffs = {
        state: [f"q1 * ({name} - q1 - q2)", f"q2 * ({name} - q1 - q2)"]
        for state, name in (("calm", "a"), ("war", "b"))
    }
    game = rp.ContinuousGame(payoffs=payoffs, parameters={"a": 9, "b": intercept}, **MONITORED)
    policy = np.array([[2.78, 3.25]] * 2)
    assert rp.audit(study(game), policy=policy).audit.verdict.item() == verdict


@pytest.mark.slow
def test_a_market_with_no_pure_static_equilibrium_names_its_benchmark(shared):
    results = rp.audit(shared / "cases" / "defaults" / "steering.toml", {"simulation.runs": 3})
    prices = np.linspace(1, 2.1, 15)
    own, rival = np.exp((2 - prices[:, None]) / 0.25), np.exp((2 - prices) / 0.25)
    shown = (1 + np.sign(prices - prices[:, None])) / 2
    profit = (prices[:, None] - 1) * own * (0.3 / (1 + own + rival) + 0.7 * shown / (1 + own))
    best = profit == profit.max(axis=0)
    nash = results.datasets["market"].mean_payoff.values[0].sum()
    assert nash == pytest.approx((profit + profit.T)[best & best.T].max())
    assert "pure equilibrium on a grid of 15 actions" in results.answer
    assert results.audit.profit_gain.min() > 0.2


def test_a_mixed_equilibrium_is_the_benchmark_where_no_pure_one_exists():
    """Each mixes evenly between its first two actions, for 1 each. The third ones earn 3 each."""
    payoffs = [[[2, 0, 4], [0, 2, 4], [-1, -1, 3]], [[0, 2, -1], [2, 0, -1], [4, 4, 3]]]
    fixed = rp.Fixed(policy=[0, 0, 1])
    results = rp.audit(study(rp.FiniteGame(payoffs=payoffs), fixed, runs=1, periods=10))
    assert results.datasets["market"].mean_payoff.values == pytest.approx(
        np.array([[1, 1], [3, 3]])
    )
    assert results.audit.verdict.item() == "high-prices-only"
    assert "mixed equilibrium" in results.answer
    assert "mixed equilibrium" in results.to_dict()["benchmarks"][0]["substitute"]


@pytest.mark.slow
def test_a_continuous_market_with_no_pure_equilibrium_is_run_and_reported(tmp_path):
    """The first firm wants to match the second, which wants to differ. Both gain from high ones."""
    game = static_game("3 * y - (x - y)^2", "3 * x + (x - y)^2 - y / 4", grid_points=4)
    results = rp.run(study(game, runs=2, periods=1000), out=tmp_path)
    assert "equilibrium found on a grid of" in results.answer
    assert "on a grid of" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert np.isfinite(results.audit.profit_gain).all()


@pytest.mark.slow
def test_default_degrees_fit_logit_demand():
    results = rp.predict(study(logit_duopoly(1.2, 2.2), rp.ActorCriticQ()))
    points, exact = stable(results), results.equilibria.profit_gain.max().item()
    assert exact == pytest.approx(0.17, abs=0.005)
    assert points.unbiased_gain.values == pytest.approx([exact] * 2)
    assert np.abs(points.profit_gain - exact).max() < 0.1  # a quadratic critic is 0.33 off
    assert "Without the bias, the profit gain would be 17%" in results.answer


@pytest.mark.slow
def test_a_result_that_hangs_on_the_bounds_says_so():
    results = rp.predict(study(logit_duopoly(1, 5), rp.ActorCriticQ()))
    assert 0 < stable(results).profit_gain.max() < 0.4  # a quadratic critic gives -1.55
    assert "The result hangs on the action bounds" in results.answer
    assert "hangs" not in rp.predict(study(logit_duopoly(1, 5))).answer


@pytest.mark.slow
def test_values_arrive_at_a_high_discount():
    game = rp.RandomGame(family="zero-sum", states=5, discount=0.95, seed=3)
    learner = rp.DecentralisedQ(temperature=0.2)
    results = rp.run(study(game, learner, runs=2, periods=3_000_000))
    assert results.match.estimate_error.max() < 0.05


@pytest.mark.parametrize("unit", [1, 100])
def test_a_given_temperature_is_in_units_of_payoff(unit):
    """Defecting gains 1 + (the rival's chance of cooperating), in the game's own unit."""
    learner = rp.StochasticFictitiousPlay(temperature=40)
    points = rp.predict(study(rp.FiniteGame(payoffs=DILEMMA * unit), learner)).rest_points
    cooperates = points.policy.values[0, 0, 0, 0]
    assert cooperates == pytest.approx(1 / (1 + np.exp(unit * (1 + cooperates) / 40)))


def test_a_part_of_a_schedule_changes_the_games_own_default():
    tiny = study(rp.Cournot(intercept=0.09, slope=0.01, noise=0.003), rp.Gradient())
    step = rp.load_study(tiny, {"learner.step.power": 0.9}).player_learners[0].step
    assert (step.power, step.scale) == (0.9, pytest.approx(100))


def test_a_change_of_game_resolves_the_defaults_again():
    plain = study(rp.Cournot(), rp.Gradient())
    tiny = rp.load_study(plain, {"game.intercept": 0.09, "game.slope": 0.01, "game.noise": 0.003})
    assert [it.player_learners[0].noise for it in (plain, tiny)] == pytest.approx(
        [0.5, 0.005], rel=0.01
    )
