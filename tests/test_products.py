"""Markets with several products, against PyBLP, the plain logit market and direct maximisation."""

import numpy as np
import pandas as pd
import pyblp
import pytest
from helpers import study
from scipy.optimize import minimize

import restpoint as rp

pyblp.options.verbose = False
SMALL = {"grid_points": 2, "memory": 0}


def estimated(model):
    """PyBLP's results for a few markets of its cereal data, at parameters that are not searched."""
    products = pd.read_csv(pyblp.data.NEVO_PRODUCTS_LOCATION).head(24 * 12)
    formulas, agents, start = [pyblp.Formulation("1 + prices + sugar")], {}, {}
    if "nested" in model:
        products["nesting_ids"], start["rho"] = products["mushy"], [[0.3], [0.5]]
    if "random" in model:
        formulas.append(pyblp.Formulation("1 + prices + sugar"))
        agents, start["sigma"] = (
            {"integration": pyblp.Integration("product", 3)},
            np.diag([1, 2, 0.05]),
        )
    if model == "logarithmic":
        formulas = [pyblp.Formulation("1 + log(prices) + sugar")]
    if start:
        start["optimization"] = pyblp.Optimization("return")
    problem = pyblp.Problem(formulas, products, **agents)
    return problem.solve(method="1s", **start), products[products.market_ids == "C03Q1"]


@pytest.mark.parametrize("model", ["logit", "nested", "random", "nested and random"])
def test_nash_prices_and_shares_are_pyblps_before_and_after_a_merger(model):
    results, products = estimated(model)
    here = {"market_id": "C03Q1"}
    for firms in (products.firm_ids, products.firm_ids.replace(2, 1)):
        ownership = {str(firm): [*own] for firm, own in products.product_ids.groupby(firms)}
        market = rp.LogitProducts.from_pyblp(results, "C03Q1", ownership=ownership, **SMALL)
        ours = (
            study(market, rp.QLearning())
            .evaluator()
            .market()["market"]
            .sel(benchmark="static Nash")
        )
        prices = results.compute_prices(firms.values, costs=results.compute_costs(**here), **here)
        np.testing.assert_allclose(ours.product_price, prices[:, 0], rtol=1e-9)
        np.testing.assert_allclose(
            ours.product_share, results.compute_shares(prices, **here)[:, 0], rtol=1e-9
        )
        surplus = results.compute_consumer_surpluses(prices, **here)
        assert ours.consumer_surplus.item() == pytest.approx(surplus.item(), rel=1e-9)
    assert prices.mean() > 1.1 * products.prices.mean()


def test_estimates_that_the_market_cannot_hold_are_refused():
    with pytest.raises(rp.InputError, match="linear in price"):
        rp.LogitProducts.from_pyblp(estimated("logarithmic")[0], "C03Q1", **SMALL)
    results, _ = estimated("logit")
    with pytest.raises(rp.InputError, match=r"market_id.*such as C01Q1"):
        rp.LogitProducts.from_pyblp(results)
    with pytest.raises(rp.InputError, match=r"too large.*3,200,000 states"):
        rp.LogitProducts.from_pyblp(results, "C03Q1", grid_points=20)


def test_one_product_a_firm_is_the_plain_logit_market_under_rules_and_shocks():
    shocks = {"cost": {"values": [0, 0.1], "private": True}}
    shared = {
        "grid_points": 4,
        "rules": {"steering": 0.5, "price_match": [False, True]},
        "shocks": shocks,
    }
    plain = rp.LogitBertrand(quality=[2, 2.2], costs=[1, 0.9], **shared).model
    products = {"b": {"quality": 8.8, "cost": 0.9}, "a": {"quality": 8, "cost": 1}}
    general = rp.LogitProducts(
        products=products, ownership={"A": ["a"], "B": ["b"]}, price_sensitivity=4, **shared
    ).model
    np.testing.assert_allclose(general.grids, plain.grids, rtol=1e-9)
    np.testing.assert_allclose(general.rewards, plain.rewards, rtol=1e-8)
    for name, table in plain.measures.items():
        np.testing.assert_allclose(general.measures[name], table, rtol=1e-8)


def test_no_prices_earn_more_than_the_joint_optimum_and_both_benchmarks_are_on_the_menus():
    made = rp.load_study("merger", {"game.grid_margin": 0})
    game, found = made.game, made.evaluator().market()["market"]
    best = minimize(
        lambda prices: -game.outcome(prices[None], 0).payoffs.sum(), np.full(4, 1.5), tol=1e-10
    )
    np.testing.assert_allclose(found.product_price[1], best.x, rtol=1e-4)
    np.testing.assert_allclose(found.action_price[:, [0, -1]].T, found.product_price)
    np.testing.assert_allclose(made.model.rewards[0, [0, -1]], found.mean_payoff)


def test_a_firm_that_prices_its_products_separately_has_every_combination():
    changes = {"game.pricing": "separately", "game.grid_points": 3, "game.memory": 0}
    model = rp.load_study("merger", changes).model
    assert model.sizes == (9, 3, 3) and len({*map(tuple, model.menus[0])}) == 9


@pytest.mark.parametrize(
    ("ownership", "message"),
    [
        (
            {"A": ["cola", "diet cola"], "B": ["tonic"]},
            'ownership: leaves out the product "lemonade". Add',
        ),
        ({"A": ["cola", "diet cola", "tonic"], "B": ["tonic", "lemonade"]}, "ownership.B.*already"),
        ({"A": ["cola", "diet colas"], "B": ["tonic"]}, 'ownership.A.*Did you mean "diet cola"'),
        ({"A": ["cola", "diet cola", "tonic", "lemonade"]}, "ownership: has one firm"),
    ],
)
def test_an_ownership_table_must_give_each_product_one_owner(ownership, message):
    with pytest.raises(rp.InputError, match=message):
        rp.load_study("merger", {"game.ownership": ownership})
