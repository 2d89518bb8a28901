"""Equilibria and minimax values of finite games, against closed forms and other programs."""

import json

import finite_oracle
import nashpy
import numpy as np
import pytest
from helpers import ragged_game

import restpoint as rp

# Blackwell and Ferguson's Big Match. Its value is 1 / (2 (1 - discount)).
BIG_MATCH = {
    "payoffs": [[[[1, 0], [0, 1]], [[-1, 0], [0, -1]]], [[[0]], [[0]]], [[[1]], [[-1]]]],
    "transitions": [[[[0, 0, 1], [0, 1, 0]], [[1, 0, 0], [1, 0, 0]]], [0, 1, 0], [0, 0, 1]],
}


def policies(game, found):
    """Each point's policy, without padding."""
    counts = game.model.counts
    return [
        [
            [mix[:size] for mix, size in zip(row, sizes, strict=True)]
            for row, sizes in zip(policy, counts, strict=True)
        ]
        for policy in found.policy.values
    ]


def same_points(first, second):
    gaps = np.abs(np.array(first)[:, None] - np.array(second)).max(axis=2)
    return len(first) == len(second) and max(gaps.min(0).max(), gaps.min(1).max()) < 1e-6


@pytest.mark.slow
def test_gambits_files_load_and_its_logit_equilibria_are_found(shared):
    folder = shared / "reference" / "nfg"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert len(expected) == 60
    for name, entry in expected.items():
        game = rp.FiniteGame(file=folder / name)
        assert game.as_arrays().payoffs.tolist() == entry["payoffs"], name
        for precision, mixes in entry["logit_qre"].items():
            found = rp.logit_equilibria(game, 1 / float(precision)).policy.values[
                :, game.model.allowed
            ]
            assert np.abs(found - np.concatenate(mixes)).max(axis=1).min() < 1e-6, name


def test_all_75_nash_equilibria_of_von_stengels_game(shared):
    for path in (shared / "reference" / "nfg").rglob("6x6_game_with_75_eq*"):
        found = rp.logit_equilibria(rp.FiniteGame(file=path), 0)
        assert found.sizes["point"] == 75 and found.exploitability.max() < 1e-6


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_every_logit_equilibrium_that_brute_force_finds(seed):
    game = rp.RandomGame(actions=[4, 5], family="potential" if seed % 2 else "general", seed=seed)
    expected = finite_oracle.bimatrix_logit_equilibria(*game.as_arrays().payoffs, 0.04, 600)
    assert same_points(rp.logit_equilibria(game, 0.04).policy[:, 0, 0, :4], expected)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_nash_equilibria_are_nashpys(seed):
    game = rp.RandomGame(actions=5, seed=seed)
    expected = [
        np.concatenate(it) for it in nashpy.Game(*game.as_arrays().payoffs).vertex_enumeration()
    ]
    assert same_points(rp.logit_equilibria(game, 0).policy.values.reshape(-1, 10), expected)


def test_a_stag_hunt_has_both_of_its_stable_outcomes():
    results = rp.predict(
        rp.Study(
            game=rp.ClassicGame(name="stag-hunt"),
            learner=rp.StochasticFictitiousPlay(temperature=0.1),
        )
    )
    assert results.rest_points.stability.values.tolist() == ["stable", "unstable", "stable"]
    np.testing.assert_allclose(
        results.rest_points.policy[::2, :, 0, 0], [[0, 0], [1, 1]], atol=1e-4
    )


def test_a_segment_of_equilibria_is_reported_from_end_to_end():
    game = rp.FiniteGame(payoffs=[[[-3, 3], [-3, 5]], [[2, 7], [4, 2]]])
    (point,) = rp.predict(rp.Study(game=game, learner=rp.FictitiousPlay())).to_dict()["rest_points"]
    np.testing.assert_allclose(point["continuum"]["lowest"], [[[0, 5 / 7]], [[1, 0]]], atol=1e-8)
    np.testing.assert_allclose(point["continuum"]["highest"], [[[2 / 7, 1]], [[1, 0]]], atol=1e-8)


def test_a_set_of_equilibria_that_turns_a_corner_is_one_set_with_both_ends():
    # Player 1 loses if both play their second action, and nothing else matters.
    game = rp.FiniteGame(payoffs=[[[0, 0], [0, -1]], [[0, 0], [0, 0]]])
    found = rp.logit_equilibria(game, 0)
    assert found.continuum.values.tolist() == [True]
    members = found.member_policy.values[:, :, 0, 1]
    assert members.prod(axis=1).max() < 1e-9
    for end in ([0, 0], [1, 0], [0, 1]):
        assert np.abs(members - end).max(axis=1).min() < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "temperature", "least"),
    [
        (ragged_game(), 0.05, 1),
        (rp.RandomGame(players=3, actions=2, states=3, discount=0.8, family="potential"), 0.05, 3),
        (
            rp.RandomGame(actions=4, states=12, discount=0.9, family="potential"),
            0.1,
            3,
        ),  # past the size for scattered starts
    ],
)
def test_markov_logit_equilibria_solve_their_equations(game, temperature, least):
    found, plain = rp.logit_equilibria(game, temperature), finite_oracle.plain(game)
    assert found.sizes["point"] >= least
    for policy, worth in zip(policies(game, found)[:4], found.value.values, strict=False):
        assert finite_oracle.logit_error(plain, policy, temperature) < 1e-9
        np.testing.assert_allclose(
            worth[1], finite_oracle.action_values(plain, policy, 1)[1], atol=1e-9
        )


def test_the_forerunner_that_takes_max_q_rests_elsewhere():
    game = ragged_game()
    found = rp.predict(rp.Study(game=game, learner=rp.DecentralisedQ(value="max", temperature=0.3)))
    (policy,), plain = policies(game, found.rest_points), finite_oracle.plain(game)
    assert finite_oracle.logit_error(plain, policy, 0.3, greedy=True) < 1e-9
    assert finite_oracle.logit_error(plain, policy, 0.3) > 1e-3


def test_probabilities_below_1e_300_are_zero_and_never_nan():
    game = rp.FiniteGame(
        payoffs=1000 * rp.ClassicGame(name="prisoners-dilemma").as_arrays().payoffs
    )
    for learner in (rp.StochasticFictitiousPlay, rp.IndividualQ, rp.ActorCritic):
        (point,) = rp.predict(rp.Study(game=game, learner=learner(temperature=0.01))).to_dict()[
            "rest_points"
        ]
        assert point["policy"] == [[[0, 1]], [[0, 1]]] and point["stability"] == "stable"


def test_a_tracer_that_stalls_reports_no_equilibrium(monkeypatch):
    monkeypatch.setattr("restpoint.dynamics.homotopy._MAX_STEPS", 2)
    monkeypatch.setattr("restpoint.dynamics.newton._MAX_TRIALS", 2)
    found = rp.logit_equilibria(rp.RandomGame(family="zero-sum", actions=40), 0.01)
    assert found.sizes["point"] == 0 and found.attrs["search_in_doubt"]


@pytest.mark.parametrize(
    ("game", "rounds"),
    [
        (rp.RandomGame(family="zero-sum", states=5, discount=0.6, seed=1), 45),
        (rp.RandomGame(family="zero-sum", states=2, actions=[4, 2], discount=0.9), 220),
    ],
)
def test_minimax_values_are_those_of_plain_shapley_iteration(game, rounds):
    solved = rp.minimax(game)
    np.testing.assert_allclose(
        solved.value, finite_oracle.shapley_iteration(finite_oracle.plain(game), rounds), atol=1e-8
    )
    assert solved.attrs["error"] < 1e-10 and rp.evaluate(game, solved.policy).exploitability < 1e-10
    tables = rp.auxiliary_games(game, [solved.value, -solved.value])
    np.testing.assert_allclose(
        [finite_oracle.matrix_value(it[0]) for it in tables.values()], solved.value, atol=1e-9
    )


@pytest.mark.parametrize("discount", [0.5, 0.95, 0.999])
def test_the_big_match(discount):
    solved = rp.minimax(rp.FiniteGame(**BIG_MATCH, discount=discount))
    np.testing.assert_allclose(solved.value * (1 - discount), [0.5, 0, 1], atol=1e-10)
    np.testing.assert_allclose(
        solved.policy[:, 0, 0], [(1 - discount) / (2 - discount), 0.5], atol=1e-7
    )


def test_a_constant_sum_counts_as_zero_sum_and_nothing_else_does():
    table = np.array([[3, 1], [0, 2]])
    assert rp.minimax(rp.FiniteGame(payoffs=[table, 10 - table])).value == pytest.approx(1.5)
    with pytest.raises(rp.InputError, match="is not zero-sum"):
        rp.minimax(rp.FiniteGame(payoffs=[table, -table * 1.000001]))


@pytest.mark.slow
def test_best_response_dynamics_approach_minimax_at_the_rate_of_the_theory():
    path = rp.best_response_dynamics(rp.FiniteGame(**BIG_MATCH, discount=0.5), duration=1e4)
    # In an absorbing state, du/dt = (payoff + discount u - u) / t, from u = 1 here.
    np.testing.assert_allclose(path.value[:, 2], 2 - path.time**-0.5, atol=0.005)
    game = rp.RandomGame(family="zero-sum", states=5, discount=0.6, seed=1)
    path = rp.best_response_dynamics(game)
    errors = abs(path.value - path.minimax).max("state")
    assert errors[-1] < 0.01 < 0.2 < errors[0]
    # Solving auxiliary games whose values are off by e loses at most 2 discount e / (1 - discount).
    assert rp.evaluate(game, path.policy[-1]).exploitability < 3 * errors[-1]


def test_evaluate_gives_values_best_responses_and_exploitability():
    game = ragged_game()
    policy = [[[0.2, 0.3, 0.5], [1], [0.5, 0.5]], [[1, 0], [0.1, 0.2, 0.3, 0.4], [0.9, 0.1]]]
    worth, gains = rp.evaluate(game, policy), []
    for player in (0, 1):
        q, best = finite_oracle.action_values(
            finite_oracle.plain(game), policy, player, greedy=True
        )
        plain = finite_oracle.action_values(finite_oracle.plain(game), policy, player)[1]
        np.testing.assert_allclose(worth.value[player], plain, atol=1e-12)
        np.testing.assert_allclose(worth.q[player, 2, :2], q[2], atol=1e-12)
        assert worth.best_response[player].argmax("action").values.tolist() == [*map(np.argmax, q)]
        gains.append((best - plain).max())
    assert worth.exploitability == pytest.approx(max(gains))
    dilemma = rp.evaluate(rp.ClassicGame(name="prisoners-dilemma"), ["cooperate", [1, 0]])
    assert (dilemma.profit_gain, dilemma.exploitability) == (1, 2)
