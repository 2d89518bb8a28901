"""Where finite-game learners end up: closed forms by eigenvalues, and the same by simulation."""

import json

import finite_oracle
import numpy as np
import pytest
from helpers import failing, leading, study
from scipy.special import softmax

import restpoint as rp

SLOW, FAST = {"power": 0.9, "offset": 100}, {"power": 0.6, "offset": 100}
EVEN = {"power": 0.7, "offset": 100}
FAST_PART = "one attracting fast rest point"


def smooth(temperature, *steps):
    return [rp.StochasticFictitiousPlay(temperature=temperature, step=step) for step in steps]


def shapley(actions=3):
    return rp.ClassicGame(name="shapley", actions=actions)


def pennies(players):
    return rp.ClassicGame(name="matching-pennies", players=players)


def centre(points):
    """The rest point at which everyone plays evenly."""
    return points.isel(
        point=[int(points.policy.std("action").max(["player", "state"]).argmin("point"))]
    )


# The game, the steps, the threshold, and the leading real part at temperature t.
CLOSED_FORMS = {
    "shapley": (shapley(), [EVEN] * 2, 1 / 6, lambda t: 1 / (6 * t) - 1),
    **{
        f"pennies, {n} players": (
            pennies(n),
            [EVEN] * n,
            np.cos(np.pi / n),
            lambda t, n=n: np.cos(np.pi / n) / t - 1,
        )
        for n in (3, 4, 5)
    },
    **{
        f"shapley, {n} actions, unequal rates": (
            shapley(n),
            [{"power": 1, "offset": 100, "scale": 3}, {"power": 0.55, "offset": 100, "scale": 4}],
            np.sqrt(np.cos(2 * np.pi / n)) / n,
            lambda t, n=n: np.cos(2 * np.pi / n) / (n * t) ** 2 - 1,
        )
        for n in (5, 6)
    },
    "coordination": (
        rp.ClassicGame(name="coordination"),
        [EVEN] * 2,
        0.5,
        lambda t: 1 / (2 * t) - 1,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CLOSED_FORMS)
def test_thresholds_by_eigenvalues(case):
    game, steps, threshold, real_part = CLOSED_FORMS[case]
    for factor, verdict in ((0.999, "unstable"), (1.001, "stable")):
        points = rp.predict(study(game, smooth(factor * threshold, *steps))).rest_points
        assert centre(points).stability == verdict
        assert leading(centre(points)) == pytest.approx(real_part(factor * threshold), abs=1e-9)
        # A pitchfork's eigenvalue is real and brings two more points; a Hopf point's is not.
        assert (centre(points).eigenvalue_imaginary[0, 0] == 0) == (case == "coordination")
        assert points.sizes["point"] == (3 if case == "coordination" and factor < 1 else 1)


@pytest.mark.slow
@pytest.mark.parametrize("case", CLOSED_FORMS)
def test_thresholds_by_simulation(case):
    game, steps, threshold, _ = CLOSED_FORMS[case]
    spread = {}
    for factor in (0.8, 1.2):
        final = rp.simulate(study(game, smooth(factor * threshold, *steps), runs=8)).runs.policy
        spread[factor] = abs(final[:, 0] - 1 / final.sizes["action"]).max(["state", "action"])
        if "unequal" not in case:
            spread[factor] = abs(final - 1 / final.sizes["action"]).max(
                ["player", "state", "action"]
            )
    assert spread[1.2].max() < 0.03 and spread[0.8].min() > 3 * spread[1.2].max()


@pytest.mark.slow
def test_unequal_rates_settle_shapleys_game_and_equal_rates_cycle(shared, tmp_path):
    path = shared / "studies" / "shapley.toml"
    results = rp.run(path)
    assert results.rest_points.stability.values.tolist() == ["stable"]
    assert leading(results.rest_points) == pytest.approx(-1 - 0.5 / 0.3**2)
    assert results.match["count"].values.tolist() == [0, 100] and "cycle" not in results.answer
    for power in (0.9, 0.6):
        results = rp.run(
            path, {"learner.step.power": power, "simulation.runs": 20}, out=tmp_path / str(power)
        )
        assert results.match["count"].values.tolist() == [20, 0] and results.match.on_cycle.all()
        page = (tmp_path / str(power) / "report.html").read_text(encoding="utf-8")
        assert "Play cycles" in page and "The runs cycle" in page


@pytest.mark.slow
@pytest.mark.parametrize("name", ["shapley-equal", "shapley-five", "pennies"])
def test_bundled_studies_that_cycle_say_so(name):
    results = rp.run(name, {"simulation.runs": 6})
    assert "Play cycles" in results.answer and results.match.on_cycle.all()


def test_runs_on_a_small_cycle_are_not_counted_at_the_rest_point_inside_it():
    results = rp.run(
        "shapley-equal",
        {"learner.temperature": 0.16, "simulation.runs": 6, "simulation.tolerance": 0.1},
    )
    assert results.match.distance.max() < 0.1 and results.match.on_cycle.all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["shapley", "rock-paper-scissors", "potential", "zero-sum"])
def test_bundled_studies_that_settle_say_so(name):
    results = rp.run(name, {"simulation.runs": 6})
    assert "6 ended at a stable rest point" in results.answer
    assert not failing(results) and "cycle" not in results.answer


def test_equal_powers_with_unequal_scales_weight_the_field():
    found = rp.predict(study(shapley(), smooth(0.1, EVEN, EVEN | {"scale": 0.25}))).rest_points
    # (s + 1)(s + 1/4) = (1/4) (1 / (3 t))^2 w, for w a cube root of 1 other than 1.
    roots = np.roots([1, 1.25, 0.25 - 0.25 * np.exp(2j * np.pi / 3) / 0.09])
    assert found.attrs["timescales"] == 1 and leading(found) == pytest.approx(roots.real.max())


def test_three_timescales_settle_three_player_pennies():
    steps = [{"power": power, "offset": 100} for power in (1, 0.8, 0.6)]
    results = rp.run(study(pennies(3), smooth(0.3, *steps), runs=6))
    assert results.rest_points.attrs["timescales"] == 3 and not failing(results)
    assert leading(results.rest_points) == pytest.approx(-1 - 0.3**-3)
    assert results.match["count"].values.tolist() == [0, 6]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fast_game", "fault"),
    [(shapley(), "do not settle"), (rp.ClassicGame(name="coordination"), "several attracting")],
)
def test_a_fast_part_without_one_attracting_rest_point_is_named(fast_game, fault):
    tables = np.repeat(fast_game.as_arrays().payoffs[..., None], 2, axis=-1)
    game = rp.FiniteGame(payoffs=[*tables, np.zeros_like(tables[0])])
    results = rp.predict(study(game, smooth(0.1, FAST, FAST, SLOW)))
    detail = results.assumptions.detail.sel(assumption=FAST_PART).item()
    assert FAST_PART in failing(results) and FAST_PART in results.answer
    assert fault in detail and "frequency of player 1, frequency of player 2" in detail
    assert (
        centre(results.rest_points).stability == "unstable"
        and centre(results.rest_points).timescale == 2
    )


def test_timescales_that_are_not_yet_apart_are_named():
    learner = rp.ActorCritic(step=SLOW, critic_step=EVEN)
    results = rp.run("rock-paper-scissors", {"learner": learner, "simulation.runs": 6})
    assert failing(results) == {"timescales far enough apart"}
    assert results.match["count"].values.tolist() == [6, 0] and "not arrived" in results.answer


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "seed"), [("zero-sum", 7), ("zero-sum", 8), ("potential", 10), ("potential", 12)]
)
def test_payoff_based_learners_reach_the_stable_points_of_stochastic_fictitious_play(family, seed):
    game, reached = rp.RandomGame(family=family, seed=seed), []
    for learner in (rp.StochasticFictitiousPlay(), rp.IndividualQ(), rp.ActorCritic()):
        results = rp.run(study(game, learner, runs=12 if family == "zero-sum" else 40))
        stable, counts = (
            results.rest_points.stability.values == "stable",
            results.match["count"].values,
        )
        assert counts[1:][stable].all() and counts[1:][stable].sum() >= 0.9 * counts.sum()
        reached.append(results.rest_points.policy.values[stable])
    assert len(reached[0]) == (1 if family == "zero-sum" else 2)
    np.testing.assert_allclose(reached[1:], [reached[0]] * 2, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["stochastic-fictitious-play", "individual-q", "actor-critic"])
def test_a_stable_point_with_a_small_basin_holds_every_learner_that_starts_near_it(kind):
    game = rp.RandomGame(family="potential", seed=9)
    near = 0.97 * rp.logit_equilibria(game, 0.1).policy.values[1] + 0.01
    gentle = {"temperature": 0.1, "step": {"power": 0.9, "offset": 10_000}}
    results = rp.run(study(game, [{"kind": kind, "start": own} | gentle for own in near], runs=8))
    assert results.rest_points.stability[1] == "stable"
    assert results.match["count"].values.tolist() == [0, 0, 8, 0]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [11, 12, 13])
def test_decentralised_q_arrives_with_default_steps(seed):
    results = rp.run("zero-sum", {"game.seed": seed, "simulation.runs": 4})
    (predicted,) = results.rest_points.value.values
    assert np.abs(results.runs.estimate - predicted).max() < 0.02
    assert np.abs(results.runs.value - predicted).max() < 0.02


@pytest.mark.slow
def test_values_that_have_not_arrived_are_named():
    patient = {"game.discount": 0.95, "game.seed": 11, "simulation.runs": 2}
    early = rp.run("zero-sum", patient | {"simulation.periods": 20_000})
    assert "estimates have not arrived" in early.answer
    assert rp.run("zero-sum", patient).match.estimate_error.max() < 0.08
    results = rp.run("zero-sum", patient | {"simulation.periods": 30_000_000})
    assert results.match.estimate_error.max() < 0.02 and "not arrived" not in results.answer


@pytest.mark.slow
def test_decentralised_q_learns_a_smoothed_best_response_to_a_fixed_rival():
    rival = np.random.default_rng(0).dirichlet([1] * 3, 5)
    game = rp.RandomGame(states=5, discount=0.6, seed=3)
    results = rp.run(
        study(game, [rp.DecentralisedQ(temperature=0.2), rp.Fixed(policy=rival)], runs=4)
    )
    response = np.full((5, 3), 1 / 3)
    for _ in range(30):
        q = finite_oracle.action_values(finite_oracle.plain(game), [response, rival], 0)[0]
        response = softmax(np.array(q) / 0.2, axis=1)
    np.testing.assert_allclose(results.rest_points.policy, [[response, rival]], atol=1e-9)
    assert np.abs(results.runs.policy - [response, rival]).max() < 0.04


@pytest.mark.slow
@pytest.mark.parametrize("model", ["known", "learnt"])
def test_markov_fictitious_play_reaches_minimax(model):
    learner = rp.MarkovFictitiousPlay(model=model)
    results = rp.run(
        "zero-sum", {"learner": learner, "simulation.runs": 4, "simulation.periods": 10**6}
    )
    minimax = np.array(results.to_dict()["minimax_values"])
    np.testing.assert_allclose(results.rest_points.value[0], [minimax, -minimax], atol=1e-9)
    assert np.abs(results.runs.estimate - [minimax, -minimax]).max() < 0.02


def test_unsmoothed_fictitious_play_has_nash_equilibria_and_no_eigenvalues():
    results = rp.run(
        study(rp.ClassicGame(name="battle-of-the-sexes"), rp.FictitiousPlay(), runs=20)
    )
    points = results.to_dict()["rest_points"]
    np.testing.assert_allclose([it["policy"][0][0][0] for it in points], [0, 0.6, 1], atol=1e-12)
    assert {(it["stability"], it["eigenvalues"]) for it in points} == {("not-applicable", None)}
    assert "Definition 5 does not apply" in results.answer and not results.match["count"][0]
    assert "Play cycles" in rp.predict(study(shapley(), rp.FictitiousPlay())).answer


TROUBLE = np.array([[113, 65, 112], [141, 93, -56], [120, 73, -76]])


@pytest.mark.parametrize(
    ("payoffs", "learner"),
    [
        ([TROUBLE, -TROUBLE], rp.IndividualQ()),
        ([TROUBLE, -TROUBLE], rp.FictitiousPlay()),
        ([[[-3, 3], [-3, 5]], [[2, 7], [4, 2]]], rp.FictitiousPlay()),
    ],
)
def test_the_chatter_of_fixed_steps_is_not_called_a_cycle(payoffs, learner):
    fates = rp.predict(study(rp.FiniteGame(payoffs=payoffs), learner)).datasets["portrait"].fate
    assert set(fates.values) <= {"rests", "unresolved"}


@pytest.mark.parametrize(
    "learner", [rp.FictitiousPlay(), rp.StochasticFictitiousPlay(temperature=0.1)]
)
def test_fictitious_play_does_not_overflow(learner):
    flat = rp.simulate(study(rp.FiniteGame(payoffs=np.full((2, 3, 3), 71)), learner, runs=2))
    np.testing.assert_allclose(flat.runs.policy, 1 / 3, atol=0.01)
    results = rp.run(study(rp.FiniteGame(payoffs=[TROUBLE, -TROUBLE]), learner, runs=2))
    assert results.minimax.value == pytest.approx(finite_oracle.matrix_value(TROUBLE), abs=1e-9)
    assert np.abs(results.runs.policy - results.minimax.policy).max() < 0.01
    json.dumps(results.to_dict(), allow_nan=False)


def test_a_learner_that_abandons_a_good_action_is_named():
    hasty = rp.IndividualQ(temperature=0.1, step={"power": 0.8, "offset": 1000})
    results = rp.run(study(rp.FiniteGame(payoffs=[TROUBLE, -TROUBLE]), hasty, runs=4))
    assert results.match.neglect.all() and "stopped trying an action" in results.answer


@pytest.mark.parametrize("learner", ["stochastic-fictitious-play", "individual-q", "actor-critic"])
def test_a_constant_added_to_all_payoffs_changes_nothing(learner):
    payoffs = rp.RandomGame(family="zero-sum", seed=2).as_arrays().payoffs
    plain, shifted = (
        rp.run(
            study(rp.FiniteGame(payoffs=payoffs + level), {"kind": learner}, runs=2, periods=2000)
        )
        for level in (0, 1e6)
    )
    np.testing.assert_allclose(shifted.runs.policy, plain.runs.policy, atol=1e-6)
    np.testing.assert_allclose(shifted.rest_points.policy, plain.rest_points.policy, atol=1e-8)
    assert leading(shifted.rest_points) == pytest.approx(leading(plain.rest_points), abs=1e-6)


def test_runs_do_not_depend_on_workers_and_start_where_they_are_told():
    learners = [
        rp.StochasticFictitiousPlay(start=[0.2, 0.3, 0.5]),
        rp.IndividualQ(start=[0.6, 0.3, 0.1]),
    ]
    one, three = (
        rp.simulate(study(shapley(), learners, runs=5, periods=5000), workers=n) for n in (1, 3)
    )
    assert one.runs.path.equals(three.runs.path)
    np.testing.assert_allclose(one.runs.path[0, 0, :, 0], [[0.2, 0.3, 0.5], [0.6, 0.3, 0.1]])


@pytest.mark.parametrize(
    ("learner", "reason"),
    [(rp.Fixed(), "anything to learn"), (rp.IndividualQ(step=0), "its step is 0")],
)
def test_learners_without_a_field_give_a_reason(learner, reason):
    found = rp.run(study(shapley(), learner, runs=2, periods=10)).to_dict()
    assert found["rest_points"] == [] and reason in found["reason"] and len(found["runs"]) == 2
