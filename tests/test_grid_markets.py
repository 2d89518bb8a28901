"""Markets on a grid: their benchmarks, their states, and Q-learning in them."""

import numpy as np
import pytest
from helpers import study
from scipy.optimize import minimize

import restpoint as rp
from restpoint.study.matchup import matchup_of

SMALL = {"grid_points": 4}
MARKETS = {
    "logit": rp.LogitBertrand(costs=[1, 0.8], demand_shocks=[-0.2, 0.2], **SMALL),
    "memory 2": rp.LogitBertrand(memory=2, grid_points=2),
    "no memory": rp.Bertrand(memory=0, **SMALL),
    "price only": rp.GridCournot(
        monitoring="price", demand_shocks=[-10, 10], grid_range=[70, 100], **SMALL
    ),
    "three in turn": rp.LogitBertrand(
        firms=3, moves="alternating", quality=[2, 2.1, 2.2], grid_points=3
    ),
}


def test_calvanos_benchmarks_and_grid():
    model = rp.LogitBertrand().model
    np.testing.assert_allclose(
        model.benchmark_cases[0][1].actions[:, 0], [1.47293, 1.92498], atol=5e-6
    )
    np.testing.assert_allclose(
        model.benchmark_cases[0][1].payoffs[:, 0], [0.22293, 0.33749], atol=5e-6
    )
    np.testing.assert_allclose(model.grids[:, [0, -1]], [[1.42772, 1.97019]] * 2, atol=5e-6)


@pytest.mark.parametrize(
    "game",
    [
        rp.LogitBertrand(
            firms=3,
            costs=[1, 0.5, 1.2],
            quality=[2, 2, 2.5],
            demand_shocks=[-1, 0.5],
            shock_chances=[0.2, 0.8],
        ),
        rp.LogitBertrand(differentiation=0.02, costs=[1, 0.9]),
        rp.GridCournot(firms=3, costs=[0, 20, 40], demand_shocks=[0, 30]),
    ],
)
def test_no_firm_and_no_cartel_can_improve_on_the_benchmarks(game):
    nash, joint = game.benchmarks().actions

    def profits(actions):
        return game.expected(np.asarray(actions)).payoffs

    for firm, own in enumerate(np.eye(game.firms)):
        tried = nash + np.linspace(-0.5, 0.5, 2001)[:, None] * nash * own
        assert profits(tried)[:, firm].max() <= profits(nash)[firm] * (1 + 1e-12)
    best = minimize(lambda it: -profits(it).sum(), nash, bounds=[(0, None)] * game.firms)
    assert profits(joint).sum() >= -best.fun * (1 - 1e-9)


@pytest.mark.parametrize(
    ("settings", "prices", "totals"),
    [
        ({}, [0, 0.5], [0, 0.25]),
        ({"costs": [0, 0.2]}, [0.2, 0.5], [0.16, 0.25]),
        ({"slope": 0, "price_cap": 10, "costs": 2}, [2, 10], [0, 8]),
        ({"demand_shocks": [-0.9, 0.9]}, [0, 0.95], [0, 0.95**2 / 2]),
    ],
)
def test_bertrand_benchmarks(settings, prices, totals):
    benchmarks = rp.Bertrand(**settings).benchmarks()
    assert benchmarks.actions[:, 0] == pytest.approx(prices)
    assert benchmarks.payoffs.sum(axis=1) == pytest.approx(totals)


def test_a_formula_market_equals_the_ready_made_one():
    ready = rp.LogitBertrand(costs=[1, 0.8], demand_shocks=[-0.2, 0.3], grid_range=[1, 2.5])
    written = rp.GridGame(
        actions={"p": [1, 2.5], "r": [1, 2.5]},
        define={
            "e": "exp((2 - p) / 0.25)",
            "f": "exp((2 - r) / 0.25)",
            "all": "e + f + exp(-shock / 0.25)",
        },
        demand=["e / all", "f / all"],
        costs=[1, 0.8],
        demand_shocks=[-0.2, 0.3],
    )
    ours, theirs = (
        rp.simulate(study(it, rp.QLearning(), runs=3, periods=2000)) for it in (written, ready)
    )
    np.testing.assert_allclose(written.model.rewards, ready.model.rewards, rtol=1e-12)
    np.testing.assert_allclose(
        ours.datasets["market"].mean_action, ready.benchmarks().actions, rtol=1e-6
    )
    np.testing.assert_allclose(ours.runs.profit_gain, theirs.runs.profit_gain, rtol=1e-6)


def test_the_price_has_37_values_in_the_market_of_2021():
    assert rp.load_study("calvano-2021").model.state_count == 37


@pytest.mark.slow
@pytest.mark.parametrize("name", MARKETS)
def test_the_arena_moves_as_the_dense_game_says(name):
    """Fixed mixed policies earn in play what the written-out game gives them."""
    game, random = MARKETS[name], np.random.default_rng(0)
    dense = game.model.dense
    np.testing.assert_allclose(dense.transitions.sum(axis=0), dense.playable)
    fixed = [rp.Fixed(policy=it.tolist()) for it in dense.draw(random, 1, 0.5)[0]]
    runs = rp.simulate(study(game, fixed, runs=20, periods=50_000)).runs
    error = runs.learning_gain.std() / 20**0.5
    assert abs(runs.learning_gain.mean() - runs.profit_gain[0]) < 4 * error + 1e-4


def textbook(model, learner, periods, memories):
    """Plain Q-learning from the same first state, on the actions that the kernel played."""
    table = matchup_of(study(model, learner), periods)
    runs, histories = table.new_batch(0, range(1))
    table.advance(runs, histories, 0, 0)
    q = np.array([runs[it]["q"][0] for it in table.player_keys])
    for period in range(periods):
        state = int(runs["world"]["state"][0])
        table.advance(runs, histories, period, period + 1)
        world = runs["world"][0]
        memories(q, state, world["actions"].copy(), int(world["stage"]), int(world["state"]))
    return q, runs, table


@pytest.mark.parametrize("update", ["asynchronous", "synchronous"])
@pytest.mark.parametrize("name", ["logit", "memory 2", "no memory", "price only"])
def test_updates_are_those_of_the_textbook(name, update):
    model = MARKETS[name].model

    def learn(q, state, actions, shock, following):
        for i in range(2):
            targets = {}
            for own in range(model.points) if update == "synchronous" else [actions[i]]:
                profile = np.where(np.arange(2) == i, own, actions) @ model.strides
                signal = profile if model.signals is None else model.signals[0, shock, profile]
                onward = (state * model.space.signals + signal) % len(q[i])
                assert onward == following or own != actions[i]
                targets[own] = (
                    model.tables.payoffs[0, shock, 0, profile, i] + 0.95 * q[i, onward].max()
                )
            for own, target in targets.items():
                q[i, state, own] += 0.15 * (target - q[i, state, own])

    q, runs, table = textbook(
        MARKETS[name], rp.QLearning(update=update, exploration=0.5), 1500, learn
    )
    np.testing.assert_allclose([runs[it]["q"][0] for it in table.player_keys], q, rtol=1e-12)
    np.testing.assert_array_equal(
        [runs[it]["policy"][0] for it in table.player_keys], q.argmax(axis=2)
    )


def test_firms_that_take_turns_learn_as_in_klein():
    game, moves = rp.Bertrand(moves="alternating", grid_range=[0, 1], grid_points=5), []

    def learn(q, state, actions, shock, following):
        mover, seen = divmod(state, 5)
        profile = np.where(np.arange(2) == mover, actions, seen) @ [5, 1]
        moves.append((mover, seen, actions[mover], game.model.rewards[0, profile]))
        if len(moves) > 1:
            (i, before, chosen, then), now = moves[-2], moves[-1][3]
            target = then[i] + 0.95 * now[i] + 0.95**2 * q[i, actions[mover]].max()
            q[i, before, chosen] += 0.15 * (target - q[i, before, chosen])

    q, runs, table = textbook(game, rp.QLearning(exploration=0.5, initial=0), 600, learn)
    np.testing.assert_allclose([runs[it]["q"][0] for it in table.player_keys], q, rtol=1e-12)


@pytest.mark.parametrize("exploration", [0.6, 0.05, {"decay": 3e-4}, {"power": 0.5}])
def test_exploration_has_its_stated_chance(exploration):
    """With no step, the greedy action stays the lowest, so the mean action shows the chance."""
    learner = rp.QLearning(step=0, initial=0, exploration=exploration)
    table = matchup_of(study(MARKETS["no memory"], learner), 20_000)
    runs, histories = table.new_batch(0, range(200))
    table.advance(runs, histories, 0, 20_000)
    expected = 1.5 * sum(map(learner.exploration.at, range(1, 20_001)))
    lowest, second = MARKETS["no memory"].model.grids[0, :2]
    spent = (runs["world"]["action_sums"].ravel() - 20_000 * lowest) / (second - lowest)
    assert spent.mean() == pytest.approx(expected, abs=4 * spent.std() / 20)


@pytest.mark.slow
def test_boltzmann_play_and_the_tie_rules():
    def shares(**settings):
        learner = rp.QLearning(step=0, exploration=0, **settings)
        table = matchup_of(study(MARKETS["no memory"], learner), 1)
        runs, histories = table.new_batch(0, range(4000))
        table.advance(runs, histories, 0, 1)
        return np.bincount(runs["world"]["actions"].ravel(), minlength=4) / 8000, runs["player0"][
            "q"
        ][0, 0]

    played, q = shares(choice="boltzmann", temperature=0.5)
    np.testing.assert_allclose(played, np.exp(2 * q) / np.exp(2 * q).sum(), atol=0.02)
    np.testing.assert_allclose(
        q, MARKETS["no memory"].model.rewards[0][:, 0].reshape(4, 4).mean(1) * 20
    )
    for ties, expected in {
        "lowest": [1, 0, 0, 0],
        "highest": [0, 0, 0, 1],
        "random": [0.25] * 4,
    }.items():
        np.testing.assert_allclose(shares(initial=0, ties=ties)[0], expected, atol=0.02)


def test_a_run_stops_exactly_when_no_policy_has_changed_for_so_long():
    learner = rp.QLearning(exploration={"decay": 1e-3}, initial=[0, 10])
    stopped = rp.simulate(
        study(MARKETS["logit"], learner, runs=1, stop_when_unchanged_for=300)
    ).runs
    last = stopped.periods.item()

    def policy(periods):
        return rp.simulate(study(MARKETS["logit"], learner, runs=1, periods=periods)).runs.policy

    assert stopped.status == "converged" and (policy(last - 300) == stopped.policy).all()
    assert (policy(last - 301) != stopped.policy).any()


def test_runs_at_the_period_limit_are_counted_and_results_do_not_depend_on_workers():
    changes = {"simulation.runs": 40, "simulation.periods": 1_700_000}
    one, three = (rp.simulate("calvano-2020", changes, workers=it) for it in (1, 3))
    late = (one.runs.status == "period-limit").sum().item()
    assert 0 < late < 40 and f"{late} hit the limit of 1,700,000 periods" in one.answer
    assert one.runs.drop_attrs().identical(three.runs.drop_attrs())


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes", [{"game.firms": 4}, {"game.memory": 2}, {"game.grid_points": 100}]
)
def test_large_tables_run(changes):
    results = rp.audit(
        "calvano-2020", changes | {"simulation.runs": 2, "simulation.periods": 10_000}
    )
    assert np.isfinite(results.audit.value_lost).all()
    assert "policy" not in results.to_dict()["runs"][0]


@pytest.mark.slow
def test_other_learners_play_on_a_grid_and_tabular_ones_in_a_continuous_game():
    market = rp.LogitBertrand(memory=0, grid_points=5)
    smooth = rp.run(
        study(market, rp.StochasticFictitiousPlay(temperature=0.01), runs=4, periods=20_000)
    )
    assert smooth.match["count"][0] == 0 and set(smooth.audit.verdict.values) <= {
        "competitive",
        "high-prices-only",
    }
    mixed = rp.run(study(market, [rp.QLearning(), rp.FictitiousPlay()], runs=2, periods=1000))
    assert "strict" in mixed.rest_points.kind
    changes = {"learner": {"kind": "q-learning"}, "game.grid_points": 7, "simulation.runs": 4}
    tabular = rp.run("collusion", changes)
    assert tabular.datasets["market"].mean_action[:, 0].values == pytest.approx([3, 2.25])
    assert tabular.runs.sizes["action"] == 7 and tabular.branches.sizes["row"]


def test_payoff_noise_survives_on_the_grid():
    game = rp.ContinuousGame(actions={"x": [0, 1]}, payoffs=["0"], payoff_noise="2", grid_points=2)
    table = matchup_of(study(game, rp.QLearning()), 1)
    runs, histories = table.new_batch(0, range(2000))
    table.advance(runs, histories, 0, 1)
    assert runs["world"]["earned"].std() == pytest.approx(2, rel=0.06)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"game.firms": 7}, r"game: is too large: one run's tables would take [\d,.]+ GiB"),
        ({"game.firms": 12, "game.memory": 8}, r"about 10\^\d+ bytes"),
        ({"game.moves": "alternating", "game.memory": 2}, "take turns"),
        ({"game.shock_chances": [0.5]}, "should sum to 1"),
        ({"game.costs": [1, 1, 1]}, "one per firm"),
        ({"learner.initial": "zero"}, "is no first Q"),
        ({"learner.temperature": 2}, "boltzmann"),
        ({"learner": {"kind": "gradient"}, "game": {"kind": "bertrand"}}, "cannot play this kind"),
        ({"learner": {"kind": "gradient"}, "game.memory": 2}, "game.memory.*continuous learners"),
        ({"learner": {"kind": "individual-q"}}, "only if some learner is q-learning"),
        ({"learner": {"kind": "individual-q"}, "game.firms": 3}, "written out in full"),
        ({"learner.update": "synchronous", "game.moves": "alternating"}, "move together"),
    ],
)
def test_bad_markets_are_refused(changes, message):
    with pytest.raises(rp.InputError, match=message):
        rp.load_study("calvano-2020", changes)
