"""Rules that a user writes, without touching the package."""

import math
import re

import numpy as np
import pytest
from helpers import leading, ragged_game, static_game, study
from test_rates import relative_error

import restpoint as rp
from restpoint import normal, uniform

STAG_HUNT = rp.FiniteGame(payoffs=rp.ClassicGame(name="stag-hunt").as_arrays().payoffs / 4)
COURNOT = static_game("x * (9 - x - y)", "y * (9 - x - y)", bounds=(0, 6))


class Cross(rp.FiniteRule):
    """Cross's rule, for payoffs in [0, 1]. Its field is the replicator dynamics."""

    @staticmethod
    def learn(me, step, state, action, payoff, next_state):
        for a in range(me.counts[state]):
            me.policy[state, a] += step * payoff * ((a == action) - me.policy[state, a])

    def field(self, policy, payoffs):
        return policy * (payoffs - (policy * payoffs).sum(axis=-1, keepdims=True))


class Mutating(rp.FiniteRule):
    mutation: float = 0.2

    @staticmethod
    def learn(me, step, state, action, payoff, next_state):
        for a in range(me.counts[state]):
            pull = payoff * ((a == action) - me.policy[state, a])
            me.policy[state, a] += step * (
                pull + me.mutation * (1 / me.counts[state] - me.policy[state, a])
            )

    def field(self, policy, payoffs):
        return Cross.field(self, policy, payoffs) + self.mutation * (1 / policy.shape[-1] - policy)


class Climber(rp.ContinuousRule):
    """Tries an action nearby, and moves toward it by how much better than 9 it paid."""

    spread: float = 0.3

    @staticmethod
    def act(me, state):
        return me.policy[state] + me.spread * normal(me)

    @staticmethod
    def learn(me, step, state, action, payoff, next_state):
        me.policy[state] += step * (payoff - 9) * (action - me.policy[state]) / me.spread**2

    def field(self, policy, payoffs):
        return (payoffs(policy + 0.01) - payoffs(policy - 0.01)) / 0.02


def test_the_replicator_dynamics_rest_at_every_corner_and_the_mixed_equilibrium():
    results = rp.run(study(STAG_HUNT, Cross(), runs=20, periods=200_000))
    points = results.rest_points
    np.testing.assert_allclose(
        points.policy[:, :, 0, 0], [[0, 0], [0, 1], [0.75, 0.75], [1, 0], [1, 1]], atol=1e-7
    )
    np.testing.assert_allclose(leading(points), [-0.75, 0.75, 3 / 16, 0.75, -0.25], atol=1e-5)
    assert results.match["count"].values[[1, 5]].sum() >= 19


@pytest.mark.slow
def test_a_rule_meets_built_in_learners_and_its_covariance_is_predicted():
    game = rp.FiniteGame(
        payoffs=(rp.ClassicGame(name="rock-paper-scissors").as_arrays().payoffs + 1) / 2
    )
    learners = [
        Mutating(step={"power": 0.7, "offset": 100}),
        rp.IndividualQ(temperature=0.3, step={"power": 0.7, "offset": 100}),
    ]
    made = study(game, learners, runs=2000, periods=20_000)
    results = rp.run(made)
    assert (
        rp.check_conformance(made).attrs["conforms"] and results.rest_points.stability == "stable"
    )
    assert relative_error(results.rates.covariance.values[0], results.runs.policy.values) < 0.15


def test_a_continuous_rule():
    made = study(COURNOT, [Climber(start=3.5), rp.Gradient(start=2.5)], runs=2000, periods=10_000)
    results = rp.run(made)
    np.testing.assert_allclose(results.rest_points.eigenvalue_real, [[-1, -3]], atol=1e-4)
    assert rp.check_conformance(made).attrs["conforms"]
    assert relative_error(results.rates.covariance.values[0], results.runs.policy.values) < 0.15


def test_the_conformance_check_catches_a_wrong_field():
    class Hasty(Cross):
        def field(self, policy, payoffs):
            return 1.1 * Cross.field(self, policy, payoffs)

    assert rp.check_conformance(study(STAG_HUNT, Cross())).attrs["conforms"]
    assert not rp.check_conformance(study(STAG_HUNT, Hasty())).attrs["conforms"]
    assert Hasty().code != Cross().code


def test_a_learner_never_runs_with_a_later_definition_of_its_class():
    def define(speed):
        class Edited(Cross):
            def field(self, policy, payoffs):
                return speed * Cross.field(self, policy, payoffs)

        return Edited()

    old, new = define(1), define(2)
    assert rp.load_study(study(STAG_HUNT, new)).learner == new
    with pytest.raises(rp.InputError, match="another definition of Edited"):
        rp.load_study(study(STAG_HUNT, old))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["decentralised-q", "actor-critic", "stochastic-fictitious-play"])
def test_the_public_check_passes_built_in_learners(kind):
    assert rp.check_conformance(study(ragged_game(), {"kind": kind, "temperature": 0.5})).attrs[
        "conforms"
    ]


def test_a_rule_without_a_field_runs_and_a_run_that_diverges_spoils_no_other(tmp_path):
    class Fragile(rp.FiniteRule):
        risk: float = 0.0

        @staticmethod
        def learn(me, step, state, action, payoff, next_state):
            me.policy[state, 0] += step * ((action == 0) - me.policy[state, 0])
            me.policy[state, 1] = math.inf if uniform(me) < me.risk else 1 - me.policy[state, 0]

    safe, risky = (
        rp.run(
            study(STAG_HUNT, [Fragile(risk=risk), rp.FictitiousPlay()], runs=30, periods=1000),
            out=tmp_path / str(risk),
        )
        for risk in (0, 0.001)
    )
    spared = risky.runs.status.values == "completed"
    assert (
        set(risky.runs.status.values) == {"completed", "diverged"}
        and (risky.runs.periods[~spared] < 1000).all()
    )
    assert risky.runs.path[spared].equals(safe.runs.path[spared])
    assert (
        "has no method `field`" in risky.answer and 'stopped early, as "diverged"' in risky.answer
    )


class Allocating(rp.FiniteRule):
    @staticmethod
    def learn(me, step, state, action, payoff, next_state):
        me.policy[state, 0] = np.ones(2)[0]


class Misspelling(rp.FiniteRule):
    @staticmethod
    def learn(me, step, state, action, payoff, next_state):
        me.polcy[state, 0] = 1


class Overreaching(rp.FiniteRule):
    @staticmethod
    def learn(me, step, state, action, payoff, next_state):
        me.policy[state, action + 10**9] = 1


class Cheating(Cross):
    @staticmethod
    def act(me, state):
        return 7


class Leaking(Cross):
    def field(self, policy, payoffs):
        return policy * payoffs


class Clashing(Cross):
    arrays = ("visits",)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (Allocating, "Allocating: does not compile"),
        (Misspelling, "polcy"),
        (Overreaching, "Overreaching: used an index out of range"),
        (Cheating, "an action that the state does not have"),
        (Leaking, "Leaking.field: should have the policy's shape, and sum to 0"),
        (Clashing, "Clashing.visits: is in use"),
        (rp.FiniteRule, "has no `learn`"),
    ],
)
def test_a_faulty_rule_is_explained(rule, message):
    with pytest.raises(rp.InputError, match=re.escape(message)):
        rp.run(study(STAG_HUNT, rule(), runs=1, periods=10))
