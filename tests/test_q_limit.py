"""Q-learning's rest points, against closed forms and a brute force that shares no code."""

import json

import numpy as np
import pytest
import q_oracle
from helpers import dilemma, small_market
from scipy.optimize import brentq
from scipy.special import softmax

import restpoint as rp
from restpoint.verbs.predict.predictors import predictor_of

CONFORMANCE = {
    "q-learning": ("dilemma-memory", {}),
    "q-learning, unequal": (
        "dilemma-memory",
        {
            "learner": None,
            "learners": [
                {"kind": "q-learning", "update": "synchronous", "step": 0.01},
                {"kind": "q-learning", "exploration": 0.2},
            ],
        },
    ),
    "q-learning, Boltzmann": ("dilemma-memory", {"learner.choice": "boltzmann"}),
    "q-learning, beside an actor-critic": (
        "dilemma-memory",
        {"learner": None, "learners": [{"kind": "q-learning"}, {"kind": "actor-critic"}]},
    ),
    "q-learning, on a grid": ("calvano-2020", {"game.grid_points": 3}),
    "q-learning, in turn": ("klein", {"game.grid_points": 3}),
}
MEMORY = [[1, -0.2], [1.5, 0]]


def points_of(study, kind):
    """The rest points of one kind, found without following any path."""
    predictor = predictor_of(study)
    found = getattr(predictor.limit, kind).points
    return predictor.as_dataset("point", [predictor.columns(predictor.limit, found)])


def coupled(g, exploration):
    """[share cooperating, (1 - discount) Q] of learners who switch together, the lowest first."""
    often, seldom = 1 - exploration / 2, exploration / 2
    payoffs = np.array([[2 * g, g], [2 + g, 2]])
    by_regime = payoffs @ [[often, seldom], [seldom, often]]

    def estimates(share):
        weights = np.array([[often, seldom], [seldom, often]]) * [share, 1 - share]
        return (weights * by_regime).sum(axis=1) / weights.sum(axis=1)

    shares = [
        brentq(lambda own: np.diff(estimates(own))[0], end, 0.5, xtol=1e-14) for end in (0, 1)
    ]
    return [[share, estimates(share)[0]] for share in shares]


@pytest.mark.slow
@pytest.mark.parametrize("case", CONFORMANCE)
def test_mean_increment_per_unit_step_is_the_field(case):
    found = rp.check_conformance(rp.load_study(*CONFORMANCE[case]), periods=30_000)
    assert found.conforms and found.standard_error.max() < 0.02 * abs(found.field).max()


def test_the_compiled_field_is_the_brute_force_one():
    game, random = q_oracle.repeated(MEMORY, 0.8, 1), np.random.default_rng(0)
    system = predictor_of(dilemma(MEMORY, 0.8, 1, exploration=[0.002, 0.3])).limit
    for q in random.uniform(0, 5, (5, 2, 4, 2)):
        play = q_oracle.exploring(q.argmax(axis=-1), [0.002, 0.3], 2)
        expected = q_oracle.field(game, q, play).ravel()
        assert system.drift(dict(enumerate(q))) == pytest.approx(expected, rel=1e-7, abs=1e-13)


@pytest.mark.parametrize(
    ("g", "exploration"), [(1.8, 0.1), (1.8, 0.666), (1.4, 0.25), (1.95, 0.002)]
)
def test_learners_with_no_memory_slide_where_the_closed_form_says(g, exploration):
    study = dilemma([[2 * g, g], [2 + g, 2]], 0.7, exploration=exploration)
    sliding = points_of(study, "sliding").isel(player=0, state=0, action=0)
    found = np.column_stack([sliding.policy, 0.3 * sliding.q])[::-1]
    assert found == pytest.approx(np.array(coupled(g, exploration)), abs=1e-7)
    assert points_of(study, "strict").name.values.tolist() == ["always defect"]


def test_both_sliding_points_are_found_just_before_they_merge():
    payoffs, shares = np.array([[0.8, 0.1], [0.9, 0.5]]), np.linspace(0, 1, 100_001)[:, None]

    def crossings(exploration):
        first, second = (1 - exploration) * np.eye(2) + exploration / 2
        first, second = (
            shares * first * [payoffs @ first],
            (1 - shares) * second * [payoffs @ second],
        )
        plays = shares * (1 - exploration / 2, exploration / 2) + (1 - shares) * (
            exploration / 2,
            1 - exploration / 2,
        )
        leads = np.diff((first + second) / plays)[:, 0]
        return shares[np.flatnonzero(leads[1:] * leads[:-1] < 0), 0]

    fold = brentq(lambda exploration: len(crossings(exploration)) - 1, 0.01, 0.9, xtol=1e-7)
    for exploration in fold * (1 - np.geomspace(1e-4, 0.1, 7)):
        found = points_of(dilemma(payoffs, 0.8, exploration=exploration), "sliding")
        assert found.policy.values[::-1, 0, 0, 0] == pytest.approx(crossings(exploration), abs=2e-5)


def test_no_learners_slide_beyond_the_fold_or_when_they_update_every_action():
    for learner in ({"exploration": 0.667}, {"exploration": 0.3, "update": "synchronous"}):
        assert not points_of(dilemma([[3.6, 1.8], [3.8, 2]], 0.9, **learner), "sliding").sizes[
            "point"
        ]


@pytest.mark.parametrize("seed", range(6))
def test_rest_points_of_random_games_with_memory_and_unequal_players(seed):
    random = np.random.default_rng(seed)
    payoffs, explorations = random.random((2, 2, 2)), random.uniform(0.02, 0.4, 2).tolist()
    both, moves, discount = q_oracle.repeated(payoffs[0], random.uniform(0.3, 0.95), 1)
    both[1] = payoffs[1]
    study = rp.Study(
        game=rp.FiniteGame(payoffs=payoffs, discount=discount, memory=1),
        learners=[rp.QLearning(exploration=own) for own in explorations],
    )
    strict, expected = (
        points_of(study, "strict"),
        q_oracle.strict_points((both, moves, discount), explorations),
    )
    regimes = (
        [tuple(map(tuple, own)) for own in strict.policy.argmax("action").values.tolist()]
        if expected
        else []
    )
    assert sorted(regimes) == sorted(expected) and strict.sizes["point"] == len(expected)
    for regime, q in zip(regimes, strict.q.values, strict=True):
        assert q == pytest.approx(expected[regime], abs=1e-10)
    for q in points_of(study, "sliding").q.values:
        assert q_oracle.least_mixed_drift((both, moves, discount), q, explorations) < 1e-8


def test_a_sliding_policy_is_the_share_of_time_that_makes_the_fields_cancel():
    game = q_oracle.repeated(MEMORY, 0.8, 1)
    sliding = points_of(dilemma(MEMORY, 0.8, 1, exploration=0.1), "sliding")
    checked = 0
    for policy, q, together in zip(
        sliding.policy.values, sliding.q.values, sliding.together, strict=True
    ):
        assert q_oracle.least_mixed_drift(game, q, [0.1, 0.1]) < 1e-8
        (states,) = np.nonzero((policy.max(axis=-1) < 1).any(axis=0))
        if together and len(states) == 1:
            regime, (first, second) = policy.argmax(axis=-1), policy[:, states[0], 1]
            fields = []
            for regime[0, states[0]], regime[1, states[0]] in np.ndindex(2, 2):
                fields.append(q_oracle.field(game, q, q_oracle.exploring(regime, [0.1] * 2, 2)))
            # They are on their second actions at once as often as they can be, or as seldom.
            mixes = [
                np.tensordot(
                    [1 - first - second + both, second - both, first - both, both], fields, 1
                )
                for both in (min(first, second), max(0, first + second - 1))
            ]
            assert min(np.abs(mix).max() for mix in mixes) < 1e-9
            checked += 1
    assert checked >= 4


def test_unequal_learners_are_coupled_too():
    payoffs, explorations = [[3.6, 1.8], [3.8, 2]], [0.2, 0.3]
    sliding = points_of(dilemma(payoffs, 0.9, exploration=explorations), "sliding")
    assert (sliding.policy[0, :, 0, 0] > 0.8).all()
    game = q_oracle.repeated(payoffs, 0.9, 0)
    assert q_oracle.least_mixed_drift(game, sliding.q.values[0], explorations) < 1e-8


def test_a_mixed_equilibrium_is_a_sliding_point_with_independent_switching():
    study = rp.Study(
        game=rp.FiniteGame(payoffs=[[[1, -1], [-1, 2]], [[-1, 1], [1, -2]]]),
        learner=rp.QLearning(exploration=0.1),
    )
    sliding = points_of(study, "sliding")
    (policy,) = sliding.policy.values[~sliding.together.values]
    assert 0.9 * policy[:, 0, 0] + 0.05 == pytest.approx([0.6, 0.6])


@pytest.mark.parametrize(("scale", "level"), [(1e-6, 0), (1e5, -3e9)])
def test_rest_points_do_not_depend_on_units_or_on_the_order_of_actions(scale, level):
    usual = points_of(dilemma(MEMORY, 0.8, 1, exploration=0.1), "strict")
    turned = scale * np.array(MEMORY)[::-1, ::-1] + level
    other = points_of(dilemma(turned, 0.8, 1, exploration=0.1), "strict")
    assert usual.name.values.tolist() == ["win-stay lose-shift", "grim", "always defect"]
    order = [other.name.values.tolist().index(name) for name in usual.name.values]
    q = (other.q.values[order, :, ::-1, ::-1] - level / 0.2) / scale
    assert q == pytest.approx(usual.q.values, abs=1e-8)
    assert other.profit_gain.values[order] == pytest.approx(usual.profit_gain.values, abs=1e-8)


def test_the_reference_counts_and_points(shared):
    reference = json.loads((shared / "reference" / "q_learning.json").read_text())
    counts = reference["calvano-2020, grid_margin 0, 3 prices: strict points by exploration"]
    for exploration, count in counts.items():
        found = predictor_of(small_market(3, exploration=float(exploration))).limit.strict
        assert (len(found.points), found.complete) == (count, True)
    no_memory = reference["no memory, payoffs [[3.6, 1.8], [3.8, 2]]"]
    for exploration, points in no_memory[
        "[share cooperating, (1 - discount) Q] by exploration"
    ].items():
        study = dilemma([[3.6, 1.8], [3.8, 2]], 0.9, exploration=float(exploration))
        sliding = points_of(study, "sliding").isel(player=1, state=0, action=0)
        assert np.column_stack([sliding.policy, 0.1 * sliding.q])[::-1] == pytest.approx(
            np.array(points), abs=1e-6
        )


def test_a_sample_finds_trigger_policies_and_says_that_it_is_a_sample():
    found = rp.predict(small_market(4, exploration=0.05), {"simulation.ladder": False})
    assert not found.search.complete and "too many to enumerate" in found.search.description
    assert "at least" in found.answer and "grim between" in found.answer
    stage = small_market(4).model.stage_games[0]
    game = q_oracle.repeated(stage[0], 0.95, 1)
    for point in found.facts.points()[:5]:
        play = 0.95 * point.policy.values + 0.05 / 4
        assert q_oracle.targets(game, point.q.values, play) == pytest.approx(point.q.values)


def test_a_learner_that_meets_a_fixed_rival_has_its_best_reply():
    grim = ["cooperate", "defect", "defect", "defect"]
    learners = [
        rp.QLearning(exploration=0.1),
        rp.Fixed(policy=dict(zip(rp.load_study("dilemma-memory").model.states, grim, strict=True))),
    ]
    for discount, first_move in ((0.3, 1), (0.4, 0)):  # against grim, cooperating pays from 1/3
        study = rp.load_study(
            "dilemma-memory", {"learner": None, "learners": learners, "game.discount": discount}
        )
        (policy,) = points_of(study, "strict").policy.values
        assert policy[0].argmax(axis=-1).tolist() == [first_move, 1, 1, 1]


def test_firms_that_take_turns_have_a_row_for_each_price_of_the_rival():
    strict = points_of(
        rp.load_study("klein", {"game.grid_points": 4, "learner.exploration": 0.1}), "strict"
    )
    q, play = strict.q.values[0], 0.9 * strict.policy.values[0] + 0.1 / 4
    prices = np.linspace(0, 1, 4)
    profit = (prices * (1 - prices))[:, None] * (1 - np.sign(prices[:, None] - prices)) / 2
    later = (play[1] * (0.95 * profit + 0.95**2 * q[0].max(axis=1))).sum(axis=1)
    assert q[0] == pytest.approx(profit.T + later)


def test_boltzmann_learners_rest_where_the_brute_force_field_vanishes():
    game = q_oracle.repeated(MEMORY, 0.8, 1)
    found = rp.predict(dilemma(MEMORY, 0.8, 1, choice="boltzmann", temperature=0.6))
    (point,) = found.facts.points()

    def field(q):
        return q_oracle.field(game, q, softmax(q / 0.6, axis=-1)).ravel()

    q = point.q.values
    assert point.kind == "smooth" and point.policy.values == pytest.approx(
        softmax(q / 0.6, axis=-1)
    )
    assert field(q) == pytest.approx(0, abs=1e-9)
    jacobian = [
        (field(q + nudge) - field(q - nudge)) / 2e-6
        for nudge in 1e-6 * np.eye(16).reshape(16, *q.shape)
    ]
    leading = 4 * np.linalg.eigvals(jacobian).real.max()  # the ODE's time is a visit to each state
    assert point.eigenvalue_real[0] == pytest.approx(leading, rel=1e-4)
    assert (point.stability == "stable") == (leading < 0)


def test_a_strict_point_beside_another_rule_is_judged_by_its_eigenvalues():
    learners = [rp.QLearning(exploration=0.1), rp.ActorCritic(temperature=0.5)]
    study = rp.load_study(dilemma(MEMORY, 0.5), {"learner": None, "learners": learners})
    (point,) = rp.predict(study).facts.points()
    assert (point.kind, point.stability) == ("strict", "stable")
    rivals = np.array(MEMORY) @ [0.05, 0.95]
    assert point.policy[:, 0].values == pytest.approx(np.array([[0, 1], softmax(rivals / 0.5)]))


def test_grim_and_win_stay_lose_shift_appear_as_exploration_dies_out():
    found = rp.predict(small_market(2, exploration={"decay": 1e-5}))
    since = dict(zip(found.decay.name.values, found.decay.from_period.values, strict=True))
    stage = small_market(2).model.stage_games[0][0]

    def rests(name, period):
        regime = {"grim": (0, 0, 0, 1), "win-stay lose-shift": (1, 0, 0, 1)}[name]
        return (regime, regime) in q_oracle.strict_points(
            q_oracle.repeated(stage, 0.95, 1), [np.exp(-1e-5 * period)] * 2
        )

    assert since["always defect"] == 1
    for name in ("grim", "win-stay lose-shift"):
        assert rests(name, since[name] + 1) and not rests(name, since[name] - 1)
    assert "win-stay lose-shift exists from period 123,000 on" in found.answer


@pytest.mark.slow
def test_cooling_learners_get_smooth_points_by_period():
    found = rp.predict(dilemma(MEMORY, 0.5, choice="boltzmann"), {"simulation.ladder": False})
    schedule = (
        rp.load_study(dilemma(MEMORY, 0.5, choice="boltzmann")).player_learners[0].temperature
    )
    for row in (found.cooling.isel(row=k) for k in range(found.cooling.sizes["row"])):
        assert row.temperature == pytest.approx(schedule.at(row.period.item()))
        mix = row.policy.values[0, 0]
        assert mix == pytest.approx(
            softmax(np.array(MEMORY) @ mix / row.temperature.item()), abs=1e-7
        )
    assert found.cooling.sizes["row"] == 6
