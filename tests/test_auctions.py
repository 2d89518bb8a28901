"""Auctions against cases worked by hand, and the direction of their audit."""

import numpy as np
import pytest
from helpers import study

import restpoint as rp


@pytest.mark.parametrize(
    ("form", "bids", "payoffs", "price"),
    [
        ("first-price", [0.4, 0.8, 0.6], [0, 1.2, 0], 0.8),
        ("first-price", [0.6, 0.6, 0.2], [0.2, 0.7, 0], 0.6),
        ("second-price", [0.4, 0.8, 0.6], [0, 1.4, 0], 0.6),
        ("second-price", [0.8, 0.2, 0.2], [0.7, 0, 0], 0.3),
        ("second-price", [0.2, 0.2, 0.2], [0, 0, 0], 0),
    ],
)
def test_who_wins_and_what_it_pays(form, bids, payoffs, price):
    auction = rp.Auction(format=form, bidders=3, values=[1, 2, 1], reserve=0.3, grid_points=9)
    runs = rp.simulate(
        study(auction, [rp.Fixed(policy=str(it)) for it in bids], runs=1, periods=9)
    ).runs
    np.testing.assert_allclose(runs.mean_payoff[0], payoffs, atol=1e-12)
    assert runs.price.item() == pytest.approx(price)
    # Competition leaves the keenest bidder 2 - 1, and a ring 2 - 0.3.
    assert runs.profit_gain.item() == pytest.approx((sum(payoffs) - 1) / 0.7)


def test_the_default_bids_are_twentieths():
    np.testing.assert_allclose(rp.Auction().model.grids[0], np.arange(1, 20) / 20)


def test_low_bids_held_up_by_a_bidding_war_are_collusion():
    made = study(rp.Auction(grid_points=4, memory=1), rp.QLearning())
    grim = np.where(np.arange(16) == 0, 0, 3)
    audit = rp.audit(made, policy=[grim, grim]).audit
    assert audit.verdict.item() == "collusive-equilibrium"
    assert audit.profit_gain.item() == pytest.approx(0.8)
    fiercer = audit.response.sel(deviation="more competitive", side="deviator", lag=0)
    assert (fiercer > 0.2).all() and audit.response.sel(deviation="less competitive").isnull().all()


def test_feedback_makes_q_learners_update_every_bid():
    assert (
        study(rp.Auction(feedback=True), rp.QLearning()).player_learners[0].update == "synchronous"
    )
    assert study(rp.Auction(), rp.QLearning()).player_learners[0].update == "asynchronous"
    with pytest.raises(rp.InputError, match=r"cannot use `game.feedback`"):
        study(rp.Auction(feedback=True), rp.UCB())


def test_a_reserve_above_every_bid_is_refused():
    with pytest.raises(rp.InputError, match=r"reserve = 2.0: is above the highest bid, 0.95"):
        rp.Auction(reserve=2)
