"""The finite-game learners' compiled steps, against their fields and against the equations."""

import finite_oracle
import numpy as np
import oracle
import pytest
from helpers import ragged_game, started, study
from scipy.special import softmax
from scipy.stats import entropy

import restpoint as rp
from restpoint.engine.random import uniform
from restpoint.learners.tabular.ode import LearningODE
from restpoint.learners.tabular.steps import sample
from restpoint.learners.tabular.steps import softmax as compiled_softmax
from restpoint.learners.tabular.system import FiniteSystem
from restpoint.solvers.tabular.field import Chooser, EquilibriumField

STEP = 1e-9  # so small that every variable stays where it is
WARM = {"temperature": 0.5, "step": STEP}
BOTH = WARM | {"value_step": STEP}
THREE = rp.RandomGame(players=3, actions=[2, 3, 2])
CONFORMANCE = {
    "fictitious-play": (THREE, rp.FictitiousPlay(step=STEP)),
    "stochastic-fictitious-play": (THREE, rp.StochasticFictitiousPlay(**WARM)),
    "stochastic-fictitious-play, stochastic": (ragged_game(), rp.StochasticFictitiousPlay(**WARM)),
    "markov-fictitious-play": (ragged_game(), rp.MarkovFictitiousPlay(**BOTH)),
    "markov-fictitious-play, learnt": (
        ragged_game(),
        rp.MarkovFictitiousPlay(**BOTH, model="learnt", exploration=0.3),
    ),
    "individual-q": (ragged_game(), rp.IndividualQ(**WARM)),
    "decentralised-q": (ragged_game(), rp.DecentralisedQ(**BOTH)),
    "decentralised-q, max": (ragged_game(), rp.DecentralisedQ(**WARM, value="max")),
    "actor-critic": (ragged_game(), rp.ActorCritic(**WARM, critic_step=STEP)),
    "fixed, in mixed company": (
        THREE,
        [rp.Fixed(policy=[0.2, 0.8]), rp.StochasticFictitiousPlay(**WARM), rp.IndividualQ(**WARM)],
    ),
}
SMOOTH = [case for case in CONFORMANCE if case != "fictitious-play"]


def variables(ode, runs):
    def entries(player, name):
        return (
            runs["world"][name][:, player] if name == "frequency" else runs[f"player{player}"][name]
        )

    return ode.pack({(it.player, it.name): entries(it.player, it.name) for it in ode.blocks})


@pytest.mark.parametrize("case", CONFORMANCE)
def test_mean_increment_per_unit_step_is_the_field(case):
    half, count, made = 100_000, 24, study(*CONFORMANCE[case])
    ode = LearningODE(made.game.model, made.player_learners)
    table, kernel, runs, histories = started(made, 2 * half, count)
    kernel(runs, histories, 0)
    for seat in table.player_keys:
        if "value" in runs[seat].dtype.names:
            runs[seat]["value"] += np.random.default_rng(1).normal(size=runs[seat]["value"].shape)
    kernel(runs, histories, half)  # learnt models and plain averages settle
    before = variables(ode, runs)
    kernel(runs, histories, 2 * half)
    after = variables(ode, runs)
    frozen = np.concatenate([[it.pace.step.limit > 0] * it.kept.sum() for it in ode.blocks]) > 0
    increments = (after - before) * len(ode.model.states) / (STEP * half)
    drift = ode.drift((before + after) / 2)[:, frozen]
    errors = increments[:, frozen] - drift
    assert np.abs(drift).mean() > 0.05 and np.median(np.abs(errors)) < 0.004
    assert (np.abs(errors.mean(axis=0)) < 4.5 * errors.std(axis=0) / np.sqrt(count) + 1e-5).all()


@pytest.mark.parametrize("case", SMOOTH)
def test_the_search_finds_zeros_of_the_field_and_the_jacobian_is_its_derivative(case):
    made = study(*CONFORMANCE[case])
    ode = LearningODE(made.game.model, made.player_learners)
    policy = FiniteSystem(ode.model, ode.learners).search().points[:1].reshape(1, *ode.model.shape)
    (point,) = ode.lift(policy, at_rest=True)
    np.testing.assert_allclose(ode.drift(point[None]), 0, atol=1e-12)
    np.testing.assert_allclose(ode.policies(point[None]), policy, atol=1e-12)
    differenced = oracle.jacobian(lambda z: ode.drift(z[None]), point, 1e-5)
    np.testing.assert_allclose(ode.jacobian(point), differenced, atol=1e-7)


@pytest.mark.parametrize(
    "game", [ragged_game(), rp.RandomGame(players=3, actions=[2, 3, 2], states=2, discount=0.8)]
)
def test_the_jacobian_of_the_search_is_exact_off_the_simplex_too(game):
    model = game.model
    choosers = [Chooser(0.1, greedy=True), Chooser(0.05, 0.2 * model.uniform[1]), Chooser(0.0)]
    field = EquilibriumField(model, choosers[: len(model.players)])
    for point in np.random.default_rng(0).uniform(0.1, 1, (3, model.allowed.size)):
        differenced = oracle.jacobian(lambda x: field.drift(x[None]), point, 1e-6)
        np.testing.assert_allclose(field.equations(point[None]).jacobian[0], differenced, atol=1e-7)


def replay(made, periods):
    """After each period: its number, the state, the actions, the payoffs, and the next state."""
    _, kernel, runs, histories = started(made, periods)
    kernel(runs, histories, 0)
    yield runs[0]
    world = runs["world"]
    for period in range(1, periods + 1):
        state = world["observed"][0, 0]
        kernel(runs, histories, period)
        following = None if world["ended"][0] else world["observed"][0, 0]
        yield period, state, world["actions"][0].copy(), world["payoffs"][0].copy(), following


@pytest.mark.slow
@pytest.mark.parametrize("temperature", [0.0, 0.05, {"power": 0.3}])
@pytest.mark.parametrize("game", [THREE, rp.RandomGame(actions=[3, 8], family="zero-sum")])
def test_fictitious_players_choose_as_if_they_recomputed_every_period(game, temperature):
    sizes = game.model.counts[:, 0]
    steps = [{"power": 1, "offset": 1}, {"power": 0.6}, {"power": 0.8, "offset": 5}]
    learners = [
        rp.StochasticFictitiousPlay(temperature=temperature, step=step)
        for step in steps[: len(sizes)]
    ]
    periods = replay(study(game, learners), 6000)
    run, (payoffs,) = next(periods), finite_oracle.plain(game)[0]
    beliefs = [run[f"player{i}"]["policy"][0, :size].copy() for i, size in enumerate(sizes)]
    streams = np.rec.fromarrays(
        [[run[f"player{i}"]["stream"] for i in range(len(sizes))]], names="stream"
    )
    for period, _, actions, _, _ in periods:
        for i, learner in enumerate(learners):
            q, cold = finite_oracle.against(payoffs[i], beliefs, i), learner.temperature.at(period)
            with np.errstate(over="ignore"):
                draw = uniform(streams[i])
            assert actions[i] == (
                np.searchsorted(softmax(q / cold).cumsum(), draw) if cold else q.argmax()
            )
        for belief, action, learner in zip(beliefs, actions, learners, strict=True):
            belief += learner.step.at(period) * ((np.arange(len(belief)) == action) - belief)
    np.testing.assert_allclose(run["player1"]["policy"][0], beliefs[1], atol=1e-9)


def test_a_rival_that_is_not_fictitious_is_believed_to_play_its_plain_average():
    periods = replay(study(*CONFORMANCE["fixed, in mixed company"]), 500)
    run = next(periods)
    firsts = [actions[0] for _, _, actions, _, _ in periods]
    assert run["world"]["frequency"][0, 0, 1] == pytest.approx(np.mean(firsts), abs=1e-12)
    assert run["player0"]["policy"][0].tolist() == [0.2, 0.8, 0]


@pytest.mark.parametrize("rule", ["slow", "max", "mean"])
def test_decentralised_q_follows_the_slides_with_steps_clipped_and_counted_by_visit(rule):
    learner = rp.DecentralisedQ(
        value=rule, step={"power": 0.6}, value_step={"power": 0.8}, temperature={"power": 0.1}
    )
    periods = replay(study(ragged_game(), learner), 3000)
    me = next(periods)["player0"]
    q = [row[:size].copy() for row, size in zip(me["q"], [3, 1, 2], strict=True)]
    value, visits, clipped = me["value"].copy(), np.zeros(3), 0
    for _, state, (action, _), (payoff, _), following in periods:
        visits[state] += 1
        policy, step = softmax(q[state] * visits[state] ** 0.1), visits[state] ** -0.6
        earned, clipped = policy @ q[state], clipped + (step > policy[action])
        step = step if rule == "max" else min(1, step / policy[action])
        target = payoff + (0 if following is None else 0.7 * value[following])
        q[state][action] += step * (target - q[state][action])
        value[state] = {
            "slow": value[state] + visits[state] ** -0.8 * (earned - value[state]),
            "max": q[state].max(),
            "mean": softmax(q[state] * (visits[state] + 1) ** 0.1) @ q[state],
        }[rule]
    assert clipped
    np.testing.assert_allclose(me["q"][0, :3], q[0], atol=1e-9)
    np.testing.assert_allclose(me["value"], value, atol=1e-9)


@pytest.mark.parametrize("learner", [rp.IndividualQ(), rp.DecentralisedQ(), rp.ActorCritic()])
def test_payoff_based_learners_see_neither_the_game_nor_their_rivals(learner):
    program = learner.program(THREE.model, 0, 10)
    assert program.needs == () and not program.informed
    assert not {"game", "model"} & {field[0] for field in program.layout}


@pytest.mark.parametrize("case", ["markov-fictitious-play", "decentralised-q", "actor-critic"])
def test_an_action_that_the_state_lacks_is_never_played(case):
    # Every payoff is below the zeros that pad the tables.
    given = ragged_game().as_arrays().given()
    game = rp.FiniteGame(**given | {"payoffs": [table - 50 for table in given["payoffs"]]})
    periods = replay(study(game, {"kind": case}), 3000)
    run = next(periods)
    assert all((actions < game.model.counts[:, state]).all() for _, state, actions, _, _ in periods)
    assert (
        not run["player1"]["policy"][0, 2:].any() or run["player1"]["policy"][0, 2:].max() < 1e-50
    )


def test_softmax_survives_huge_payoffs_and_tiny_temperatures():
    mix = np.empty(4)
    compiled_softmax(np.array([1e9, 1e9 + 1, -1e9, 2e9]), 3, 1.0, mix)
    np.testing.assert_allclose(mix, [*softmax([0, 1]), 0, 0], rtol=1e-12)
    for temperature in (1e-200, 1e-310, 0.0):
        compiled_softmax(np.array([71.0, 70.0, 71.0, 99.0]), 3, temperature, mix)
        assert mix.tolist() == [0.5, 0, 0.5, 0]
    assert (
        sample(np.array([0, 0.3, 0.7 - 1e-12, 0]), 1 - 1e-16) == 2 and sample(mix[::-1], 0.0) == 1
    )


def test_the_lyapunov_function_is_the_slides_and_falls_along_runs():
    game = rp.RandomGame(family="zero-sum", states=5, discount=0.6)
    made = study(game, rp.DecentralisedQ(temperature=0.2), runs=8, periods=300_000)
    along = rp.simulate(made).learning.lyapunov
    assert along.sum("state")[:, -1].max() < 0.01 * along.sum("state")[:, 0].min()

    _, kernel, runs, histories = started(made, 300_000)
    kernel(runs, histories, int(along.period[30]))
    players, (payoffs, transitions, _) = (
        [runs[0][f"player{i}"] for i in (0, 1)],
        finite_oracle.plain(game),
    )
    for state in range(5):
        games = [payoffs[state][i] + 0.6 * transitions[state] @ players[i]["value"] for i in (0, 1)]
        q, pi, sigma = ([me[name][state] for me in players] for name in ("q", "policy", "average"))
        zeta = np.abs(games[0] + games[1]).max() + 0.2 * np.log(9)
        first = sum(pi[i] @ q[i] + 0.2 * entropy(pi[i]) for i in (0, 1)) - 1.25 * zeta
        second = sum(
            ((q[i] - finite_oracle.against(games[i], sigma, i)) ** 2).sum() for i in (0, 1)
        )
        assert along[0, 30, state] == pytest.approx(max(first, 0) + second)
