"""Finite games from arrays, by name, at random and from other libraries; and their bad input."""

import json
import pickle
import re
import tracemalloc
from fractions import Fraction
from types import SimpleNamespace

import nashpy
import numpy as np
import pytest
from helpers import ragged_game, study
from quantecon.game_theory import NormalFormGame, Player

import restpoint as rp

A, B = np.array([[1.0, 2, 3], [4, 5, 6]]), np.array([[7.0, 8, 9], [10, 11, 0.5]])
ONE = [[[1]], [[2]]]
TWO_STATES = {"payoffs": [ONE, ONE], "transitions": [[0, 1], [1, 0]], "discount": 0.5}


class GambitGame:
    """What is read of a `pygambit.Game`, which takes many minutes to build from source."""

    players = tuple(
        SimpleNamespace(label=name, strategies=[SimpleNamespace(label=it) for it in labels])
        for name, labels in (("Row", "TB"), ("", "LML"))
    )

    def to_arrays(self):
        return [np.vectorize(Fraction)(table) for table in (A, B)]


def test_objects_of_other_libraries():
    for foreign in (nashpy.Game(A, B), NormalFormGame([Player(A), Player(B.T)]), GambitGame()):
        game = rp.Study(game=foreign, learner=rp.FictitiousPlay()).game
        np.testing.assert_array_equal(game.payoffs, [A, B])
    assert game.players == ["Row", "player 2"] and game.actions == [["T", "B"], ["L", "M", "L (3)"]]
    assert rp.minimax(nashpy.Game(A)).value == 4
    tables = np.random.default_rng(0).random((2, 3, 4, 3))
    three = rp.FiniteGame.convert(NormalFormGame(tables))
    np.testing.assert_array_equal(three.payoffs[2], tables[..., 2])


def test_classic_games_have_the_textbook_payoffs():
    def payoffs(name, **sizes):
        return rp.ClassicGame(name=name, **sizes).as_arrays().payoffs.tolist()

    assert payoffs("shapley") == [
        [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
        [[0, 0, 1], [1, 0, 0], [0, 1, 0]],
    ]
    assert payoffs("matching-pennies") == [[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]]
    assert [own[0][0][1] for own in payoffs("matching-pennies", players=3)] == [1, -1, 1]
    assert payoffs("prisoners-dilemma") == [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]
    assert [own[1][0] for own in payoffs("rock-paper-scissors")] == [1, -1]  # paper wraps rock


def test_random_games_are_seeded_and_of_their_family():
    def payoffs(**settings):
        return rp.RandomGame(**settings).model.payoffs

    assert (payoffs(seed=4) == payoffs(seed=4)).all() and (payoffs(seed=4) != payoffs()).all()
    assert not payoffs(family="zero-sum", states=3, discount=0.5).sum(axis=0).any()
    # In a potential game, the gains round any four-cycle of single deviations sum to zero.
    tables = payoffs(family="potential", players=3, actions=[2, 3, 4])[:, 0]
    for i, j in ((0, 1), (0, 2), (1, 2)):
        np.testing.assert_allclose(
            np.diff(np.diff(tables[i] - tables[j], axis=i), axis=j), 0, atol=1e-15
        )
    assert np.abs(tables).max() <= 1 and np.ptp(tables[0] - tables[1]) > 0.5


def test_a_study_is_saved_with_its_game_and_loads_from_that_record():
    first = rp.DecentralisedQ(start={"a": "2", "b": np.ones(1), "c": ["1/2", 0.5]})
    made = study(ragged_game(), [first, rp.Fixed()], runs=1, periods=1)
    record = rp.simulate(made).runs.attrs["study"]
    for again in (rp.Study(**json.loads(record)), pickle.loads(pickle.dumps(made))):
        assert again.model_dump_json() == record
        np.testing.assert_array_equal(again.game.model.transitions, made.game.model.transitions)


def test_a_game_too_large_for_memory_is_refused_before_it_is_allocated(tmp_path):
    (tmp_path / "huge.nfg").write_text('NFG 1 R "" { "a" "b" "c" } { 100000 100000 100000 }\n1 2 3')
    builders = [
        lambda: rp.FiniteGame(file=tmp_path / "huge.nfg"),
        lambda: rp.RandomGame(actions=10**6),
        lambda: rp.RandomGame(states=10**7, discount=0.5),
        lambda: rp.ClassicGame(name="coordination", players=12, actions=10**9),
        lambda: rp.FiniteGame(payoffs=np.broadcast_to(0.0, (2, 10**5, 10**5))),
        lambda: rp.FiniteGame(payoffs=[[[0] * 10**5] * 10**5] * 2),
        lambda: rp.FiniteGame(payoffs=[np.broadcast_to(0.0, (3000, 3000))] * 2),
    ]
    tracemalloc.start()
    for build in builders:
        with pytest.raises(rp.InputError, match="too large for memory"):
            build()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    with pytest.raises(rp.InputError, match=r"too large to search.*2,400"):
        rp.predict(study(rp.RandomGame(states=400, actions=4, discount=0.5), rp.IndividualQ()))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "payoffs: missing"),
        ({"payoffs": [[1, 2], [3, 4]]}, "payoffs: is 2 x 2. Give [player][a1]...[aN]"),
        (
            {"payoffs": [[[1, 2], [3]], [[1, 2], [3, 4]]]},
            "payoffs.1.2: is a list of 1, but payoffs.1.1 is a list of 2",
        ),
        ({"payoffs": [A, B.T]}, "payoffs.2: is 3 x 2, but payoffs.1 is 2 x 3"),
        ({"payoffs": [[["x"]], [[1]]]}, 'payoffs.1.1.1 = "x": is not a number'),
        ({"payoffs": [[[True]], [[1]]]}, "payoffs.1.1.1 = true: is not a number"),
        ({"payoffs": [[[1]], [[float("nan")]]]}, "payoffs.2.1.1 = NaN: is not a number"),
        ({"payoffs": np.array([A, B * np.inf])}, 'payoffs.2.1.1 = "inf"'),
        ({"payoffs": [[[]], [[]]]}, "payoffs.1.1: is empty"),
        ({"payoffs": [A, B], "actions": ["x", "y"]}, "should be a list of 3 names"),
        ({"payoffs": [A, B], "players": ["x", "x"]}, "repeats a name"),
        ({"payoffs": [A, B], "file": "game.nfg"}, "cannot be combined with `file`"),
        ({"payoffs": {"a": ONE, "b": ONE}}, "transitions: missing"),
        (TWO_STATES | {"discount": None}, "discount: missing"),
        (
            TWO_STATES | {"transitions": [[0.3, 0.6], [1, 0]]},
            "transitions.1: has chances that sum to 0.9",
        ),
        (
            TWO_STATES | {"transitions": [[0, 1], [[[1.5, -0.5]]]]},
            "transitions.2.1.1: has the chance -0.5",
        ),
        (
            TWO_STATES | {"transitions": [[0, 1, 0], [1, 0]]},
            "transitions.1: is a list of 3. Give 1 x 1 x 2",
        ),
        ({"file": "game.efg"}, "is of no known type"),
        ({"file": "absent.nfg"}, "absent.nfg cannot be read"),
    ],
)
def test_bad_games_are_explained(settings, message):
    with pytest.raises(rp.InputError, match=re.escape(message)):
        rp.FiniteGame(**settings)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"learner.step": 1.5}, "learner.step = 1.5: starts at 1.5. Keep it at 1 or below"),
        ({"learner.critic_step": {"power": 0.6, "scale": 2}}, "starts at 2"),
        ({"learner.temperature": -1}, "learner.temperature = -1: is negative"),
        ({"learner.temperature": 0}, "no way to explore"),
        ({"learner.start": [0.5, 0.5]}, "is no mixed action of player 1. Give 3 chances"),
        ({"learner.start": "lizard"}, "one of: rock, paper, scissors"),
        (
            {"learner": {"kind": "best-response"}},
            "cannot play this kind of game. Choose from: fictitious-play",
        ),
        ({"game.name": "shapely"}, 'Did you mean "shapley"?'),
        ({"game.players": 3}, "game.players: cannot be chosen in rock-paper-scissors"),
    ],
)
def test_bad_studies_are_explained(overrides, message):
    with pytest.raises(rp.InputError, match=re.escape(message)):
        rp.load_study("rock-paper-scissors", overrides)
