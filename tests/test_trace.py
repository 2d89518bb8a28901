"""Continuation against closed forms: every kind of event, and the thresholds of the papers."""

import json
import math

import numpy as np
import pytest
from helpers import KNOWING, static_game
from scipy.optimize import brentq

import restpoint as rp
from restpoint.dynamics.continuation import walk
from restpoint.verbs.statics.report.stretches import Traced

SMOOTH = rp.StochasticFictitiousPlay(step={"power": 0.8, "offset": 100})
UNEQUAL = [rp.StochasticFictitiousPlay(step={"power": it, "offset": 100}) for it in (0.9, 0.6)]


def traced(game, learner, parameter, low, high, **more):
    seats = {"learners" if isinstance(learner, list) else "learner": learner}
    trace = {"parameter": parameter, "range": [low, high], **more}
    return rp.trace(rp.Study(game=game, trace=trace, **seats))


def events(results):
    return list(zip(results.events.kind.values, results.events.parameter.values, strict=True))


def verdicts_at(results, value):
    """Of the branches that pass this value of the parameter."""
    found = []
    for it in Traced(results.branches).stretches:
        sides = results.branches.parameter.values[it.rows] - value
        found += [it.stability] * (sides[1:] * sides[:-1] < 0).sum()
    return sorted(found)


@pytest.fixture(scope="module")
def knowing():
    return rp.trace("collusion", KNOWING)


def test_collusion_branches_off_at_half_the_discount(knowing):
    found = json.loads(json.dumps(knowing.to_dict(), allow_nan=False))
    [event] = found["events"]
    assert (event["kind"], event["branches"]) == ("branch", [1, 2, 3])
    assert event["parameter"] == pytest.approx(0.475, abs=1e-6)
    nash, *collusive = (it["points"] for it in found["branches"])
    for point in nash:
        expected = max(0.75 * 0.95 / point["parameter"] - 1.5, -0.5)
        assert point["leading_real"] == pytest.approx(expected, abs=1e-6)
        assert point["static_nash"]
    for points, calm in zip(collusive, (2.789, 3.211), strict=True):
        assert [points[0]["parameter"], points[-1]["parameter"]] == pytest.approx([0.15, 0.475])
        assert {it["stability"] for it in points[:-1]} == {"stable"}
        [own] = [it for it in points if it["parameter"] == pytest.approx(0.3)]
        assert own["policy"][0][0] == pytest.approx(calm, abs=1e-3)
        assert own["best"] and own["most_collusive"] and own["best_learnable"]
    assert knowing.branches.residual.max() < 1e-8
    assert "the static Nash equilibrium cannot be learnt for noise below 0.475" in knowing.answer


def test_every_traced_point_is_an_equilibrium_of_its_own_game(knowing):
    for row in range(0, knowing.branches.sizes["row"], 9):
        it = knowing.branches.isel(row=row)
        game = rp.load_study("collusion", {"game.parameters.noise": it.parameter.item()}).game
        worth = rp.evaluate(game, it.policy.values, points=2)
        assert worth.exploitability < 1e-9
        assert worth.profit_gain == pytest.approx(it.profit_gain.item(), abs=1e-9)


def test_the_critics_bias_moves_the_branch_point_and_runs_agree(collusion):
    results, _ = collusion
    assert events(results) == [("branch", pytest.approx(0.346, abs=5e-4))]
    runs = results.datasets["traced_runs"]
    assert runs.sizes["run"] == 60 and (runs.distance < 0.05).all()
    # Best responses would still collude at 0.41.
    assert runs.parameter.sel(run=runs.parameter > 0.346).min() == pytest.approx(0.41)
    np.testing.assert_array_equal(runs.branch == 1, runs.parameter > 0.346)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "learner", "kind", "threshold"),
    [
        ({"name": "shapley"}, SMOOTH, "hopf", 1 / 6),
        ({"name": "matching-pennies", "players": 3}, SMOOTH, "hopf", math.cos(math.pi / 3)),
        ({"name": "matching-pennies", "players": 4}, SMOOTH, "hopf", math.cos(math.pi / 4)),
        ({"name": "matching-pennies", "players": 5}, SMOOTH, "hopf", math.cos(math.pi / 5)),
        ({"name": "shapley", "actions": 5}, UNEQUAL, "hopf", math.cos(2 * math.pi / 5) ** 0.5 / 5),
        ({"name": "shapley", "actions": 6}, UNEQUAL, "hopf", math.cos(2 * math.pi / 6) ** 0.5 / 6),
        ({"name": "coordination"}, SMOOTH, "branch", 0.5),
        ({"name": "coordination"}, rp.IndividualQ(), "branch", 0.5),
    ],
)
def test_known_thresholds(game, learner, kind, threshold, monkeypatch):
    monkeypatch.setattr("restpoint.verbs.statics.tracing._CYCLED", ())
    results = traced(rp.ClassicGame(**game), learner, "learner.temperature", 0.9 * threshold, 1.1)
    assert events(results) == [(kind, pytest.approx(threshold, abs=1e-6))]
    assert verdicts_at(results, 1.01 * threshold) == ["stable"]
    assert "unstable" in verdicts_at(results, 0.99 * threshold)


@pytest.mark.slow
def test_unequal_rates_keep_shapleys_game_stable_and_equal_ones_cycle():
    trace = {"trace": {"parameter": "learner.temperature", "range": [0.08, 0.9]}}
    unequal, equal = rp.trace("shapley", trace), rp.trace("shapley-equal", trace)
    assert not events(unequal) and set(unequal.branches.stability.values) == {"stable"}
    assert "No rest point found is stable for temperature below 0.1667." in equal.answer
    cycles = equal.datasets["traced_cycles"]
    assert 0.1 in cycles.parameter and cycles.parameter.max() < 1 / 6
    assert equal.events.frequency.item() == pytest.approx(3**0.5)


@pytest.mark.slow
def test_a_triple_eigenvalue_gives_all_its_branches():
    """With four actions, mixes that favour any set of them branch off at temperature 1/4."""
    game = rp.ClassicGame(name="coordination", actions=4)
    results = traced(game, SMOOTH, "learner.temperature", 0.1, 0.6)
    first = results.events.isel(event=0)
    assert (first.kind, first.multiplicity) == ("branch", 3)
    assert first.parameter == pytest.approx(0.25, abs=1e-6) and first.on_branch.all()
    assert len(verdicts_at(results, 0.21)) == 2**4 - 1
    assert verdicts_at(results, 0.21).count("stable") == 4


@pytest.mark.slow
def test_switching_finds_branches_that_no_search_meets():
    """Side branches x^2 = 1e-4 - a^2 exist only between two stations."""
    game = static_game(
        "-(x - y - y * (0.0001 - a^2 - y^2 / 100))^2",
        "-(y - x)^2",
        bounds=(-1, 1),
        parameters={"a": 1},
    )
    results = traced(game, rp.BestResponse(), "game.parameters.a", -0.1, 0.14)
    assert events(results) == [("branch", pytest.approx(a, abs=1e-6)) for a in (-0.01, 0.01)]
    assert verdicts_at(results, 0.001) == ["stable", "stable", "unstable"]


def responding(response, low, high, bounds=(-1, 1), learner=None):
    """Player y copies x, and x responds so."""
    game = static_game(
        f"-(x - ({response}))^2", "-(y - x)^2", bounds=bounds, parameters={"a": high}
    )
    return traced(game, learner or rp.BestResponse(), "game.parameters.a", low, high)


@pytest.mark.slow
def test_folds_of_an_s_curve():
    results = responding("a + tanh(2 * y)", -1, 1, bounds=(-3, 3))
    turn = math.acosh(2**0.5) / 2
    fold = math.tanh(2 * turn) - turn
    assert events(results) == [("fold", pytest.approx(a, abs=1e-8)) for a in (-fold, fold)]
    assert results.branches.sizes["number"] == 1
    assert verdicts_at(results, 0.01) == ["stable", "stable", "unstable"]


@pytest.mark.slow
def test_a_closed_loop_that_touches_neither_end():
    results = responding("y - 0.3 * (y - 0.8) * (y^2 + a^2 - 0.09)", -1, 1)
    assert events(results) == [("fold", pytest.approx(a, abs=1e-8)) for a in (-0.3, 0.3)]
    assert results.branches.ends.values.tolist() == [["range"] * 2, ["closed"] * 2]


def test_two_branches_that_cross_on_a_station_are_each_followed_once():
    results = responding("a * y - y^2", 0.5, 1.5)
    assert events(results) == [("branch", pytest.approx(1, abs=1e-5))]
    assert results.branches.sizes["number"] == 3 and not results.branches.trace_in_doubt


@pytest.mark.slow
@pytest.mark.parametrize("learner", [rp.BestResponse(), rp.Gradient()])
def test_a_branch_goes_on_along_a_bound(learner):
    results = responding("a + y / 2", -0.9, 0.8, learner=learner)
    assert events(results) == [("boundary", pytest.approx(a, abs=1e-5)) for a in (-0.5, 0.5)]
    assert set(results.events.cause.values) == {"bound"}
    expected = np.clip(2 * results.branches.parameter, -1, 1)
    np.testing.assert_allclose(results.branches.policy[:, 0, 0], expected, atol=1e-8)
    assert results.branches.sizes["number"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("pull", [0.3, -0.3])
def test_an_equilibrium_ends_where_another_peak_becomes_the_best_response(pull):
    """The peaks at -1 and 1 tie when a + pull y = 0. First-order conditions would go on."""
    game = static_game(
        "-(x^2 - 1)^2 + x * (a + pull * y)",
        "-(y - x)^2",
        bounds=(-2, 2),
        parameters={"a": 1, "pull": pull},
    )
    results = traced(game, rp.BestResponse(), "game.parameters.a", -1, 1)
    assert events(results) == [("boundary", pytest.approx(a, abs=1e-5)) for a in (-0.3, 0.3)]
    assert set(results.events.cause.values) == {"tie"}
    assert verdicts_at(results, 0.01) == ["set-valued"] + ["stable"] * 2 * (pull > 0)
    assert results.branches.ends.values.tolist() == [["range", "range"]]


def test_a_payoff_of_a_finite_game_can_be_traced():
    """Stag is an equilibrium once it pays more than hare's 3."""
    keys = ["game.payoffs.1.1.1", "game.payoffs.2.1.1"]
    results = traced(
        rp.ClassicGame(name="stag-hunt"), rp.StochasticFictitiousPlay(temperature=0.1), keys, 2, 5
    )

    def closest(reward):
        x = np.linspace(0.6, 1, 200_001)
        return (1 / (1 + np.exp((3 - reward * x) / 0.1)) - x).max()

    assert events(results) == [("fold", pytest.approx(brentq(closest, 3, 4), abs=1e-6))]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [3, 8, 25, 40])
def test_branches_agree_with_fresh_searches_in_random_games(seed, monkeypatch):
    monkeypatch.setattr("restpoint.verbs.statics.tracing._CYCLED", ())
    game = rp.RandomGame(seed=seed, players=2 + seed % 2, actions=3)
    results = traced(game, rp.IndividualQ(), "learner.temperature", 0.02, 0.5)
    beside = np.add.outer(results.events.parameter.values, [-1e-4, 1e-4]).ravel()
    for value in [0.0213, 0.087, *beside[:4]]:
        fresh = rp.predict(rp.Study(game=game, learner=rp.IndividualQ(temperature=value)))
        assert verdicts_at(results, value) == sorted(fresh.rest_points.stability.values)


@pytest.mark.slow
def test_a_wide_range_is_stepped_by_ratios_and_one_from_zero_has_no_false_event():
    game = rp.ClassicGame(name="coordination")
    for low, high in [(1e-3, 10), (0, 1)]:
        results = traced(game, SMOOTH, "learner.temperature", low, high)
        assert events(results) == [("branch", pytest.approx(0.5, abs=1e-5))]
        assert results.branches.logarithmic == (low > 0)


def test_a_stalled_branch_says_so(monkeypatch):
    monkeypatch.setattr(walk, "_MAX_TRIALS", 3)
    results = traced(rp.ClassicGame(name="prisoners-dilemma"), SMOOTH, "learner.temperature", 1, 2)
    assert "stalled" in results.branches.ends.values
    assert "The trace stalled on" in results.answer and "(stalled)" in repr(results)


def test_a_continuum_is_named_and_not_followed():
    results = responding("y + 0 * a", 0, 1)
    assert results.branches.sizes["row"] == 0
    assert "that the trace did not follow" in results.answer


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trace": False}, "trace: missing. Add a .trace. table"),
        ({"trace.parameter": "game.parameters.nois"}, 'Did you mean "noise"'),
        ({"trace.parameter": "simulation.seed"}, "cannot be traced"),
        ({"trace.parameter": "learner.payoff_degree", "trace.range": [1, 2]}, "any number in the"),
        ({"trace.parameter": "game.discount", "trace.range": [0.5, 1]}, "game.discount = 1"),
        ({"trace.range": [0, 1]}, "not finite"),
        ({"trace.parameter": "learner.exploration", "trace.range": [0, 0.5]}, "no limiting ODE"),
        ({"trace.simulate_at": [2]}, "leaves the range"),
        ({"trace.against": {"parameter": "game.parameters.noise", "range": [1, 2]}}, "another"),
    ],
)
def test_a_trace_that_cannot_be_made_is_refused(changes, message, tmp_path):
    with pytest.raises(rp.InputError, match=message):
        rp.trace("collusion", changes, out=tmp_path / "results")
    assert not (tmp_path / "results").exists()


def test_a_saved_trace_opens_whole(knowing, tmp_path):
    page = knowing.save(tmp_path).read_text()
    opened = rp.load_results(tmp_path)
    assert isinstance(opened, rp.TraceResults) and opened.to_dict() == knowing.to_dict()
    assert 'class="diagram"' in page and "Rest points as noise moves" in page
    assert len(opened.table()) == 4 * knowing.branches.sizes["row"]


def test_a_late_signal_ends_collusion_where_the_discount_over_the_wait_is_twice_the_noise():
    delays = {"trace": {"parameter": "game.delay", "range": [0, 20]}}
    (event,) = rp.trace("discount", delays).events["parameter"].values
    assert 0.95 ** (1 + event) == pytest.approx(2 * 0.3, abs=1e-5)
    with pytest.raises(rp.InputError, match="applies only to `signals`"):
        rp.load_study("ring", {"game.delay": 1})
