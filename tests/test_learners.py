"""Each learner's compiled step against its limiting field, and the parts of those steps."""

import numpy as np
import oracle
import pytest
import test_bandits
import test_deep
import test_finite_learners
import test_gradient
import test_q_limit
from helpers import KNOWING, linear_game, started

import restpoint
from restpoint.dynamics.field import scatter
from restpoint.learners.continuous.exploration import exploration_rule
from restpoint.learners.continuous.system import limiting_field
from restpoint.learners.schedule import SCHEDULE, Schedule, rate
from restpoint.study.kinds import BUILT_IN

CONFORMANCE = {
    "best-response": ("collusion", KNOWING),
    "best-response, biased": (
        "collusion",
        KNOWING | {"learner.bias": {"calm": "0.1 * q2", "war": "-0.2"}},
    ),
    "actor-critic-q": ("collusion", {}),
    "actor-critic-q, against best-response": ("fishery", {}),
    "actor-critic-q, three states": (
        "bertrand",
        {"learner.kind": "actor-critic-q", "game.noise": 0.4},
    ),
}


def test_every_learner_is_in_the_conformance_test():
    cases = [
        CONFORMANCE,
        *(
            it.CONFORMANCE
            for it in (test_deep, test_finite_learners, test_gradient, test_q_limit, test_bandits)
        ),
    ]
    without_field = {"ucb", "repricer"}  # one has no limit, and the other does not move
    assert set(BUILT_IN) - without_field == {
        case.partition(",")[0] for some in cases for case in some
    }


@pytest.mark.slow
@pytest.mark.parametrize("case", CONFORMANCE)
def test_mean_increment_per_unit_step_is_the_field(case):
    # So small a step freezes the policy, and the first half of the run settles the critic.
    step, half, count = 1e-10, 200_000, 16
    name, changes = CONFORMANCE[case]
    study = restpoint.load_study(name, changes | {"learner.step": step})
    model = study.game.model
    table, kernel, runs, histories = started(study, 2 * half, count)
    start = model.lower[:, None] + model.width[:, None] * np.random.default_rng(1).uniform(
        0.3, 0.6, model.shape
    )
    for seat, learner, policy in zip(table.player_keys, study.player_learners, start, strict=True):
        runs[seat]["draws_start"], runs[seat]["policy"] = False, policy
        assert learner.noise > 0

    def policies(period):
        kernel(runs, histories, period)
        return np.hstack([runs[seat]["policy"] for seat in table.player_keys])

    increments = -(policies(half) - policies(2 * half)) / (step * half)
    drift = limiting_field(model, study.player_learners).drift(start.reshape(1, -1))[0]
    error = increments.std(axis=0, ddof=1) / np.sqrt(count)
    assert (error < 0.01).all() and np.abs(drift).max() > 0.1
    assert (np.abs(increments.mean(axis=0) - drift) < 4.5 * error).all()


@pytest.mark.parametrize("case", CONFORMANCE)
def test_jacobian_is_the_derivative_of_the_field(case):
    study = restpoint.load_study(*CONFORMANCE[case])
    field = limiting_field(study.game.model, study.player_learners).versions()[0]
    for point in scatter(field, np.random.default_rng(2), 4):
        differenced = oracle.jacobian(lambda x: field.equations(x[None]).residual, point, 1e-5)
        np.testing.assert_allclose(field.equations(point[None]).jacobian[0], differenced, atol=1e-6)


def test_critic_fits_are_those_of_its_exact_window():
    periods = 3000
    changes = {"learner.kind": "actor-critic-q", "game.noise": 0.4, "game.demand_noise": 0.3}
    study = restpoint.load_study(
        "bertrand", changes | {"learner.refit_power": 0, "learner.window_scale": 3}
    )
    _, kernel, runs, histories = started(study, periods)
    world, samples = runs["world"], []
    kernel(runs, histories, 0)
    for period in range(1, periods + 1):
        state = world["observed"][0, 0]
        kernel(runs, histories, period)
        samples.append(
            (state, world["actions"][0, 0], world["payoffs"][0, 0], world["observed"][0, 0])
        )
    samples, critic = np.array(samples), runs["player0"][0]
    for state in range(3):
        seen = samples[samples[:, 0] == state]
        window = seen[-int(np.ceil(3 * len(seen) ** 0.75)) :]
        assert critic["held"][state] == len(window) < len(seen)
        reached = np.unique(window[:, 3]).astype(int)
        z, moves = (window[:, 1] - 4.5) / 1.5, 1.0 * (window[:, 3] == reached[:, None])
        payoff_fit, move_fit = oracle.fit_critic(z, np.ones(len(z)), window[:, 2], moves, (2, 1))
        ours = critic["payoff_fit"][state] + [critic["first_payoff"], 0, 0]
        np.testing.assert_allclose(ours, payoff_fit, atol=1e-5)
        ours = critic["move_fit"][state, reached]
        np.testing.assert_allclose(ours - ours[0], move_fit, rtol=1e-3, atol=1e-3)


def test_actor_critic_sees_only_its_own_experience():
    study = restpoint.load_study("collusion")
    program = study.learner.program(study.game.model, 0, 10)
    assert program.needs == ("past",) and not program.informed
    assert "parameters" not in {field[0] for field in program.layout}


def test_exploration_is_uniform_at_the_stated_rate():
    study = restpoint.load_study("collusion", {"learner.step": 0, "learner.start": 3})
    _, kernel, runs, histories = started(study, 1, runs=20_000)
    kernel(runs, histories, 1)
    actions = runs["world"]["actions"]
    explored = actions != 3
    np.testing.assert_allclose(explored.mean(axis=0), 0.2, atol=0.01)
    assert explored.all(axis=1).mean() == pytest.approx(0.04, abs=0.005)
    quartiles = np.quantile(actions[explored], [0, 0.25, 0.5, 0.75, 1])
    np.testing.assert_allclose(quartiles, np.linspace(1.5, 4.5, 5), atol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("start", [0.5, 0.999])
def test_noise_has_mean_zero_and_keeps_the_policy_in_bounds(start):
    learner = restpoint.BestResponse(start=start, noise=5, step=0.01)
    game = linear_game(0, 0, x_base=start, y_base=start)
    study = restpoint.Study(game=game, learner=learner, simulation={"runs": 4000, "periods": 1})
    moves = restpoint.simulate(study).runs.policy.values.squeeze() - start
    reach = min(0.05, 1 - start)
    assert np.abs(moves).max() == pytest.approx(reach, rel=0.01) and np.abs(moves).max() <= reach
    assert np.abs(moves.mean(axis=0)).max() < 0.04 * reach
    np.testing.assert_allclose(np.cov(moves.T) / reach**2, np.eye(2) / 3, atol=0.025)


@pytest.mark.parametrize(
    ("settings", "exact"),
    [
        ({"scale": 0.3}, lambda n: 0.3 + 0 * n),
        ({"power": 0.8, "offset": 100, "scale": 2}, lambda n: 2 * (n + 100) ** -0.8),
        ({"decay": 1e-4, "floor": 0.01}, lambda n: np.maximum(0.01, np.exp(-1e-4 * n))),
    ],
)
def test_schedules(settings, exact):
    schedule = Schedule(**settings)
    record = np.zeros(1, SCHEDULE).view(np.recarray)[0]
    for name, value in schedule.model_dump().items():
        record[name] = value
    periods = np.arange(1, 100_000, 7)
    np.testing.assert_allclose([rate(record, n) for n in periods], exact(periods), rtol=1e-7)
    assert schedule.at(500) == pytest.approx(exact(500))


@pytest.mark.parametrize(("players", "budget", "error"), [(3, 10_000, 1e-12), (10, 100_000, 2e-3)])
def test_expectations_over_exploration(players, budget, error):
    chances = np.linspace(0.1, 0.3, players)
    rule = exploration_rule(tuple(chances), 12, 3, budget)
    found = rule.weights @ np.exp(0.5 * np.where(rule.explores, rule.positions, 0.4).sum(axis=1))
    exact = np.prod((1 - chances) * np.exp(0.2) + chances * np.sinh(0.5) / 0.5)
    assert found == pytest.approx(exact, rel=error)
