"""Cycles, basins, sensitivities, maps and remedies, against independent calculations."""

import json

import numpy as np
import pytest
from helpers import KNOWING, linear_game, static_game, study
from scipy.integrate import solve_ivp
from scipy.special import softmax

import restpoint as rp


def shapley_drift(_, both, temperature=0.1):
    ours, theirs = both[:3], both[3:]
    responses = [softmax(np.roll(it, -1) / temperature) for it in (theirs, ours)]
    return np.concatenate(responses) - both


def ring_drift(_, actions):
    return np.clip(-2.5 * np.roll(actions, -1), -1, 1) - actions


def period_by_integration(drift, start, level):
    def passes(_, point):
        return point[0] - level

    passes.direction = 1
    path = solve_ivp(drift, (0, 80), start, "DOP853", events=passes, rtol=1e-11, atol=1e-12)
    return np.diff(path.t_events[0])[-1]


def test_shapleys_cycle_has_the_period_of_direct_integration():
    results = rp.run("shapley-equal", {"simulation.runs": 10})
    [cycle] = results.to_dict()["cycles"]
    period = period_by_integration(shapley_drift, [0.8, 0.1, 0.1, 0.2, 0.2, 0.6], 1 / 3)
    assert cycle["period"] == pytest.approx(period, rel=1e-6) and cycle["stability"] == "stable"
    multipliers = np.array(cycle["multipliers"]) @ [1, 1j]
    assert multipliers[0] == pytest.approx(1, abs=1e-4)
    # Liouville's formula: the Jacobian's trace is -4 everywhere.
    assert np.log(multipliers.prod().real) == pytest.approx(-4 * period, rel=1e-2)
    assert results.match.cycle.values.tolist() == [1] * 10
    assert "Its period is 2.733" in results.answer


@pytest.mark.slow
def test_a_cycle_in_a_continuous_game_is_found_and_runs_are_matched_to_it():
    results = rp.run("ring", KNOWING | {"simulation.runs": 6, "simulation.periods": 100_000})
    period = period_by_integration(ring_drift, [0.5, 0.1, -0.2], 0)
    assert results.cycles.period.values == pytest.approx([period], rel=1e-5)
    assert results.match.on_cycle.all() and "Play cycles" in results.answer


def test_closed_orbits_that_do_not_attract_are_not_called_stable():
    circling = static_game("x * y", "-x * y", bounds=(-1, 1))
    cycles = rp.predict(study(circling, rp.Gradient())).cycles
    assert cycles.sizes["cycle"] and "stable" not in cycles.stability.values


def test_basins_agree_with_an_independent_solver():
    """A stag hunt's basins are unequal, and the boundary between them is curved."""
    learners = [
        rp.StochasticFictitiousPlay(temperature=0.2, step={"power": 1, "offset": 3, "scale": scale})
        for scale in (1, 3)
    ]
    results = rp.basins(study(rp.ClassicGame(name="stag-hunt"), learners), starts=300)
    basins, stag = results.basins, results.rest_points.policy.values[:, 0, 0, 0]

    def drift(_, x):
        return (1 / (1 + np.exp((3 - 4 * x[::-1]) / 0.2)) - x) * [1, 3]

    ends = [
        solve_ivp(drift, (0, 60), it, rtol=1e-8).y[0, -1] for it in basins.start[:, :, 0, 0].values
    ]
    np.testing.assert_allclose(stag[basins.reached - 1], ends, atol=1e-3)
    assert basins.share.sum() == pytest.approx(1) and basins.share[0] == 0
    assert (basins.share_low <= basins.share).all() and (basins.share <= basins.share_high).all()


def test_on_two_timescales_the_slow_players_start_decides():
    learners = [rp.BestResponse(step={"power": it, "offset": 100}) for it in (0.9, 0.6)]
    results = rp.basins(study(linear_game(2, 2, y_base=0.7), learners), starts=500)
    ends = results.rest_points.policy.values[results.basins.reached - 1, 0, 0]
    # y = 0.7 + 2 (x - 1/2) at once, and then x rests unstably at 11/30.
    np.testing.assert_allclose(ends, results.basins.start[:, 0, 0] > 11 / 30, atol=1e-9)


def test_basins_do_not_depend_on_the_workers_and_count_cycles():
    one, two = (rp.basins("potential", starts=1500, workers=it).basins for it in (1, 2))
    np.testing.assert_array_equal(one.reached, two.reached)
    assert rp.basins("shapley-equal", starts=50).to_dict()["basins"][-1] == pytest.approx(
        {"rest_point": 0, "cycle": 1, "count": 50, "share": 1, "share_low": 0.929, "share_high": 1},
        abs=1e-3,
    )


def test_the_main_job_sets_basins_beside_the_runs(collusion):
    results, folder = collusion
    assert results.basins.share.values == pytest.approx([0, 0.5, 0, 0.5], abs=0.06)
    page = (folder / "report.html").read_text()
    assert "share of runs" in page and 'class="basins"' in page and "Levers on rest point" in page


def test_sensitivities_against_closed_forms():
    found = rp.sensitivities("discount")
    nash, collusive = (found.sensitivities.sel(point=it) for it in (2, 1))
    slopes = nash.eigenvalue_slope.to_series()
    assert slopes["game.noise"] == pytest.approx(-0.75 * 0.95 / 0.3**2, rel=1e-6)
    assert slopes["game.discount"] == pytest.approx(0.75 / 0.3, rel=1e-6)
    np.testing.assert_allclose(nash.policy_slope.sel(lever="game.intercept"), 1 / 3, rtol=1e-6)
    np.testing.assert_allclose(nash.policy_slope.sel(lever="game.costs"), -1 / 3, rtol=1e-6)
    assert nash.idle.sel(lever="learner.noise") and not nash.idle.sel(lever="game.noise")
    assert sorted(nash["rank"].values) == list(range(1, nash.sizes["lever"] + 1))
    assert nash.effect.sortby(nash["rank"])[0] == nash.effect.max()
    # Less noise moves the leading eigenvalue toward zero, yet only more noise ends collusion.
    assert collusive.eigenvalue_slope.sel(lever="game.noise") < 0
    breaks = collusive.breaks_at.sel(lever=["game.noise", "game.discount"])
    assert breaks.values == pytest.approx([0.475, 0.6], abs=1e-4)
    assert "fastest is discount: a fall of 37%, to 0.6, ends it." in found.answer
    json.dumps(found.to_dict(), allow_nan=False)


def test_a_double_eigenvalue_that_splits_has_a_slope_each_way():
    game = static_game("-a * x^2", "-b * y^2", bounds=(-1, 1), parameters={"a": 1, "b": 1})
    lever = rp.sensitivities(study(game, rp.Gradient())).sensitivities.sel(
        lever="game.parameters.a"
    )
    slopes = lever.eigenvalue_slope_up.item(), lever.eigenvalue_slope_down.item()
    assert slopes == pytest.approx((0, -2), abs=1e-6)
    assert (lever.effect.item(), lever.direction.item()) == pytest.approx((0.02, -1))


@pytest.mark.slow
def test_the_map_draws_the_line_noise_equals_half_the_discount(tmp_path):
    results = rp.trace("noise", {"trace.against.cells": 12}, out=tmp_path)
    cells = rp.load_results(tmp_path).map
    competitive = (cells.first > cells.second / 2).transpose("second", "first")
    np.testing.assert_array_equal(cells.nash_learnable, competitive)
    np.testing.assert_array_equal(cells.stable, np.where(competitive, 1, 2))
    corner = rp.predict("noise", {"game.noise": 0.1, "game.discount": 0.99}).rest_points
    assert cells.profit_gain[-1, 0] == pytest.approx(corner.profit_gain.max().item())
    assert len(results.table("map")) == 144 and not cells.in_doubt.any()


@pytest.mark.slow
def test_the_map_spreads_rest_points_born_in_folds():
    trace = {"parameter": "learners.1.temperature", "range": [0.05, 0.6]}
    trace["against"] = {"parameter": "learners.2.temperature", "range": [0.05, 0.6], "cells": 14}
    game = rp.ClassicGame(name="stag-hunt")
    cells = rp.trace(rp.Study(game=game, learner=rp.StochasticFictitiousPlay(), trace=trace)).map
    x = np.linspace(0, 1, 20_001)[:, None, None]

    def respond(stag, temperature):
        return 1 / (1 + np.exp((3 - 4 * stag) / temperature))

    gap = respond(respond(x, cells.second.values[:, None]), cells["first"].values) - x
    np.testing.assert_array_equal(cells.rest_points, (np.diff(gap > 0, axis=0)).sum(axis=0))


def test_the_remedy_table_agrees_with_separate_predictions(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(
        rp.examples("discount")
        + '[remedies]\nmonitoring = ["last-price"]\nlearners = ["gradient", "best-response"]\n'
        + "[remedies.changes]\nnoisier = { game.noise = 0.6 }\n"
    )
    results = rp.remedies(path, out=tmp_path)
    table = results.remedies
    assert table.market.values.tolist() == ["as it is", "last-price monitoring", "noisier"]
    assert table.learner.values.tolist() == ["best-response", "gradient"]
    np.testing.assert_allclose(table.profit_gain, [[0.2628] * 2, [0] * 2, [0] * 2], atol=1e-3)
    np.testing.assert_array_equal(table.share_high_gain, [[1, 1], [0, 0], [0, 0]])
    np.testing.assert_allclose(table.mean_consumer_surplus[1:], 6**2 / 2)
    assert 'With "last-price monitoring" or "noisier", the search found no' in results.answer
    assert rp.load_results(tmp_path).to_dict()["remedies"] == results.to_dict()["remedies"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"remedies.monitoring": ["triger"]}, 'Did you mean "trigger"'),
        ({"remedies.learners": ["gradiant"]}, "remedies.learners.1.*Did you mean"),
        ({"remedies.changes": {"odd": {"game.nois": 1}}}, 'cannot make "odd"'),
    ],
)
def test_remedies_that_are_no_study_are_refused(changes, message):
    with pytest.raises(rp.InputError, match=message):
        rp.remedies("discount", changes)


def test_consumer_surplus_is_the_area_under_demand():
    """Raising all prices together to where nothing sells takes away the whole surplus."""
    game = rp.DifferentiatedBertrand(firms=3, intercept=[6, 7, 8], slope=2, substitution=0.4)
    prices = game.static_nash()[0]
    found = rp.evaluate(game, np.repeat(prices[:, None], 2, axis=1), points=2)
    slopes = 2 * (np.eye(3) - 0.4 * (1 - np.eye(3)) / 2)
    sold, choke = [6, 7, 8] - slopes @ prices, np.linalg.solve(slopes, [6, 7, 8])
    assert found.consumer_surplus == pytest.approx(sold @ (choke - prices) / 2)
    assert (found.output, found.price) == pytest.approx((sold.sum(), prices.mean()))
    assert "consumer_surplus" in rp.DifferentiatedBertrand(firms=20).model.measures


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "threshold"), [("elasticity", 0.5 * 0.475 / 0.3), ("discount", 0.6)]
)
def test_bundled_traces_meet_their_closed_forms(name, threshold):
    assert rp.trace(name).events.parameter.values == pytest.approx([threshold], abs=1e-5)


@pytest.mark.slow
def test_a_kink_in_the_default_bounds_is_no_event():
    """The second firm's interval meets zero at a cost of 18/7, far from any rest point."""
    assert rp.trace("costs").events.kind.values.tolist() == ["branch"]
