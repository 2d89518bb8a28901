"""The search finds the rest points that brute force does, and says when its list is complete."""

import json

import finite_oracle
import numpy as np
import pytest
from helpers import alternating_prices

import restpoint as rp


def predict(payoffs, kind="fictitious-play"):
    return rp.predict(rp.Study(game=rp.FiniteGame(payoffs=payoffs), learner={"kind": kind}))


def turns(prices, intercept, cost=0.0, discount=0.9):
    payoffs, transitions = alternating_prices(prices, intercept, cost)
    return rp.FiniteGame(payoffs=payoffs, transitions=transitions, discount=discount)


def distances(found, wanted):
    """From each wanted point to the nearest one found."""
    found, wanted = (np.reshape(points, (len(points), -1)) for points in (found, wanted))
    return np.abs(found - wanted[:, None]).max(axis=2).min(axis=1)


@pytest.mark.parametrize("shape", [(8, 8), (9, 9), (5, 12)])
def test_enumeration_agrees_with_trying_every_support(shape):
    payoffs = np.random.default_rng(shape).random((2, *shape))
    wanted, found = finite_oracle.support_equilibria(*payoffs), predict(payoffs)
    policies = found.rest_points.policy.values[:, :, 0]
    mixes = np.hstack([policies[:, 0, : shape[0]], policies[:, 1, : shape[1]]])
    assert found.search.complete
    assert len(mixes) == len(wanted)
    assert distances(mixes, wanted).max() < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_enumeration_has_every_extreme_equilibrium_of_a_game_with_ties(seed):
    payoffs = np.random.default_rng(seed).integers(3, size=(2, 4, 4))
    wanted, found = finite_oracle.extreme_equilibria(*payoffs), predict(payoffs / 10)
    points = found.rest_points
    members = [
        points.policy.values,
        *([points.member_policy.values] if "member_policy" in points else []),
    ]
    assert found.search.complete
    assert distances(np.concatenate(members), np.array(wanted, dtype=float)).max() < 1e-9


def test_a_coordination_game_has_an_equilibrium_on_every_support():
    found = predict([np.diag(np.arange(1.0, 9))] * 2)
    assert (found.search.complete, found.rest_points.sizes["point"]) == (True, 2**8 - 1)


@pytest.mark.parametrize("actions", [12, 14])
def test_larger_games_are_enumerated(actions):
    found = predict(np.random.default_rng(actions).random((2, actions, actions)))
    assert found.search.complete
    assert found.rest_points.sizes["point"] % 2 == 1
    assert found.rest_points.exploitability.max() < 1e-9


@pytest.mark.slow
def test_only_an_enumeration_claims_to_be_complete():
    payoffs = np.random.default_rng(1).random((2, 3, 3))
    assert "exactly" in predict(payoffs).answer
    three_players = predict(np.random.default_rng(1).random((3, 2, 2, 2)))
    for results in (predict(payoffs, "stochastic-fictitious-play"), three_players):
        assert results.to_dict()["search"]["complete"] is False
        assert "exactly" not in results.answer.split("Of the theory")[0]
        assert "found" in results.answer


def test_unequal_actions_are_not_symmetric():
    found = predict([[[3, 0, 1], [0, 3, 1]], [[0, 2, -5], [2, 0, -5]]]).rest_points
    assert found.policy.values[0, :, 0, :2] == pytest.approx(np.full((2, 2), 0.5))
    assert found.symmetric.values.tolist() == [False]


@pytest.mark.slow
@pytest.mark.parametrize(("prices", "intercept", "cost"), [(5, 11, 0.3), (6, 13, 0.1)])
def test_every_strict_equilibrium_of_a_game_of_turns_is_found(prices, intercept, cost):
    payoffs, transitions = alternating_prices(prices, intercept, cost)
    wanted = finite_oracle.strict_equilibria((payoffs, transitions, [0.9, 0.9]))
    study = rp.Study(
        game=turns(prices, intercept, cost), learner={"kind": "markov-fictitious-play"}
    )
    found = rp.predict(study).rest_points.policy.values
    assert distances(found, [np.eye(prices)[actions] for actions, _ in wanted]).max() < 1e-9


def test_the_joint_optimum_does_not_depend_on_the_order_of_tied_actions():
    """A mover that does not undercut leaves today's total as it is, whatever price it sets."""
    payoffs, transitions = alternating_prices(4, 8)
    reversed_actions = [t[:, ::-1, ::-1] for t in payoffs], [t[::-1, ::-1] for t in transitions]
    for tables, moves in ((payoffs, transitions), reversed_actions):
        game = rp.FiniteGame(payoffs=tables, transitions=moves, discount=0.9)
        study = rp.Study(game=game, learner={"kind": "fixed"}, simulation={"periods": 9, "runs": 1})
        totals = rp.simulate(study).datasets["market"].mean_payoff.sum("player")
        assert totals.values == pytest.approx([1 * (8 - 1), 4 * (8 - 4)])


@pytest.mark.slow
@pytest.mark.parametrize("case", ["turns-exact", "turns-logit"])
def test_the_shared_games_of_turns(shared, case):
    folder = shared / "cases" / "search" / case
    points = rp.predict(folder / "study.toml").rest_points
    names = points.action_name.values
    for wanted in json.loads((folder / "expected.json").read_text())["rest_points_must_include"]:
        chances = []
        for player, firm in enumerate("AB"):
            for standing, reply in wanted[f"{firm}_reply_by_standing_price"].items():
                state = points.state.values.tolist().index(f"{firm} faces {standing}")
                action = names[player, state].tolist().index(str(reply))
                chances.append(points.policy.values[:, player, state, action])
        least = np.min(chances, axis=0)
        assert least.max() > 0.5
        assert wanted.get("stability") in (None, points.stability.values[least.argmax()])


def test_the_shared_game_of_eleven_actions(shared):
    folder = shared / "cases" / "search" / "eleven-by-eleven"
    found, wanted = rp.predict(folder / "study.toml"), (folder / "expected.json").read_text()
    assert (found.search.complete, found.rest_points.sizes["point"]) == (True, 9)
    assert distances(found.rest_points.policy.values, json.loads(wanted)["equilibria"]).max() < 1e-8
