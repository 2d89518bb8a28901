"""In markets, default answers do not depend on units, levels or the order of the players."""

from typing import NamedTuple

import numpy as np
import pytest

import restpoint as rp

CONTINUOUS = [
    {"kind": "best-response"},
    {"kind": "actor-critic-q"},
    {"kind": "deep-actor-critic"},
    {"kind": "gradient"},
    {"kind": "gradient", "estimate": "payoff"},
    {"kind": "smoothed-gradient"},
]
TABULAR = [
    {"kind": "q-learning"},
    {"kind": "q-learning", "choice": "boltzmann"},
    {"kind": "fictitious-play"},
    {"kind": "stochastic-fictitious-play"},
    {"kind": "markov-fictitious-play"},
    {"kind": "individual-q"},
    {"kind": "decentralised-q"},
    {"kind": "actor-critic"},
]
BANDITS = [{"kind": "ucb"}, {"kind": "exp3"}]


def named(learner):
    return " ".join(learner.values())


class Units(NamedTuple):
    """A payoff u is written as scale * u + shift, and an action a as unit * a + origin."""

    scale: float = 1.0
    shift: float = 0.0
    unit: float = 1.0
    origin: float = 0.0
    swapped: bool = False

    def parameters(self, costs):
        first, second = costs[::-1] if self.swapped else costs
        written = {name: getattr(self, name) for name in ("scale", "shift", "unit", "origin")}
        return written | {"c1": first, "c2": second}

    def actions(self, low, high):
        return dict.fromkeys(("a1", "a2"), self.unit * np.array([low, high]) + self.origin)

    def plain(self, actions):
        """[..., player, state], as they would be written in the plain game."""
        return ((actions - self.origin) / self.unit)[..., :: -1 if self.swapped else 1, :]


PLAIN_ACTIONS = {"x": "(a1 - origin) / unit", "y": "(a2 - origin) / unit"}


def changes(random):
    """One change of each kind, and then all together."""
    scale, unit = 10 ** (random.choice([-1, 1], 2) * random.uniform(2, 5, 2))
    shift, origin = random.choice([-1, 1]) * 10 ** random.uniform(3, 6), random.uniform(-9, 9)
    return [
        Units(scale=scale),
        Units(shift=shift),
        Units(unit=unit),
        Units(1 / scale, shift / scale, 1 / unit, origin / unit, swapped=True),
    ]


def cournot(units, costs, noise):
    """Demand is curved, so that a critic's degree matters."""
    return rp.ContinuousGame(
        actions=units.actions(1.5, 4.5),
        parameters=units.parameters(costs) | {"noise": noise},
        define=PLAIN_ACTIONS
        | {"p": "9 - x - y + 0.03 * (x + y - 6)^2", "glut": "logistic((3 - p) / noise)"},
        payoffs=["scale * x * (p - c1) + shift", "scale * y * (p - c2) + shift"],
        payoff_noise="scale",
        signals={"low": "glut", "high": "1 - glut"},
        monitoring="regime-switching",
        discount=0.95,
    )


def bertrand(units, costs, **settings):
    return rp.GridGame(
        actions=units.actions(1.2, 3.1),
        parameters=units.parameters(costs),
        define=PLAIN_ACTIONS,
        payoffs=[
            "scale * (x - c1) * (4 - 2 * x + y) + shift",
            "scale * (y - c2) * (4 - 2 * y + x) + shift",
        ],
        **settings,
    )


def assert_same_points(found, wanted, plain, tolerance):
    assert found.sizes["point"] == wanted.sizes["point"] > 0
    gaps = np.abs(plain(found.policy.values) - wanted.policy.values[:, None])
    gaps = gaps.reshape(*gaps.shape[:2], -1).max(axis=2)
    found = found.isel(point=gaps.argmin(axis=1))
    assert gaps.min(axis=1).max() < tolerance
    assert found.stability.values.tolist() == wanted.stability.values.tolist()
    for name in {"profit_gain", "earned_gain", "unbiased_gain"} & {*found, *wanted}:
        np.testing.assert_allclose(found[name], wanted[name], atol=10 * tolerance, err_msg=name)


def assert_same_runs(found, wanted, tolerance):
    assert found.audit.verdict.values.tolist() == wanted.audit.verdict.values.tolist()
    for name in ("profit_gain", "earned_gain"):
        np.testing.assert_allclose(found.runs[name], wanted.runs[name], atol=tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("learner", CONTINUOUS, ids=named)
def test_predictions_in_a_continuous_market(learner):
    random = np.random.default_rng(CONTINUOUS.index(learner))
    market = random.uniform(0, 0.05, 2), random.uniform(0.2, 0.35)

    def predict(units):
        return rp.predict(rp.Study(game=cournot(units, *market), learner=learner))

    wanted = predict(Units())
    for units in changes(random):
        found = predict(units)
        assert_same_points(found.rest_points, wanted.rest_points, units.plain, 1e-5)
        assert found.assumptions.holds.values.tolist() == wanted.assumptions.holds.values.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("learner", CONTINUOUS, ids=named)
def test_runs_and_verdicts_in_a_continuous_market(learner):
    """Each player has its own random numbers, so runs are alike only in the same order."""
    random = np.random.default_rng(10 + CONTINUOUS.index(learner))
    market, simulation = (random.uniform(0, 0.05, 2), 0.3), {"runs": 3, "periods": 10_000}

    def audit(units):
        game = cournot(units, *market)
        return rp.audit(rp.Study(game=game, learner=learner, simulation=simulation))

    wanted = audit(Units())
    for units in changes(random):
        found = audit(units := units._replace(swapped=False))
        np.testing.assert_allclose(units.plain(found.runs.policy), wanted.runs.policy, atol=0.01)
        assert_same_runs(found, wanted, 0.02)


def test_the_audit_of_one_policy_in_a_continuous_market():
    random = np.random.default_rng(20)
    policies = np.array([[[2.8, 3.2], [2.78, 3.2]], [[2.5, 2.5], [2.6, 2.6]], [[3.1, 3], [3, 3]]])

    def audit(units):
        given = units.unit * policies[:, :: -1 if units.swapped else 1] + units.origin
        study = rp.Study(game=cournot(units, [0, 0.03], 0.3), learner={"kind": "best-response"})
        return rp.audit(study, policy=given).audit

    wanted = audit(Units())
    assert wanted.verdict.values.tolist() == ["collusion", "high-prices-only", "competitive"]
    for units in changes(random):
        found = audit(units).isel(player=[1, 0] if units.swapped else [0, 1])
        assert found.verdict.values.tolist() == wanted.verdict.values.tolist()
        for name in ("punished", "unprofitable", "forgiven", "is_best_response", "tempted_share"):
            np.testing.assert_allclose(found[name], wanted[name], atol=1e-6, err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize("learner", TABULAR[2:], ids=named)
def test_predictions_on_a_grid(learner):
    random = np.random.default_rng(30 + TABULAR.index(learner))
    costs = random.uniform(0.3, 0.6, 2)

    def predict(units):
        game = bertrand(units, costs, memory=0, grid_points=6)
        return rp.predict(rp.Study(game=game, learner=learner)).rest_points

    wanted = predict(Units())
    for units in changes(random):
        order = [1, 0] if units.swapped else [0, 1]
        assert_same_points(predict(units).isel(player=order), wanted, np.asarray, 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("learner", TABULAR + BANDITS, ids=named)
def test_runs_and_verdicts_on_a_grid(learner):
    """Rounding sends some runs down other paths, so the runs are compared in distribution."""
    random = np.random.default_rng(40 + (TABULAR + BANDITS).index(learner))
    costs, is_q = random.uniform(0.3, 0.6, 2), learner["kind"] == "q-learning"
    simulation = {"runs": 16} | ({} if is_q else {"periods": 20_000})

    def audit(units):
        game = bertrand(units, costs, grid_points=3 + is_q, discount=0.8)
        return rp.audit(rp.Study(game=game, learner=learner, simulation=simulation))

    wanted = audit(Units())
    for units in changes(random):
        found = audit(units)
        means, errors = np.array([it.summary.loc["profit_gain"] for it in (found, wanted)]).T
        assert abs(means[0] - means[1]) < 3 * np.hypot(*errors) * units.swapped + 0.03
        if not units.swapped:
            assert (found.audit.verdict == wanted.audit.verdict).mean() > 0.85
