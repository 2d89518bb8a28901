"""Normal-form games with a memory, and synchronous Q-learning in finite games."""

import numpy as np
import pytest
from helpers import ragged_game, started, study

import restpoint as rp

DILEMMA = np.array([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])
REPEATED = rp.ClassicGame(name="prisoners-dilemma", memory=1)
GRIM = [[1, 0], [0, 1], [0, 1], [0, 1]]


def test_a_repeated_dilemma_is_the_stochastic_game_that_one_would_write(tmp_path):
    path = tmp_path / "dilemma.toml"
    path.write_text(
        'learner = { kind = "q-learning" }\n\n[game]\nkind = "classic"\n'
        'name = "prisoners-dilemma"\nmemory = 1\n'
    )
    written = rp.FiniteGame(
        payoffs=[DILEMMA] * 4, transitions=[np.eye(4).reshape(2, 2, 4)] * 4, discount=0.95
    )
    short = rp.run(path, {"simulation.runs": 10}, out=tmp_path / "out")
    long = rp.simulate(study(written, rp.QLearning(), runs=10))
    assert short.runs.state[1] == "cooperate, defect"
    for name in ("policy", "periods", "profit_gain"):
        np.testing.assert_array_equal(short.runs[name], long.runs[name])
    assert rp.load_results(tmp_path / "out").answer == short.answer


def test_a_longer_memory_drops_its_oldest_profile():
    game = rp.FiniteGame(payoffs=np.ones((2, 2, 3)), memory=2, discount=[0.5, 0.6]).model
    following = game.transitions[:, game.states.index("1, 2; 2, 1"), 1, 2].argmax()
    assert len(game.states) == 36 and game.states[following] == "2, 1; 2, 3"
    assert game.discount.tolist() == [0.5, 0.6]


def test_grim_trigger_is_an_equilibrium_from_the_known_discount_up():
    def exploitability(discount):
        game = rp.ClassicGame(name="prisoners-dilemma", memory=1, discount=discount)
        return rp.evaluate(game, [GRIM] * 2).exploitability

    assert exploitability(0.501) == 0
    assert exploitability(0.4) == pytest.approx(5 + 0.4 / 0.6 - 3 / 0.6)


def test_a_q_learners_run_is_measured_from_where_it_has_got_to(tmp_path):
    """A learner that always cooperates keeps a grim rival's trust only if it starts with it."""
    learners = [rp.QLearning(step=0, exploration=0, initial=0), rp.Fixed(policy=GRIM)]
    made = study(REPEATED, learners, runs=12, periods=1000)
    results = rp.audit(made)
    runs = results.runs
    assert {*runs.profit_gain.values.round(9)} == {0.75, 1}
    np.testing.assert_allclose(runs.profit_gain, runs.earned_gain)
    results.export(tmp_path, "csv")
    again = rp.audit(made, policy=tmp_path / "policies.csv").runs
    np.testing.assert_allclose(again.profit_gain, runs.profit_gain)


def test_the_controls_of_a_repeated_game_keep_its_discount():
    controls = rp.audit(study(REPEATED, rp.QLearning(), runs=4), controls=True).controls
    forgetful = rp.ClassicGame(name="prisoners-dilemma", discount=0.95)
    alone = rp.simulate(study(forgetful, rp.QLearning(), runs=4)).runs
    np.testing.assert_array_equal(controls.profit_gain.sel(control="no memory"), alone.profit_gain)


def test_a_payoff_of_a_repeated_game_is_changed_in_every_state():
    made = study(rp.FiniteGame(payoffs=DILEMMA, memory=1), rp.StochasticFictitiousPlay())
    changed = rp.load_study(made, {"game.payoffs.1.2.1": 7})
    assert changed.model.payoffs[0, :, 1, 0].tolist() == [7] * 4
    np.testing.assert_array_equal(REPEATED.as_arrays().model.transitions, made.model.transitions)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"states": 2, "discount": 0.5, "memory": 1}, "memory.*one state"),
        ({"actions": 10, "memory": 8}, "memory.*too large"),
        ({"memory": -1}, "memory"),
    ],
)
def test_a_memory_that_cannot_be_is_refused(settings, message):
    with pytest.raises(rp.InputError, match=message):
        rp.RandomGame(**settings)


@pytest.mark.parametrize("game", [rp.RandomGame(actions=[2, 3]), REPEATED, ragged_game()])
def test_synchronous_updates_are_those_of_the_textbook(game):
    model = game.model
    learner = rp.QLearning(update="synchronous", exploration=0.5)
    matchup, _, runs, histories = started(study(game, learner), 500)
    matchup.advance(runs, histories, 0, 0)
    q = np.array([runs[key]["q"][0] for key in matchup.player_keys])
    for period in range(500):
        state = runs["world"]["state"][0]
        matchup.advance(runs, histories, period, period + 1)
        for i, own in enumerate(q):
            values = own.max(axis=1)
            for action in range(model.counts[i, state]):
                played = np.where(np.arange(2) == i, action, runs["world"]["actions"][0])
                onward = model.discount[i] * model.transitions[:, state, *played] @ values
                target = model.payoffs[i, state, *played] + onward
                own[state, action] += 0.15 * (target - own[state, action])
    np.testing.assert_allclose([runs[key]["q"][0] for key in matchup.player_keys], q, rtol=1e-10)
