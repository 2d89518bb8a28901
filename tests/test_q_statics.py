"""Comparative statics of epsilon-greedy Q-learners."""

import json

import numpy as np
import pytest
import q_oracle
from helpers import dilemma, small_market

import restpoint as rp

MEMORY, COUPLING = [[1, -0.2], [1.5, 0]], [[3.6, 1.8], [3.8, 2]]
GRIM, WIN_STAY = (0, 1, 1, 1), (0, 1, 1, 0)
QUICK = {"simulation": {"runs": 4, "periods": 20_000}, "learner.exploration.decay": 3e-4}


def rests(regime, discount, exploration):
    game = q_oracle.repeated(MEMORY, discount, 1)
    return (regime, regime) in q_oracle.strict_points(game, [exploration] * 2)


def boundaries(traced, name):
    events = traced.events
    return events.parameter.values[(events.name == name) & (events.kind == "boundary")]


@pytest.mark.slow
def test_thresholds_and_regions_in_the_dilemma_with_memory(tmp_path):
    traced = rp.trace("dilemma-memory", {"trace.against.cells": 6}, out=tmp_path)
    assert boundaries(traced, "grim") == pytest.approx([0.378168, 0.868687], abs=1e-6)
    (lowest,) = boundaries(traced, "win-stay lose-shift")
    assert rests(WIN_STAY, lowest + 1e-6, 0.1) and not rests(WIN_STAY, lowest - 1e-6, 0.1)
    assert "settle at grim for discount from 0.3782 to 0.8687" in traced.answer
    for name, regime in (("grim", GRIM), ("win-stay lose-shift", WIN_STAY)):
        region = traced.map.rests.sel(name=name)
        expected = [
            [rests(regime, x, y) for x in region.first.values] for y in region.second.values
        ]
        assert region.values.tolist() == expected and region.any()
    opened = rp.load_results(tmp_path)
    assert opened.to_dict() == traced.to_dict() and {"diagram", "map"} <= {*opened.figure_names}


@pytest.mark.slow
@pytest.mark.parametrize("g", [1.8, 1.3])
def test_the_sliding_points_merge_in_one_fold(g):
    study = dilemma([[2 * g, g], [2 + g, 2]], 0.9, exploration=0.1)
    traced = rp.trace(study, {"trace": {"parameter": "learner.exploration", "range": [0, 0.9]}})
    fold = traced.events.isel(event=(traced.events.kind == "fold").values)
    assert fold.parameter.values == pytest.approx([1 - np.sqrt((2 - g) / g)], abs=1e-6)
    assert fold.on_branch.sum() == 2


@pytest.mark.slow
def test_the_reference_thresholds_of_the_market_with_two_prices(shared):
    reference = json.loads((shared / "reference" / "q_learning.json").read_text())
    axis = {"parameter": "learner.exploration", "range": [0.1, 0.8]}
    traced = rp.trace(small_market(2), {"trace": axis})
    for claim, value in reference["calvano-2020, grid_margin 0, 2 prices"].items():
        assert boundaries(traced, claim.partition(" rests")[0]).max() == pytest.approx(
            value, abs=1e-5
        )


def test_the_nearest_end_of_the_most_profitable_point():
    found = rp.sensitivities("dilemma-memory")
    levers = found.sensitivities
    assert found.rest_points.name.sel(point=levers.attrs["featured"]) == "win-stay lose-shift"
    assert levers.breaks_at.sel(lever="game.discount") == pytest.approx(0.622993, abs=1e-6)
    exploration = levers.breaks_at.sel(lever="learner.exploration").item()
    assert rests(WIN_STAY, 0.8, exploration - 1e-6) and not rests(WIN_STAY, 0.8, exploration + 1e-6)
    assert levers.idle.sel(lever="learner.step").all()
    assert levers.margin_slope.sel(point=levers.attrs["featured"], lever="game.discount") > 0


@pytest.mark.slow
def test_a_sliding_point_counts_as_ended_only_where_runs_leave_it():
    levers = rp.sensitivities("dilemma").sensitivities.dropna("lever", subset=["breaks_at"])
    nearest = levers.isel(lever=int(np.argmin(abs(levers.breaks_at / levers.value - 1).values)))
    change, gains = (nearest.breaks_at - nearest.value).item(), []
    for factor in (0.3, 2):
        changes = {
            nearest.lever.item(): nearest.value.item() + factor * change,
            "simulation.runs": 4,
        }
        written = rp.load_study("dilemma").game.as_arrays()
        runs = rp.simulate(rp.load_study("dilemma", {"game": written}), changes).runs
        gains.append(runs.path[:, -3:, :, 0, 0].mean())
    assert nearest.break_kind == "escape" and gains[0] > 0.5 and gains[1] == 0


def test_basins_are_over_first_values_of_q():
    found = rp.basins(dilemma([[2, 0], [0, 2]], 0.0, exploration=0.2), starts=400)
    assert found.basins.sizes["sample"] == 400 and found.basins["count"][0] == 0
    assert found.basins.share.values[1:3] == pytest.approx([0.5, 0.5], abs=0.08)
    # Learners who both start with the same favourite keep it, if it is not overrated for long.
    start = found.basins.start.values[:, :, 0]
    is_safe = (start[..., 1].max(axis=1) < start[..., 0].min(axis=1)) & (
        start[..., 1].max(axis=1) < 1.8
    )
    assert is_safe.sum() > 20 and (found.basins.reached.values[is_safe] == 1).all()


@pytest.mark.slow
def test_feedback_on_every_action_ends_coupling_and_impatience_does_not():
    table = rp.remedies("dilemma", {"simulation.runs": 8}).remedies.isel(learner=0)
    for name in ("profit_gain", "expected_profit_gain"):
        assert table[name].sel(market="feedback on every action") == pytest.approx(0)
        assert (table[name].sel(market=["as it is", "less patience"]) > 0.5).all()


def test_a_market_too_large_to_follow_is_simulated(tmp_path):
    axis = {"parameter": "game.discount", "range": [0, 0.9], "simulate_at": [0, 0.9]}
    traced = rp.trace("calvano-2020", QUICK | {"trace": axis}, out=tmp_path)
    direct = rp.simulate("calvano-2020", QUICK | {"game.discount": 0.9}).summary
    assert traced.to_dict()["simulated_trace"][1]["profit_gain"] == pytest.approx(
        direct.at["profit_gain", "mean"]
    )
    assert "too large" in traced.answer and "by simulation" in traced.answer
    levers = rp.sensitivities("calvano-2020", QUICK)
    assert "learner.exploration.decay" in levers.datasets["simulated_levers"].lever
    assert rp.basins("calvano-2020", QUICK).ladder.sizes["shrink"] == 3


@pytest.mark.slow
def test_many_smooth_rest_points_are_traced_by_simulation():
    study = small_market(2, choice="boltzmann", temperature=0.02)
    axis = {"parameter": "game.discount", "range": [0.9, 0.95]}
    traced = rp.trace(study, {"trace": axis, "simulation": {"runs": 2, "periods": 1000}})
    assert traced.branches is None and "too many to follow" in traced.answer


def test_a_trace_that_cools_to_nothing_is_refused():
    study = dilemma(COUPLING, 0.9, choice="boltzmann", temperature=0.5)
    with pytest.raises(rp.InputError, match="temperature of 0"):
        rp.trace(study, {"trace": {"parameter": "learner.temperature", "range": [0, 1]}})
