"""The effects of remedies, their rank, imposing them late, and the mildest level."""

import json

import numpy as np
import pytest
from helpers import started, study
from scipy.stats import ttest_rel

import restpoint as rp
from restpoint.study.statics import Remedies
from restpoint.verbs.statics.remedies.simulated import train

SMALL = {
    "game.grid_points": 5,
    "learner.exploration.decay": 2e-4,
    "simulation": {"runs": 20, "periods": 60_000},
}
CHANGES = {
    "cap": {"game.rules.cap": 1.5},
    "the same cap": {"game.rules.cap": 1.5},
    "idle": {"game.rules.cap": 5},
    "floor": {"game.rules.floor": 1.95},
}


def test_effects_are_paired_differences_and_are_ranked_for_buyers(tmp_path):
    results = rp.remedies("calvano-2020", SMALL | {"remedies.changes": CHANGES}, out=tmp_path)
    table = results.remedies.isel(learner=0)
    usual, capped = (rp.audit("calvano-2020", SMALL | it) for it in ({}, CHANGES["cap"]))
    row = table.sel(market="cap")
    for name in ("price", "earned_gain", "consumer_surplus"):
        interval = ttest_rel(capped.runs[name], usual.runs[name]).confidence_interval()
        np.testing.assert_allclose(
            [row[f"{name}_change_{end}"] for end in ("low", "high")], interval, atol=1e-6
        )
    assert table.verdict[0] == usual.to_dict()["verdict"]
    assert table["rank"].values.tolist() == [0, 1, 2, 3, 4]
    assert table.backfires.values.tolist() == [False] * 4 + [True]
    assert table.price_change_high.sel(market="idle") == 0
    for told in (
        'most is "cap"',
        'told apart from "the same cap"',
        'shown for "idle"',
        '"floor" backfires',
    ):
        assert told in results.answer
    found = json.loads(json.dumps(rp.load_results(tmp_path).to_dict(), allow_nan=False))
    assert found["remedies"][1]["tied_with"] == ["the same cap"]
    assert found["remedies"][1]["changes"] == CHANGES["cap"] and "effects" in results.figure_names


@pytest.mark.slow
def test_the_changes_tried_by_default_fit_the_market():
    def tried(game, learner):
        return [*rp.remedies(study(game, learner, runs=2, periods=300)).remedies.market.values]

    auction = tried(rp.Auction(grid_points=3), rp.UCB())
    assert auction == ["as it is", "a second-price auction", "a reserve of 0.5"]
    outputs = tried(rp.GridCournot(grid_points=3, memory=0), rp.UCB())
    assert outputs == ["as it is", "a cap of 125"]


def test_in_an_auction_a_change_is_judged_by_the_sellers_revenue():
    changes = {"remedies.changes": {"reserve": {"game.reserve": 0.5}}}
    made = study(rp.Auction(grid=[0.2, 0.5]), rp.Fixed(policy=[0.5, 0.5]), runs=2, periods=9)
    answer = rp.remedies(made, changes).answer
    assert "would leave the seller worse off" in answer  # the price falls from 0.425 to 0.375
    assert 'With "reserve", the static Nash equilibrium or the joint optimum moves' in answer


@pytest.mark.slow
def test_where_the_ode_says_enough_nothing_is_simulated():
    changes = {
        "remedies.changes": {"noisier": {"game.noise": 0.6}},
        "learner": {"kind": "best-response"},
    }
    table = rp.remedies("tacit-collusion", changes).remedies.isel(learner=0)
    assert table.method.values.tolist() == ["predicted"] * 2
    assert table.profit_gain_change[1] == pytest.approx(-table.profit_gain[0].item(), abs=1e-6)
    assert table.verdict.values.tolist() == ["collusive-equilibrium", "competitive"]


@pytest.mark.slow
def test_firms_that_have_learnt_keep_their_policies_unless_a_change_reaches_them():
    changes = {
        "a clock": {"game.rules.rises_every": 2},
        "idle": {"game.rules.cap": 5},
        "blind": {"game.observes": "own"},
    }
    frozen = {"learner.step": {"scale": 0.15, "decay": 3e-4}, "simulation.periods": 150_000}
    wanted = {"remedies": {"changes": changes, "imposed": "both"}}
    table = rp.remedies("calvano-2020", SMALL | frozen | wanted).remedies.isel(learner=0)
    late = table.isel(market=slice(4, None))
    assert late.imposed.values.tolist() == ["after-learning"] * 4
    assert late.expected_price[0] == pytest.approx(table.expected_price[0].item(), abs=1e-9)
    assert late.price_change.sel(market="idle, after learning") == 0
    assert table.price_change.sel(market="a clock") != late.price_change[1]


def test_trained_firms_start_from_the_nearest_entries_of_their_q():
    old = rp.load_study("calvano-2020", SMALL)
    new = rp.load_study(old, {"game.rules": {"cap": 1.7, "rises_every": 2}})
    _, trained = train(old, Remedies(runs=2), 1)
    matchup, kernel, runs, histories = started(new, 10, 2)
    kernel(runs, histories, 0)
    trained.hand_over(new, matchup, runs, range(2))
    learnt = trained.played.kept["player1", "q"].reshape(2, 5, 5, 5)[:, :3, :3, :3]
    q = runs["player1"]["q"].reshape(2, 2, 4, 4, 4)  # the prices are three of the old, and the cap
    np.testing.assert_array_equal(q[:, 0, :3, :3, :3], learnt)
    np.testing.assert_array_equal(q[:, 0, 3, :3, :3], learnt[:, 2])
    assert np.isneginf(q[:, 1, :, 0, 1:]).all()  # it may not rise from the lowest price
    assert runs["player1"]["exploration"]["scale"] == pytest.approx(np.exp(-12))


@pytest.mark.slow
def test_continuous_learners_start_from_the_policies_that_they_learnt():
    wanted = {"changes": {"same": {"game.discount": 0.95}}, "imposed": "both", "runs": 3}
    changes = {"learner": {"kind": "best-response"}, "simulation.periods": 400, "remedies": wanted}
    gains = rp.remedies("tacit-collusion", changes).remedies.expected_profit_gain.values[:, 0]
    assert abs(gains[2] - 0.2628) < abs(gains[0] - 0.2628)


def test_the_mildest_cap_is_the_highest_that_reaches_the_target():
    """Both firms ask for all that the law allows, so the price is the cap."""
    made = study(rp.LogitBertrand(grid_points=3), rp.Repricer(rule="100"), runs=2, periods=9)
    wanted = {"parameter": "game.rules.cap", "mild": 1.9, "strict": 1.5, "levels": 5}
    results = rp.remedies(made, {"remedies.mildest": wanted | {"target": {"price": 1.64}}})
    assert results.to_dict()["mildest"]["level"] == 1.6375
    assert "is 1.6375. It gives 1.63" in results.answer and "tried, 1.65, is not" in results.answer
    never = rp.remedies(made, {"remedies.mildest": wanted | {"target": {"price": 1.2}}})
    assert never.to_dict()["mildest"]["level"] is None and "No level" in never.answer


@pytest.mark.slow
def test_a_level_in_whole_numbers_is_tried_in_whole_numbers():
    made = study(
        rp.LogitBertrand(grid_points=3),
        rp.Repricer(rule="undercut", reset=True),
        runs=2,
        periods=99,
    )
    wanted = {"parameter": "game.rules.rises_every", "mild": 1, "strict": 9, "levels": 4}
    found = rp.remedies(made, {"remedies.mildest": wanted | {"target": {"price": 1}}}).mildest
    assert found.level.values.tolist() == [1, 4, 6, 9]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"strict": 0.2}, "remedies.mildest: cannot.*below the whole grid"),
        ({"parameter": "game.rules.kap"}, 'Did you mean "cap"'),
        ({"target": {"price": 1, "collusion": 0}}, "target.*should set one"),
    ],
)
def test_a_search_that_cannot_be_made_is_refused(changes, message):
    wanted = {"parameter": "game.rules.cap", "mild": 1.9, "strict": 1.5, "target": {"price": 1.6}}
    with pytest.raises(rp.InputError, match=message):
        rp.remedies("calvano-2020", {"remedies.mildest": wanted | changes})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "signs"),
    [("auctions", [1, 1]), ("bandits", [-1]), ("repricer", [1, 1])],
)
def test_the_bundled_studies_move_prices_as_published(name, signs):
    table = rp.remedies(name, {"remedies.runs": 30}).remedies.isel(learner=0, market=slice(1, None))
    for end in ("low", "high"):
        assert np.sign(table[f"price_change_{end}"].values).tolist() == signs


@pytest.mark.slow
def test_plain_steering_leaves_prices_high_and_a_cushion_cuts_them():
    nash, prices = (
        1.473,
        rp.remedies("steering", {"remedies.runs": 30}).remedies.expected_price[:, 0],
    )
    assert prices[0] > nash + 0.1 and prices[1] > nash + 0.1 and prices[2] < nash


@pytest.mark.slow
def test_a_variant_that_was_not_searched_is_not_said_to_have_no_rest_point():
    made = study(rp.LogitBertrand(grid=[1.6, 1.9]), rp.IndividualQ(), runs=2, periods=99)
    results = rp.remedies(
        made, {"remedies": {"changes": {"blind": {"game.observes": "own"}}, "simulate": True}}
    )
    assert (
        results.remedies.profit_gain[0] > 0.1 and "do not see" in results.remedies.reason[1].item()
    )
    assert "No variant in the remedy table is seen to stop" in results.answer
