"""Runs of Q-learners beside their prediction: the match, the causes of high prices, the ladder."""

import json

import numpy as np
import pytest
import q_oracle
from helpers import dilemma, small_market

import restpoint as rp
from restpoint.verbs.predict.q_learning import ladder

MEMORY, COUPLING = [[1, -0.2], [1.5, 0]], [[3.6, 1.8], [3.8, 2]]
FEW = {"trace": False, "simulation.runs": 6}
QUICK = {"simulation": {"runs": 6, "periods": 20_000}, "learner.exploration.decay": 3e-4}


def causes(results):
    return {row["cause"]: row["share"] for row in results.to_dict()["causes"] if row["share"]}


def test_learners_with_no_memory_wander_about_the_sliding_point(tmp_path):
    results = rp.run("dilemma", FEW, out=tmp_path)
    assert results.rest_points.stability.values.tolist() == ["stable", "stable", "unstable"]
    ends = results.attractors.isel(attractor=(results.attractors.kind == "sliding").values)
    # Learners with this step are known to cooperate for 0.858 of the time.
    assert ends.policy[..., 0].mean() == pytest.approx(0.858, abs=0.04)
    assert results.runs.late_policy[..., 0].mean() == pytest.approx(0.858, abs=0.04)
    assert (results.match.kind == "sliding").all() and (results.match.rest_point == 2).all()
    assert causes(results) == {"coupling": 1} and "update all their estimates" in results.answer
    opened = rp.load_results(tmp_path)
    assert opened.to_dict() == results.to_dict() and "flow" in opened.figure_names
    assert all(len(opened.table(name)) for name in opened.table_names)


@pytest.mark.slow
def test_learners_with_memory_rest_where_punishment_holds_profits_up():
    results = rp.run("dilemma-memory", FEW)
    assert (results.match.kind == "strict").all() and causes(results) == {"punishment": 1}
    assert {*results.rest_points.name.sel(point=results.match.rest_point).values} == {
        "win-stay lose-shift"
    }


@pytest.mark.slow
def test_a_frozen_run_is_coupled_only_if_more_exploring_would_not_help():
    learner = {"exploration": 0, "initial": [60, 61], "step": 0.1}
    length = {"simulation": {"runs": 10, "periods": 20_000, "ladder": False}}
    for payoffs, cause in ((COUPLING, "coupling"), ([[2.02, 1.01], [3.01, 2]], "stopped")):
        results = rp.run(dilemma(payoffs, 0.9, **learner), length)
        assert causes(results).keys() - {"competitive"} == {cause}
        assert (results.match.kind[results.causes.cause == cause] == "frozen").all()


def test_a_margin_within_the_noise_is_told():
    for lead, is_told in ((0.001, True), (0.5, False)):
        game = rp.FiniteGame(payoffs=[[[1 + lead, lead], [1, 0]], [[1, 0], [1, 0]]], discount=0.5)
        study = rp.Study(game=game, learner=rp.QLearning(exploration=0.3, step=0.005))
        results = rp.run(study, {"simulation": {"runs": 4, "periods": 100_000}})
        assert ("leads by so little" in results.answer) == is_told
        assert (results.match.kind == "strict").all() != is_told


def test_the_gap_is_that_between_the_last_q_and_its_targets():
    study = dilemma(MEMORY, 0.8, 1, exploration={"decay": 1e-3})
    results = rp.run(study, {"simulation": {"runs": 6, "periods": 3000}})
    game, runs = q_oracle.repeated(MEMORY, 0.8, 1), results.runs
    for k, q in enumerate(runs.q.values):
        play = q_oracle.exploring(q.argmax(axis=-1), [np.exp(-3)] * 2, 2)
        gaps = np.abs(q_oracle.targets(game, q, play) - q).max(axis=(0, 2))
        assert results.match.largest_target_gap[k] == pytest.approx(gaps.max())
        assert results.match.target_gap[k] == pytest.approx(gaps[runs.last_state[k]])
        regime = tuple(map(tuple, q.argmax(axis=-1).tolist()))
        assert runs.is_strict[k] == (regime in q_oracle.strict_points(game, [np.exp(-3)] * 2))
    assert runs.policy.equals(
        rp.simulate(study, {"simulation": {"runs": 6, "periods": 3000}}).runs.policy
    )


def test_states_that_a_fixed_rival_never_leads_to_are_left_out():
    learners = [rp.QLearning(exploration=0.5, initial=10), rp.Fixed(policy=[1] + [0] * 14)]
    length = {"runs": 2, "periods": 300_000, "ladder": False}
    results = rp.run(rp.Study(game=rp.LogitBertrand(), learners=learners, simulation=length))
    assert (results.match.kind == "strict").all() and results.match.largest_target_gap.max() < 1e-3


def test_a_rung_keeps_the_odes_clock():
    study = rp.load_study(
        "calvano-2020", {"learner.step": {"power": 0.5, "offset": 99, "floor": 0.01}}
    )
    first, tenth = study.player_learners[0], ladder.shrunk(study, 10, 1000).player_learners[0]
    for period in (1, 1000, 10**6):
        later = 10 * period - 9
        assert tenth.step.at(later) == pytest.approx(first.step.at(period) / 10)
        assert tenth.exploration.at(later) == pytest.approx(first.exploration.at(period), rel=1e-5)
    assert ladder.shrunk(study, 10, 1000).simulation.stop_when_unchanged_for == 10**6


def test_run_plays_the_first_rung_once_and_agrees_with_predict(monkeypatch):
    predicted = rp.predict("calvano-2020", QUICK)
    tenth = {
        "learner.step": 0.015,
        "learner.exploration.decay": 3e-5,
        "simulation.periods": 200_000,
    }
    direct = rp.simulate("calvano-2020", QUICK | tenth).summary.loc["profit_gain"]
    row = predicted.to_dict()["ladder"][-1]
    assert [row["shrink"], row["profit_gain"], row["standard_error"]] == pytest.approx(
        [10, *direct]
    )
    assert "too large" in predicted.answer and "simulated" in predicted.answer
    assert not predicted.search.complete and "reason" not in predicted.to_dict()
    played, simulated = [], ladder.simulated
    monkeypatch.setattr(
        ladder, "simulated", lambda study, *rest: played.append(study) or simulated(study, *rest)
    )
    results = rp.run("calvano-2020", QUICK)
    assert len(played) == 2 and results.ladder.equals(predicted.ladder)
    assert {*results.match.kind.values} <= {"frozen", "moving"} and (
        results.match.target_gap > 0
    ).all()
    assert rp.run("calvano-2020", QUICK | {"simulation.ladder": False}).ladder is None


def test_a_ladder_that_would_take_too_long_is_cut_short_and_says_so(monkeypatch):
    monkeypatch.setattr(ladder, "_BUDGET", 1e6)
    found = rp.predict("calvano-2020", {"learner.exploration.decay": 1e-12})
    assert found.ladder.periods.max() < 1e6 and "up to 100% of a simulation's runs" in found.answer


@pytest.mark.parametrize("value", [[0], [1.5], "yes please", [1, 10**6]])
def test_bad_rungs_are_refused(value):
    with pytest.raises(rp.InputError, match=r"simulation\.ladder"):
        rp.load_study(small_market(2), {"simulation.ladder": value})


def test_only_q_learners_have_a_ladder():
    with pytest.raises(rp.InputError, match="only if some learner is q-learning"):
        rp.load_study("shapley", {"simulation.ladder": True})


@pytest.mark.slow
@pytest.mark.parametrize("discount", [0.35, 0.95])
def test_the_reference_ladders(shared, discount):
    reference = json.loads((shared / "reference" / "q_learning.json").read_text())
    expected = reference["calvano-2020, step and exploration decay shrunk alike, by discount"][
        str(discount)
    ]
    found = rp.predict("calvano-2020", {"game.discount": discount}).ladder
    for shrink in (1, 10):
        rung, known = found.sel(shrink=shrink), expected[f"step / {shrink}"]
        assert abs(rung.profit_gain - known["gain"]) < 3 * np.hypot(
            rung.standard_error, known["standard_error"]
        )
    assert discount > 0.5 or found.levelled_off == "no"
