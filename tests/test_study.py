"""Study files, overrides, and the message for each kind of bad input."""

import logging
import pickle

import numpy as np
import pytest

import restpoint
from restpoint import InputError, load_study
from restpoint.study.overrides import parse_override

BAD_SETTINGS = [
    ({"game.parameters.q": 1}, "game.parameters.q = 1: no formula uses this name."),
    ({"game.discont": 0.9}, 'game.discont = 0.9: unknown key. Did you mean "discount"?'),
    ({"simulaton.runs": 3}, 'unknown key. Did you mean "simulation"?'),
    (
        {"learner.kind": "actor-critc-q"},
        'learner.kind = "actor-critc-q": unknown kind. Did you mean "actor-critic-q"?',
    ),
    ({"learner.step.powr": 1}, 'learner.step.powr = 1: unknown key. Did you mean "power"?'),
    ({"game.parameters.nosie": 1}, 'no formula uses this name. Did you mean "noise"?'),
    (
        {"game.payoffs.2": "q2 * triger"},
        'game.payoffs.2 = "q2 * triger": unknown name "triger". Did you mean "trigger"?',
    ),
    ({"game.define.low": "nois"}, 'game.define.low = "nois": unknown name'),
    ({"game.discount": 1}, "game.discount = 1: should be less than 1. Give the weight"),
    ({"game.discount": [0.9, 1]}, "game.discount.2 = 1: should be less than 1"),
    ({"game.discount": None}, "game.discount: missing."),
    ({"game.discount": float("nan")}, "game.discount = NaN: should be a finite number"),
    (
        {"game.transitions.2": ["low", "0.9 - 0.9 * low"]},
        'game.transitions.2 = ["low", "0.9 - 0.9 * low"]: sums to 0.9',
    ),
    ({"game.transitions.1": ["2 * low", "1 - 2 * low"]}, "a probability cannot be negative"),
    ({"game.transitions": [["1 - low", "low"]]}, "has 1 entries. Give 2, one per state."),
    ({"game.payoffs": ["q1"]}, "has 1 entries. Give 2, one per player."),
    (
        {"game.payoffs": {"calm": ["q1", "q2"], "wra": ["q1", "q2"]}},
        'game.payoffs.wra: unknown state. Did you mean "war"?',
    ),
    ({"game.payoffs": {"calm": ["q1", "q2"]}}, "game.payoffs.war: missing."),
    ({"game.payoffs.1": "log(q1 - 2)"}, 'game.payoffs.1 = "log(q1 - 2)": is not finite at q1 ='),
    ({"game.parameters.noise": 0}, "is not finite"),
    ({"game.payoff_noise": "q1 - 3"}, "a standard deviation cannot be negative"),
    ({"game.actions.q1": [4, 2]}, "game.actions.q1 = [4.0, 2.0]: is not an interval."),
    (
        {"game.parameters": {"noise": 1, "trigger": 6, "q1": 2}},
        "game.parameters.q1: is already in use.",
    ),
    ({"game.states": ["a", "a"]}, "repeats a name"),
    ({"game.punishment": 3}, 'applies only with monitoring = "trigger"'),
    ({"learner.step": 1.5}, "learner.step = 1.5: starts at 1.5. Keep it at 1 or below."),
    ({"learner.exploration": "high"}, 'learner.exploration = "high": is not a schedule.'),
    ({"learner.step.decay": 0.1}, "cannot be combined with `power`"),
    ({"learner.start": 9}, "learner.start = 9.0: is out of bounds."),
    ({"learners.2.start": [3, 3, 3]}, "learners.2.start = [3.0, 3.0, 3.0]: has 3 entries."),
    ({"learners.0.noise": 1}, "learners.0: is not a position in the list. Count from 1 to 2."),
    ({"learners": [{"kind": "best-response"}]}, "learners: has 1 entries. Give 2"),
    ({"simulation.runs": True}, "simulation.runs = true: should be a number"),
    ({"simulation.periods": 2.5}, "simulation.periods = 2.5: should be a valid integer"),
    ({"title.first": 1}, 'has no part "first"'),
]


@pytest.mark.parametrize(("changes", "message"), BAD_SETTINGS)
def test_bad_settings(changes, message):
    with pytest.raises(InputError) as error:
        load_study("collusion", changes)
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monitoring": "last_price"}, 'Did you mean "last-price"'),
        ({"monitoring": {"a": {"low": "b", "high": "a"}}}, "monitoring.a.low .* unknown state"),
        ({"monitoring": {"a": {"low": "a"}}}, "monitoring.a.high: missing"),
        ({"thresholds": [3, 2]}, "rising order"),
        ({"costs": [0, 1, 2]}, "Give 2, one per firm"),
        ({"costs": 10}, "leave no firm a profit"),
    ],
)
def test_bad_markets(settings, message):
    with pytest.raises(InputError, match=message):
        restpoint.Cournot(**settings)


@pytest.mark.parametrize("changes", [{"simulation.periods": 10**14}, {"simulation.runs": 10**8}])
def test_a_job_too_large_for_memory_is_refused_before_anything_is_written(changes, tmp_path):
    with pytest.raises(InputError, match=r"^simulation\..* GiB.*; the limit is 4 GiB"):
        restpoint.run("collusion", changes, out=tmp_path / "results")
    assert not list(tmp_path.iterdir())


def test_the_cournot_market_is_the_collusion_game():
    market, formulas = restpoint.Cournot().model, load_study("collusion").game.model
    assert (market.players, market.states) == (formulas.players, formulas.states)
    np.testing.assert_array_equal([market.lower, market.upper], [formulas.lower, formulas.upper])
    policy = np.array([[2.2, 3.4], [2.9, 4.1]])
    np.testing.assert_allclose(market.chain(policy), formulas.chain(policy))
    np.testing.assert_allclose(market.stage_payoffs(policy), formulas.stage_payoffs(policy))
    noises = [model.evaluate(model.payoff_noise[0], policy[:, 0]) for model in (market, formulas)]
    np.testing.assert_allclose(*noises, rtol=1e-5)


@pytest.mark.parametrize(
    ("rule", "states", "chain"),
    [
        ({}, ("bad", "fair", "good"), [[0.2, 0.3, 0.5]] * 3),
        ({"monitoring": "regime-switching"}, ("calm", "war"), [[0.8, 0.2], [0.2, 0.8]]),
        (
            {"monitoring": "trigger", "punishment": 2},
            ("calm", "war1", "war2"),
            [[0.8, 0.2, 0], [0, 0, 1], [1, 0, 0]],
        ),
        (
            {
                "monitoring": {
                    "a": {"bad": "b", "fair": "b", "good": "a"},
                    "b": {"bad": "b", "fair": "a", "good": "a"},
                }
            },
            ("a", "b"),
            [[0.5, 0.5], [0.8, 0.2]],
        ),
    ],
)
def test_monitoring_rules(rule, states, chain):
    signals = {"bad": "x / 5", "fair": 0.3, "good": "0.7 - x / 5"}
    game = restpoint.ContinuousGame(
        actions={"x": [0, 1]}, payoffs=["x"], discount=0.9, signals=signals, **rule
    )
    assert game.model.states == states
    np.testing.assert_allclose(game.model.chain(np.ones((1, len(states)))), chain)


def test_overrides_reach_every_player_unless_one_is_named():
    study = load_study(
        "fishery", {"learners.2.noise": 0.5, "learner.noise": 0.3, "learner.step.power": 0.9}
    )
    assert [learner.noise for learner in study.player_learners] == [0.3, 0.5]
    assert {learner.step for learner in study.player_learners} == {
        restpoint.Schedule(power=0.9, offset=100)
    }
    falling = load_study("collusion", {"learner.exploration.decay": 1e-5}).learner.exploration
    assert falling == restpoint.Schedule(scale=0.2, decay=1e-5)


def test_a_part_is_changed_after_its_whole_and_alone():
    same = restpoint.ActorCriticQ(noise=0.2)
    changes = {"learners.2.kind": "best-response", "learners": [same, same]}
    assert load_study("collusion", changes).player_learners == [
        same,
        restpoint.BestResponse(noise=0.2),
    ]


def test_changing_a_kind_drops_what_no_longer_applies(caplog):
    with caplog.at_level(logging.WARNING):
        study = load_study("collusion", {"learner.bias": "0.1", "learner.kind": "best-response"})
    assert study.learner == restpoint.BestResponse(bias="0.1")
    assert "exploration, payoff_degree, transition_degree; dropped" in caplog.text
    assert load_study("collusion", {"game.kind": "cournot"}).game == restpoint.Cournot()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a.b=1e-3", 0.001),
        ("a.b = best-response", "best-response"),
        ("a.b=0.1 * q1", "0.1 * q1"),
        ('a.b=[["x", 1]]', [["x", 1]]),
        ("a.b={ power = 1 }", {"power": 1}),
    ],
)
def test_override_values_are_toml_or_bare_words(text, value):
    assert parse_override(text) == ("a.b", value)


def test_studies_in_python_take_arrays_and_survive_pickling_and_editing():
    game = restpoint.Cournot(costs=np.array([0, 1]), firms=np.int64(2), noise=np.float32(0.5))
    study = restpoint.Study(game=game, learner=restpoint.BestResponse())
    assert pickle.loads(pickle.dumps(study)).game.model.states == ("calm", "war")
    study.game.costs[1] = 0.0
    np.testing.assert_allclose(restpoint.predict(study).rest_points.policy, 3)


def test_a_file_pasted_from_the_web_is_the_same_study(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(restpoint.examples("collusion").replace(" ", "\xa0"), encoding="utf-8")
    assert load_study(path) == load_study("collusion")


def test_a_file_saved_on_windows_is_the_same_study(tmp_path):
    path = tmp_path / "study.toml"
    path.write_bytes(
        b"\xef\xbb\xbf" + restpoint.examples("collusion").replace("\n", "\r\n").encode()
    )
    assert load_study(path) == load_study("collusion")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('title = "é"'.encode("cp1252"), "Save it again as UTF-8"),
        (b"[game]\ndiscount = 0,95", "line 2.*decimals with a point.*reads: discount = 0,95"),
        (b"", "game: missing"),
        (b"#" * 1_000_001, "over 1 MB"),
    ],
    ids=["encoding", "comma", "empty", "large"],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "study.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_study(tmp_path / "study.toml")


def test_every_example_loads_and_a_near_name_is_offered():
    assert all(load_study(name).title == title for name, title in restpoint.examples().items())
    with pytest.raises(InputError, match='Did you mean "collusion"'):
        load_study("colusion")
