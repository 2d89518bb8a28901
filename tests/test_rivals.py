"""Q-learners against other tabular learners in markets on a grid, however large."""

import itertools

import numpy as np
import pytest
import xarray as xr
from helpers import started, study
from test_own_learners import Mutating

import restpoint as rp

Q = rp.QLearning(exploration={"decay": 2e-4})
SMALL = rp.LogitBertrand(grid_points=4)


def always(position, points):
    return rp.Fixed(policy=np.eye(points)[position].tolist())


@pytest.mark.parametrize(("firms", "points"), [(2, 16), (3, 7)])
def test_a_q_learner_finds_the_best_response_to_fixed_prices(firms, points):
    game = rp.LogitBertrand(firms=firms, grid_points=points, discount=0.5)
    rivals = [always(points - 2, points)] * (firms - 1)
    results = rp.audit(study(game, [rp.QLearning(), *rivals], runs=2 * firms), controls=True)
    runs, profits = results.runs, game.model.stage_games[0][0][:, *[points - 2] * (firms - 1)]
    assert (runs.status == "converged").all() and runs.policy.dtype == np.int8
    assert (runs.cycle_length == 1).all() and (runs.limit_cycle[:, 0, 0] == profits.argmax()).all()
    np.testing.assert_allclose(runs.mean_payoff[:, 0], profits.max())
    assert results.audit.is_best_response[:, 0].all()
    curves = results.learning.mean_payoff[:, :, 0].mean("run")
    assert (
        curves.sel(period=slice(100, 5000)).mean()
        < curves[-1]
        == pytest.approx(profits.max(), rel=1e-3)
    )
    rematched = results.controls.profit_gain.sel(control="re-paired, still learning")
    np.testing.assert_allclose(rematched, runs.profit_gain, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    "rival", [rp.IndividualQ(), rp.ActorCritic(), Mutating(step=0.001)], ids=lambda own: own.kind
)
def test_adaptive_rivals_play_where_no_dense_game_fits(rival):
    game = rp.LogitBertrand(grid_points=16)
    results = rp.audit(study(game, [Q, rival], runs=2, periods=20_000), controls=True)
    runs = results.runs
    assert runs.mixing_player == ["firm 2"] and runs.policy.dtype == np.int8
    np.testing.assert_array_equal(runs.mixed_policy[:, 0].argmax("action"), runs.policy[:, 1])
    np.testing.assert_allclose(runs.action_shares.sum("action"), 1, rtol=1e-6)
    assert results.controls.profit_gain.notnull().all() and results.controls.sizes["control"] == 5
    assert {"curves", "policy"} <= {*results.figure_names}


def test_a_run_stops_once_the_rivals_mixed_policy_is_still_too():
    learners = [Q, rp.ActorCritic(step={"decay": 1e-3, "scale": 0.01})]
    stopped = rp.simulate(study(SMALL, learners, runs=1, stop_when_unchanged_for=2000)).runs
    last = stopped.periods.item()
    earlier = rp.simulate(study(SMALL, learners, runs=1, periods=last - 2000)).runs
    assert stopped.status == "converged" and (earlier.policy == stopped.policy)[0, 0].all()
    assert abs(earlier.mixed_policy - stopped.mixed_policy).max() <= 0.1
    restless = [rp.QLearning(step=0), rp.ActorCritic(step=0.5, critic_step=0.5, temperature=0.001)]
    still = [restless[0], rp.ActorCritic(step=0)]
    ends = [
        rp.simulate(study(SMALL, own, runs=1, periods=10**5, stop_when_unchanged_for=2000)).runs
        for own in (restless, still)
    ]
    assert ends[0].periods > 2100 > ends[1].periods


def test_firms_that_take_turns_with_no_memory_have_one_state_whoever_the_rival_is():
    game = rp.Bertrand(moves="alternating", memory=0, grid_points=3, grid_range=[0.2, 0.6])
    learner = rp.QLearning(exploration=0.5, initial=0)
    frozen = rp.QLearning(step=0, exploration=0, initial=0, ties="highest")
    fixed, same = (
        rp.simulate(study(game, [learner, rival], runs=3, periods=5000)).runs
        for rival in (always(2, 3), frozen)
    )
    assert fixed.sizes["state"] == 1 and (fixed.policy[:, 0] == 1).all()
    np.testing.assert_array_equal(fixed.estimate[:, 0], same.estimate[:, 0])
    np.testing.assert_allclose(fixed.estimate[:, 0], 0.4 * 0.6 / 0.05, rtol=0.01)
    with pytest.raises(rp.InputError, match="memory = 1"):
        study(game, [learner, rp.FictitiousPlay()])
    others = rp.run(study(game, rp.IndividualQ(), runs=2, periods=1000))
    assert others.runs.sizes["state"] == 1 and "do not see the state" in others.answer


def test_a_mixed_learner_that_takes_turns_learns_from_each_whole_round():
    game = rp.Bertrand(moves="alternating", memory=0, grid_points=3, grid_range=[0.2, 0.6])
    learner = rp.ActorCritic(step=0, critic_step=0.001, start=[0, 1, 0])
    runs = rp.simulate(study(game, [learner, always(2, 3)], runs=2, periods=10**6)).runs
    np.testing.assert_allclose(runs.estimate[:, 0], 0.4 * 0.6 / 0.05)
    np.testing.assert_allclose(runs.value[:, 0], 0.4 * 0.6 / 0.05)


MARKETS = {
    "memory 2": rp.LogitBertrand(memory=2, grid_points=3),
    "three firms": rp.LogitBertrand(firms=3, grid_points=3, quality=[2, 2.1, 2.2]),
    "price only": rp.GridCournot(monitoring="price", demand_shocks=[-10, 10], grid_points=4),
}


@pytest.mark.parametrize("name", MARKETS)
@pytest.mark.parametrize("is_large", [False, True])
def test_mixed_policies_are_audited_as_in_the_game_written_out(name, is_large, monkeypatch):
    game, random = MARKETS[name], np.random.default_rng(0)
    policy = game.model.draw(random, 2, 0.5)
    policy[:, 0] = np.eye(policy.shape[-1])[policy[:, 0].argmax(axis=-1)]
    dense = rp.audit(study(game, rp.Fixed()), policy=policy)
    if is_large:
        monkeypatch.setattr("restpoint.solvers.tabular.joint_actions._MOST_HELD", 0)
        monkeypatch.setattr("restpoint.solvers.tabular.joint_actions._BLOCK_ENTRIES", 50)
    by_rule = rp.audit(study(game, [Q, *[rp.Fixed()] * (game.firms - 1)]), policy=policy)
    assert "mixed_policy" in by_rule.runs and "action_name" in dense.runs.coords
    for key in ("value", "exploitability", "stationary", "profit_gain", "mean_action", "price"):
        np.testing.assert_allclose(by_rule.runs[key], dense.runs[key], rtol=1e-7, atol=1e-8)
    xr.testing.assert_allclose(by_rule.audit, dense.audit, atol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("moves", ["together", "alternating"])
def test_several_rivals_that_mix_earn_what_the_chain_says(moves):
    game = rp.LogitBertrand(firms=3, grid_points=3, moves=moves)
    rivals = [
        rp.Fixed(policy=own.tolist()) for own in game.model.draw(np.random.default_rng(1), 1)[0]
    ]
    frozen = rp.QLearning(step=0, exploration=0, initial=[0, 1])
    runs = rp.simulate(study(game, [frozen, *rivals[1:]], runs=3, periods=10**6)).runs
    np.testing.assert_allclose(runs.learning_gain, runs.profit_gain, atol=0.004)


def test_four_firms_with_fifteen_prices_hold_no_mixed_policy_for_a_q_learner():
    game, learners = rp.LogitBertrand(firms=4), [Q, Q, always(3, 15), rp.Fixed()]
    matchup, *_ = started(study(game, learners), 1)
    assert matchup.policy_bytes == 15**4 * (3 * 2 + 15 * 8)
    runs = rp.simulate(study(game, learners, runs=1, periods=10_000)).runs
    np.testing.assert_allclose(runs.mean_action[0, 2:], [runs.grid[2, 3], runs.grid[3].mean()])


@pytest.mark.slow
def test_mixed_policies_are_exported_audited_again_and_swept(tmp_path):
    made = study(SMALL, [Q, rp.IndividualQ()], runs=2, periods=5000)
    first = rp.audit(made, out=tmp_path / "saved")
    rp.export(tmp_path / "saved", tmp_path, "csv")
    again = rp.audit(made, policy=tmp_path / "policies.csv")
    np.testing.assert_allclose(again.audit.net_gain, first.audit.net_gain, atol=1e-9)
    chances = first.to_dict()["runs"][0]["policy"]
    np.testing.assert_array_equal(chances[1], first.runs.mixed_policy[0, 0])
    swept = rp.sweep(made, {"sweep": {"simulation.seed": [0, 1]}}, policies=True).sweep
    np.testing.assert_array_equal(swept.policy[0, 0], chances)


def test_evaluate_at_three_firms_agrees_with_value_iteration():
    game, random = rp.LogitBertrand(firms=3, discount=0.8), np.random.default_rng(0)
    first, second = random.integers(15, size=(2, 15**3))
    third = random.dirichlet([1] * 15)
    found = rp.evaluate(game, [first, second, third])
    payoffs, value, best = game.model.stage_games[0][0], np.zeros((15,) * 3), np.zeros((15,) * 3)
    for _ in range(150):
        value = ((payoffs + 0.8 * value) @ third)[first, second].reshape(value.shape)
        q = ((payoffs + 0.8 * best) @ third)[:, second]
        best = q.max(axis=0).reshape(best.shape)
    np.testing.assert_allclose(found.value[0], value.ravel(), rtol=1e-9)
    np.testing.assert_allclose(found.q[0], q.T, rtol=1e-9)
    np.testing.assert_array_equal(found.best_response[0].argmax("action"), q.argmax(axis=0))
    after = np.zeros((15,) * 3)
    np.add.at(after, (first, second), np.outer(found.stationary, third))
    np.testing.assert_allclose(after.ravel(), found.stationary, atol=1e-9)
    assert found.state[16] == ", ".join(map(str, [*itertools.product(range(15), repeat=3)][16]))


def test_a_policy_for_turns_may_list_the_states_in_which_the_firm_waits():
    game = rp.Bertrand(moves="alternating", grid_points=3, grid_range=[0.2, 0.6])
    moving = [[0, 0, 1], [1, 0, 0], [0, 0.5, 0.5]]
    short, long = (
        rp.simulate(study(game, [Q, rp.Fixed(policy=rows)], runs=2, periods=5000)).runs
        for rows in (moving, [[1]] * 3 + moving)
    )
    assert short.drop_attrs().identical(long.drop_attrs())
    np.testing.assert_array_equal(rp.evaluate(game, [None, moving]).policy[1, 3:], moving)
    with pytest.raises(rp.InputError, match="differs by state"):
        rp.load_study(study(game, [Q, rp.Fixed(policy=[[1]] * 3 + moving)]), {"game.memory": 0})


class Breaking(rp.FiniteRule):
    @staticmethod
    def learn(me, step, state, action, payoff, next_state):
        if rp.uniform(me) < 0.001:
            me.policy[state, 0] = np.nan


@pytest.mark.slow
def test_runs_in_which_a_rival_breaks_off_are_left_out(tmp_path):
    made = study(SMALL, [Q, Breaking()], runs=12, periods=700)
    results = rp.audit(made, controls=True, out=tmp_path)
    is_sound = results.runs.status == "completed"
    assert 0 < is_sound.sum() < 12 and (results.runs.profit_gain.notnull() == is_sound).all()
    assert results.audit.sizes["run"] == is_sound.sum() and "stopped early" in results.answer


@pytest.mark.parametrize("slip", [1e-3, 1e-8])
def test_a_rival_that_rarely_slips_has_the_exact_long_run(slip):
    game, random = rp.LogitBertrand(grid_points=6), np.random.default_rng(0)
    keeps_price = random.random((3, 1, 36)) < 0.5
    policy = np.eye(6)[
        np.where(keeps_price, game.model.profiles.T, random.integers(6, size=(3, 2, 36)))
    ]
    policy[:, 1] = (1 - slip) * policy[:, 1] + slip / 6
    by_rule, dense = (
        rp.audit(study(game, [first, rp.Fixed()]), policy=policy).runs for first in (Q, rp.Fixed())
    )
    assert not by_rule.several_outcomes.all()
    mixes = ~by_rule.several_outcomes.values
    np.testing.assert_allclose(by_rule.profit_gain[mixes], dense.profit_gain[mixes], atol=1e-5)
