"""Each market rule in a case worked by hand, where it does not bind, and where it is refused."""

import numpy as np
import pytest
import xarray as xr
from helpers import started, study

import restpoint as rp

QUICK = {"game.grid_points": 5, "simulation": {"runs": 3, "periods": 20_000}}


def shop(**settings):
    """The cheaper firm sells 4 - price. Prices are 1, 2 and 3, and there is no cost."""
    return rp.Bertrand(**{"intercept": 4, "grid": [1, 2, 3]} | settings)


def always(game, *prices):
    return rp.simulate(study(game, [rp.Fixed(policy=str(it)) for it in prices], runs=1, periods=50))


def scripted(game, actions, state=0):
    """[period, firm]: the payoffs when firms ask for these positions, from this state."""
    model, payoffs = game.model, []
    for chosen in actions:
        profile = sum(model.taken(i, state, it) * model.strides[i] for i, it in enumerate(chosen))
        payoffs.append(model.rewards[model.stages[state], profile].tolist())
        following, chances = model.successors(np.array(state), np.array(profile))
        state = following[chances.argmax()]
    return payoffs


def test_a_cap_and_a_floor_cut_the_grid_and_become_prices():
    model = shop(rules={"cap": [2.5, 2], "floor": [0, 1.5]}).model
    np.testing.assert_array_equal(model.grids, [[1, 2, 2.5], [1.5, 2, np.nan]])
    runs = always(shop(rules={"cap": 2.5}), 2.5, 2.5).runs
    np.testing.assert_allclose(runs.mean_payoff, [[2.5 * 1.5 / 2] * 2])
    np.testing.assert_allclose(runs.consumer_surplus, 1.5**2 / 2)
    np.testing.assert_allclose(runs.profit_gain, 3.75 / 4)  # against the unregulated benchmarks


def test_where_firms_choose_outputs_the_limits_are_on_the_market_price():
    def market(**rules):
        return rp.GridCournot(intercept=10, costs=1, grid=[1, 4], rules=rules).model

    capped, floored = market(cap=6), market(floor=4)
    np.testing.assert_allclose(capped.rewards[0], [[5, 5], [4, 16], [16, 4], [4, 4]])
    assert capped.measures["consumer_surplus"][0, 0] == pytest.approx(2 + 2 * 2)
    np.testing.assert_allclose(floored.rewards[0, 3], 3 * 4 - 4)  # 6 of the 8 units are sold


def test_prices_rise_only_when_the_clock_allows():
    asked = [(2, 2), (0, 2), (2, 1), (2, 1), (1, 2)]  # prices charged: 33, 13, 12, 32, 22
    expected = [[1.5, 1.5], [3, 0], [3, 0], [0, 4], [2, 2]]
    assert scripted(shop(rules={"rises_every": 3}), asked) == expected


def test_a_slow_firm_keeps_its_price_between_its_moves():
    asked = [(1, 2), (2, 0), (0, 1), (2, 1)]  # prices charged: 23, 33, 12, 32
    assert scripted(shop(reprices_every=[1, 2]), asked) == [[4, 0], [1.5, 1.5], [3, 0], [0, 4]]


def test_steered_buyers_choose_between_the_cheapest_good_and_none():
    game = rp.LogitBertrand(
        quality=np.log(6),
        costs=0,
        differentiation=1,
        grid=np.log([2, 3]).tolist(),
        rules={"steering": 0.4},
    )
    # The goods' odds against the outside good are 3 at the low price, and 2 at the high.
    model = game.model
    sales = [[0.6 * 3 / 7 + 0.2 * 3 / 4] * 2, [0.6 * 3 / 6 + 0.4 * 3 / 4, 0.6 * 2 / 6]]
    np.testing.assert_allclose(model.rewards[0, :2] / model.levels[0, :2], sales)
    surplus = model.measures["consumer_surplus"][0, 1]
    assert surplus == pytest.approx(0.6 * np.log(6) + 0.4 * np.log(4))


def test_the_last_winner_keeps_its_place_within_the_cushion_unless_it_raises_its_price():
    game = shop(rules={"steering": {"share": 0.5, "cushion": 1}})
    # Firm 1 holds the place at a price of 3. It is undercut by 1, and then by 2.
    start = int(
        np.flatnonzero((game.model.space.winner == 0) & (game.model.space.signal() == 8))[0]
    )
    asked = [(2, 1), (2, 0), (0, 0), (0, 1)]
    assert scripted(game, asked, start) == [[1.5, 2], [0, 3], [0.75, 2.25], [3, 0]]


def test_a_guarantee_sells_at_the_lowest_posted_price():
    assert scripted(shop(rules={"price_match": [True, False]}), [(2, 1), (1, 2)]) == [
        [2, 2],
        [4, 0],
    ]


@pytest.mark.parametrize("rules", [{"price_match": True}, {"floor": 2}])
def test_high_prices_that_a_rule_holds_up_are_not_called_competitive(rules):
    results = rp.run(
        study(
            shop(rules=rules, memory=0),
            [rp.QLearning(), rp.Fixed(policy="2")],
            runs=2,
            ladder=False,
        )
    )
    assert results.audit.verdict.values.tolist() == ["high-prices-only"] * 2
    assert results.causes.cause.values.tolist() == ["rules"] * 2 and "nan" not in results.answer


def test_a_vendor_pays_its_learners_joint_profit_and_reports_each_firms_own():
    game = shop(firms=3, vendor={"weight": 0.5, "firms": [1, 2]})
    made = study(game, [rp.Fixed(policy=it) for it in "233"])
    _, kernel, runs, histories = started(made, 1)
    kernel(runs, histories, 1)
    np.testing.assert_allclose(runs["world"]["payoffs"][0], [3, 1, 0])
    np.testing.assert_allclose(runs["world"]["earned"][0] + made.model.middle, [4, 0, 0])
    np.testing.assert_allclose(always(game, 2, 3, 3).runs.mean_payoff, [[4, 0, 0]])


@pytest.mark.slow
def test_a_vendor_of_all_firms_lifts_even_impatient_learners_to_the_joint_optimum():
    changes = {"game.discount": 0, "game.memory": 0, "learner.update": "synchronous"}
    changes |= QUICK | {"game.grid_margin": 0, "learner.exploration.decay": 1e-3}
    apart, pooled = (
        rp.audit("calvano-2020", changes | {"game.vendor.weight": it}) for it in (0, 1)
    )
    assert apart.runs.profit_gain.max() < 0.45 and pooled.runs.profit_gain.min() > 0.9
    assert set(pooled.audit.verdict.values) == {"high-prices-only"}


@pytest.mark.parametrize(
    "idle",
    [
        {"game.rules": {"cap": 2.5, "floor": 1, "rises_every": 1, "price_match": False}},
        {"game.rules.steering": {"share": 0, "cushion": 0.1}},
        {"game.observes": {"prices": "all", "bands": 5}, "game.reprices_every": 1},
        {"game.vendor.weight": 0, "game.profit_noise": 0},
    ],
)
def test_a_rule_that_cannot_bind_changes_no_run(idle):
    plain, ruled = (rp.simulate("calvano-2020", QUICK | it).runs for it in ({}, idle))
    xr.testing.assert_equal(plain, ruled)


@pytest.mark.parametrize(
    "rules",
    [
        {"cap": 2.5},
        {"floor": 1.5},
        {"rises_every": 3},
        {"price_match": True},
        {"steering": 0.6},
        {"steering": {"share": 0.6, "cushion": 1}},
    ],
)
def test_a_rule_changes_nothing_for_buyers_while_it_does_not_bind(rules):
    plain, ruled = (always(game, 2, 2).runs for game in (shop(), shop(rules=rules)))
    for name in ("price", "consumer_surplus", "profit_gain"):
        np.testing.assert_allclose(ruled[name], plain[name])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"rules": {"cap": 0.5}},
            r"rules.cap = 0.5: is below the whole grid of firm 1, 1 to 3. Raise",
        ),
        ({"rules": {"floor": 4}}, "rules.floor = 4.0: is above the whole grid"),
        ({"rules": {"cap": 2, "floor": 2.5}}, "rules.floor = 2.5: is above `rules.cap`.*Lower"),
        ({"rules": {"floor": [2, 1], "price_match": True}}, "rules.price_match.*below its floor"),
        ({"rules": {"rises_every": 2}, "moves": "alternating"}, "rules.rises_every.*never let"),
        ({"rules": {"cap": [1, 2, 3]}}, "rules.cap.*Give 2, one per firm"),
        ({"rules": {"steering": 70}}, "rules.steering.share = 70"),
        ({"rules": {"caps": 2}}, 'rules.caps.*Did you mean "cap"'),
        ({"reprices_every": 2, "moves": "alternating"}, "reprices_every.*Keep one"),
        ({"vendor": {"weight": 1, "firms": [1, 3]}}, "vendor.firms.*from 1 to 2"),
        ({"observes": "rival"}, "observes.*'all', 'own'"),
        ({"grid": [1, 3, 2]}, "grid.*rising order"),
        (
            {"shocks": {"cost": {"values": [0, 1], "transitions": [[1, 0], [0, 1]]}}},
            "lead to every",
        ),
        ({"shocks": {"demand": {"values": [0, 1], "private": True}}}, "private.*share one demand"),
    ],
)
def test_rules_that_cannot_hold_are_refused_with_the_field_and_the_fix(settings, message):
    with pytest.raises(rp.InputError, match=message):
        shop(**settings)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rp.GridCournot(rules={"steering": 0.5}), "rules.steering.*choose outputs"),
        (lambda: rp.GridCournot(rules={"cap": 10}), "rules.cap.*below the whole grid"),
        (lambda: rp.Auction(rules={"price_match": True}), "one seller"),
        (lambda: study(rp.LogitBertrand(rules={"cap": 1.7}), rp.Gradient()), "rules.*continuous"),
    ],
)
def test_a_rule_that_a_market_has_no_meaning_for_is_refused(make, message):
    with pytest.raises(rp.InputError, match=message):
        make()


@pytest.mark.parametrize(
    "settings",
    [
        {"firms": 4, "rules": {"rises_every": 1000}},
        {"firms": 3, "observes": {"delay": 8}},
        {"firms": 4, "shocks": {"cost": {"values": [0, 0.1, 0.2], "private": True}}},
    ],
)
def test_a_market_too_large_is_refused_with_its_size_before_anything_is_computed(
    settings, monkeypatch
):
    monkeypatch.delattr("restpoint.markets.logit.LogitDemand.benchmark_prices")
    with pytest.raises(rp.InputError, match=r"too large: .*(GiB|bytes).* It has .* states"):
        rp.LogitBertrand(**settings)


@pytest.mark.slow
def test_a_cap_that_crosses_prices_of_the_grid_is_traced_by_simulation_or_refused():
    game = rp.LogitBertrand(grid_points=4, memory=0, rules={"cap": 1.7})
    axis = {"trace": {"parameter": "game.rules.cap", "range": [1.5, 1.95]}}
    traced = rp.trace(study(game, rp.QLearning(), runs=2, periods=2000), axis)
    assert "changes the game's states or actions. In place of" in traced.answer
    with pytest.raises(rp.InputError, match="trace: changes the game's states or actions"):
        rp.trace(study(game, rp.StochasticFictitiousPlay()), axis)
    assert (
        "game.rules.cap"
        in rp.sensitivities(study(game, rp.StochasticFictitiousPlay())).sensitivities.lever
    )
