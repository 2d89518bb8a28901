"""Markets with rules, shocks and private observations, against a plain replay and each other."""

import numpy as np
import pytest
from helpers import started, study

import restpoint as rp
from restpoint.learners.tabular.greedy.rows import Rows
from restpoint.solvers.values import mean_payoffs

GRIDS = [[1.2, 1.5, 1.9], [1.2, 1.4, 1.6, 2.0]]
COSTS = {"values": [0, 0.2], "persistence": 0.8}
CUSHION = {"share": 0.6, "cushion": 0.25}
MARKETS = {
    "rises and a cushion": {
        "rules": {"rises_every": 3, "steering": CUSHION, "price_match": [True, False]}
    },
    "private costs": {"shocks": {"cost": COSTS | {"private": True}}, "observes": ["own", "lowest"]},
    "late and slow": {"observes": [{"delay": 1}, "mean"], "reprices_every": [1, 2]},
    "turns": {"moves": "alternating", "shocks": {"demand": COSTS | {"memory": 1}}},
    "unseen demand": {"shocks": {"demand": COSTS | {"seen": False}}, "observes": {"bands": 2}},
}


def market(name):
    return rp.LogitBertrand(grid=GRIDS, **MARKETS[name])


def profits(prices, costs, demand, shown=(0, 1)):
    odds = np.exp((2 + demand - prices) / 0.25) * np.isin([0, 1], shown)
    return (prices - 1 - costs) * odds / (1 + odds.sum())


@pytest.mark.parametrize("name", MARKETS)
def test_the_kernel_pays_and_shows_what_a_plain_replay_does(name):
    """The replay takes only the actions, the shocks and the draws on a tie from the kernel."""
    settings, made = MARKETS[name], study(market(name), rp.QLearning(exploration=1))
    space, rules = made.model.space, settings.get("rules", {})
    _, kernel, runs, histories = started(made, 3000)
    kernel(runs, histories, 0)
    world = runs["world"][0]
    first = world["state"]
    past = [np.array([GRIDS[i][it[i, first]] for i in (0, 1)]) for it in map(space.actions, (1, 0))]
    phase, holder, shocks, seen = space.phase[first], space.winner[first], [None], [{}, {}]
    for period in range(1, 3000):
        shocks.append([0.2 * it[world["state"]] for it in space.draws()])
        observed, last = world["observed"].copy(), past[-1]
        kernel(runs, histories, period)
        moves = {"turns": [phase % 2 == 0, phase % 2 == 1], "late and slow": [True, phase % 2 == 0]}
        moves = moves.get(name, [True, True])
        prices = np.where(moves, [GRIDS[i][world["actions"][i]] for i in (0, 1)], last)
        prices = np.minimum(prices, last) if phase % rules.get("rises_every", 1) else prices
        for i in np.flatnonzero(moves) if period > 2 else ():
            sight = {
                "rises and a cushion": (*last, phase % 3, holder),
                "private costs": (*shocks[-1][i : i + 1], [last[0], last.min()][i]),
                "late and slow": [(last[0], past[-2][1], phase % 2), round(last.mean(), 9)][i],
                "turns": (last[1 - i], *shocks[-1], *shocks[-2]),
                "unseen demand": (last[i], last[1 - i] > 1.54),
            }[name]
            assert seen[i].setdefault(sight, observed[i]) == observed[i]
        costs = np.array(shocks[-1]) if name == "private costs" else 0
        demand = shocks[-1][0] if name in ("turns", "unseen demand") else 0
        charged = np.where(rules.get("price_match", False), prices.min(), prices)
        expected = profits(charged, costs, demand)
        if rules:
            if prices[holder] > min(last[holder], prices.min() + 0.25):
                holder = prices.argmin() if np.ptp(prices) else space.winner[world["state"]]
            expected = 0.4 * expected + 0.6 * profits(charged, 0, 0, [holder])
        np.testing.assert_allclose(world["payoffs"], expected, atol=1e-13)
        past.append(prices)
        phase += 1
    assert all(len({*own.values()}) == len(own) > 3 for own in seen)


@pytest.mark.parametrize("name", MARKETS)
@pytest.mark.parametrize("both_mix", [False, True])
def test_exact_long_run_profits_are_those_of_long_play(name, both_mix):
    game, random = market(name), np.random.default_rng(1)
    policy = game.model.draw(random, 1)[0]
    if not both_mix:
        policy[0] = np.eye(4)[policy[0].argmax(axis=-1)]
    made = study(game, [rp.Fixed(policy=own.tolist()) for own in policy])
    model, (_, kernel, runs, histories) = game.model, started(made, 1, 40)
    kernel(runs, histories, 20_000)
    earned = runs["world"]["earned"] / 20_000 + made.model.middle
    by_state = Rows(model).in_every_state(policy)
    exact = rp.evaluate(game, policy if model.hides_state else by_state).mean_payoff.values
    np.testing.assert_allclose(mean_payoffs(model.dense, by_state), exact, rtol=1e-6)
    assert (np.abs(earned.mean(axis=0) - exact) < 4 * earned.std(axis=0) / 40**0.5 + 2e-5).all()


def test_a_synchronous_learner_sees_what_each_price_would_have_done_under_the_rules():
    game = rp.LogitBertrand(
        grid=[[1.2, 1.5, 1.9], [1.3, 1.6]], rules={"rises_every": 2, "steering": CUSHION}
    )
    made = study(game, rp.QLearning(update="synchronous", exploration=0.5, step=1))
    model, (_, kernel, runs, histories) = made.model, started(made, 300)
    kernel(runs, histories, 0)
    for period in range(1, 300):
        state, values = runs["world"]["state"][0], runs["player0"]["value"][0].copy()
        kernel(runs, histories, period)
        own = np.arange(model.counts[0, model.observed[0, state]])
        profiles = own * 2 + runs["world"]["profile"][0] % 2
        following, chances = model.successors(np.full(len(own), state), profiles)
        onward = (values[model.observed[0, following]] * chances).sum(axis=1)
        expected = model.rewards[model.stages[state], profiles, 0] + 0.95 * onward
        np.testing.assert_allclose(runs["player0"]["q"][0, model.observed[0, state], own], expected)


def test_benchmarks_follow_a_shock_that_is_seen_and_not_one_that_is_unseen():
    def joint_profit(seen):
        shock = {"values": [0, 0.4], "transitions": [[0.9, 0.1], [0.3, 0.7]], "seen": seen}
        made = study(rp.Bertrand(shocks={"cost": shock}), rp.QLearning())
        return made.evaluator().benchmarks.payoffs[1].sum()

    assert joint_profit(True) == pytest.approx(0.75 * 0.5**2 + 0.25 * 0.3**2)
    assert joint_profit(False) == pytest.approx(0.45**2)


@pytest.mark.parametrize("law", ["normal", "uniform"])
def test_profit_noise_has_its_spread_and_is_private(law):
    game = rp.Bertrand(grid=[0.2, 0.5], memory=0, profit_noise=[0.1, 0.3], noise_law=law)
    _, kernel, runs, histories = started(study(game, rp.Fixed(policy="0.5")), 1, 4000)
    kernel(runs, histories, 1)
    noise = runs["world"]["payoffs"] - 0.125
    np.testing.assert_allclose(noise.std(axis=0), [0.1, 0.3], rtol=0.05)
    assert abs(np.corrcoef(noise.T)[0, 1]) < 0.06
    assert (np.abs(noise[:, 0]).max() <= 0.1 * 3**0.5) == (law == "uniform")


@pytest.mark.slow
def test_policies_of_firms_that_see_different_things_are_exported_and_audited_again(tmp_path):
    made = study(
        market("late and slow"), rp.QLearning(exploration={"decay": 1e-3}), runs=6, periods=9000
    )
    results = rp.audit(made, out=tmp_path)
    assert results.runs.observation_name.values[1, 0] == "last_mean_price 0"
    results.export(tmp_path / "tables", "csv")
    again = rp.audit(made, policy=tmp_path / "tables" / "policies.csv")
    np.testing.assert_allclose(again.runs.profit_gain, results.runs.profit_gain)
    assert "more than these firms see" in results.answer


@pytest.mark.slow
def test_a_q_learner_under_a_seen_shock_rests_at_the_best_price_for_each_cost():
    game = rp.Bertrand(grid=[0.5, 0.7, 1], memory=0, shocks={"cost": {"values": [0, 0.4]}})
    results = rp.run(study(game, [rp.QLearning(), rp.Fixed(policy="1")], runs=3, ladder=False))
    assert results.runs.policy.values[:, 0].tolist() == [[0, 1]] * 3
    assert results.search.complete and results.match.kind.values.tolist() == ["strict"] * 3


def test_a_market_of_formulas_takes_a_private_demand_shock_for_each_firm():
    demand = ["4 + shock_1 - 2 * x + y", "4 + shock_2 - 2 * y + x"]
    shocks = {"demand": {"values": [0, 1], "private": True}}
    game = rp.GridGame(
        actions={"x": [1, 3], "y": [1, 3]}, demand=demand, grid_points=2, shocks=shocks
    )
    np.testing.assert_allclose(game.model.rewards[:, 0], [[3, 3], [3, 4], [4, 3], [4, 4]])
    made = study(game, rp.QLearning())
    np.testing.assert_allclose(made.evaluator().benchmarks.actions[0], 4.5 / 3, rtol=1e-6)
    assert rp.load_study(made).game.shocks == game.shocks


def test_the_policy_figure_is_drawn_only_where_a_state_is_two_exact_prices():
    def figures(**settings):
        game = rp.LogitBertrand(grid_points=4, **settings)
        return rp.simulate(study(game, rp.QLearning(), runs=1, periods=9)).figure_names

    assert "policy" in figures(firms=3, moves="alternating")
    assert "policy" not in figures(observes={"bands": 2, "prices": ["lowest", "mean"]})
