"""Default predictions in finite games do not depend on units, levels or the order of listing."""

from typing import NamedTuple

import numpy as np
import pytest

import restpoint as rp

LEARNERS = [
    {"kind": "fictitious-play"},
    {"kind": "stochastic-fictitious-play"},
    {"kind": "markov-fictitious-play"},
    {"kind": "individual-q"},
    {"kind": "decentralised-q"},
    {"kind": "decentralised-q", "value": "max"},
    {"kind": "actor-critic"},
]
SHIFT = 1e7
ROUNDED = 1e-5  # that shift rounds payoffs by 1e-9, and a cold response magnifies their errors


class Game(NamedTuple):
    """Lists by state, of payoffs [player, a1, ..., aN] and of chances [a1, ..., aN, next state]."""

    payoffs: list
    transitions: list | None = None
    discount: float = 0.0

    def finite(self):
        if not self.transitions:
            return rp.FiniteGame(payoffs=self.payoffs[0])
        return rp.FiniteGame(**self._asdict())

    def rescaled(self, factors, shift=0.0):
        return self._replace(payoffs=[(table.T * factors + shift).T for table in self.payoffs])

    def reordered(self, random):
        """The game listed anew, and a function that puts its policies back in the first order."""
        players = np.roll(np.arange(len(self.payoffs[0])), 1)
        actions = [[*map(random.permutation, table.shape[1:])] for table in self.payoffs]
        payoffs = [
            table[np.ix_(players, *own)].transpose(0, *(1 + players))
            for table, own in zip(self.payoffs, actions, strict=True)
        ]
        transitions = self.transitions and [
            table[np.ix_(*own)].transpose(*players, -1)
            for table, own in zip(self.transitions, actions, strict=True)
        ]

        def restore(policy):
            restored = np.zeros_like(policy)
            for new, old in enumerate(players):
                for state, own in enumerate(actions):
                    restored[..., old, state, own[old]] = policy[..., new, state, : len(own[old])]
            return restored

        return Game(payoffs, transitions, self.discount), restore


def random_game(family, random):
    match family:
        case "two players":
            return Game([random.random((2, *random.integers(2, 5, 2)))])
        case "three players":
            return Game([random.random((3, 2, 2, random.integers(2, 4)))])
        case "ties":
            return Game([random.integers(4, size=(2, 3, 3)) / 10])
        case "cycling":
            wins = np.roll(np.eye(3), 1, axis=0)
            return Game([np.array([wins, wins.T]) + random.random((2, 3, 3)) / 10])
    sizes = random.integers(2, 4, (2, 2))
    return Game(
        [random.random((2, *size)) for size in sizes],
        [random.dirichlet([0.5, 0.5], size) for size in sizes],
        float(random.choice([0.3, 0.6, 0.9])),
    )


def predict(game, learner):
    return rp.predict(rp.Study(game=game.finite(), learner=learner))


def assert_alike(found, wanted, restore=np.asarray, has_same_gains=True):
    ours, theirs = found.rest_points, wanted.rest_points
    assert ours.sizes["point"] == theirs.sizes["point"] > 0
    gaps = np.abs(restore(ours.policy.values) - theirs.policy.values[:, None]).max(axis=(2, 3, 4))
    ours, isolated = ours.isel(point=gaps.argmin(axis=1)), ~theirs.continuum.values
    assert gaps.min(axis=1)[isolated].max(initial=0) < ROUNDED
    for name in ("stability", "continuum"):
        assert ours[name].values.tolist() == theirs[name].values.tolist()
    np.testing.assert_allclose(
        ours.eigenvalue_real[:, 0], theirs.eigenvalue_real[:, 0], rtol=1e-3, atol=1e-4
    )
    if has_same_gains:
        assert ("profit_gain" in ours) == ("profit_gain" in theirs)
        if "profit_gain" in ours:
            np.testing.assert_allclose(ours.profit_gain, theirs.profit_gain, atol=10 * ROUNDED)
    assert found.search.complete == wanted.search.complete
    assert found.assumptions.holds.values.tolist() == wanted.assumptions.holds.values.tolist()
    assert sorted(found.cycles.stability.values) == sorted(wanted.cycles.stability.values)
    np.testing.assert_allclose(
        np.sort(found.cycles.period), np.sort(wanted.cycles.period), rtol=0.01
    )


def assert_invariant(game, learner, random):
    wanted, players = predict(game, learner), len(game.payoffs[0])
    apart = random.permutation([1e-6, 1e6, 37.0][:players])
    reordered, restore = game.reordered(random)
    assert_alike(predict(game.rescaled(random.choice([1e-6, 1e6])), learner), wanted)
    assert_alike(predict(game.rescaled(apart), learner), wanted, has_same_gains=False)
    assert_alike(predict(reordered.rescaled(1.0, SHIFT), learner), wanted, restore)
    return wanted


@pytest.mark.slow
@pytest.mark.parametrize("family", ["two players", "three players", "stochastic"])
@pytest.mark.parametrize("number", range(len(LEARNERS)))
def test_every_learner_in_random_games(family, number):
    random = np.random.default_rng([number, len(family)])
    assert_invariant(random_game(family, random), LEARNERS[number], random)


@pytest.mark.parametrize(
    ("cooperates", "verdict"),
    [([1, 0], "collusive-equilibrium"), ([1, 1], "high-prices-only"), ([0, 0], "competitive")],
)
def test_the_verdict_on_fixed_policies(cooperates, verdict):
    """A dilemma whose second state follows any defection, and lasts until both defect in it."""
    random = np.random.default_rng(cooperates)
    payoffs = np.array([[[3, 0], [4, 1]], [[3, 4], [0, 1]]]) + random.random((2, 2, 2)) / 10
    game = Game([payoffs] * 2, list(np.eye(2)[[[[0, 1], [1, 1]], [[1, 1], [1, 0]]]]), 0.9)
    policy = np.array([np.eye(2)[1 - np.array(cooperates)]] * 2)

    def audit(game, policy):
        learners = [rp.Fixed(policy=own) for own in policy]
        simulation = {"runs": 1, "periods": 10}
        return rp.audit(
            rp.Study(game=game.finite(), learners=learners, simulation=simulation)
        ).audit

    wanted = audit(game, policy)
    assert wanted.verdict.item() == verdict
    for factor, shift in ((1e-6, 0), (1e6, 0), (1, SHIFT)):
        reordered, restore = game.reordered(random)
        positions = restore(np.arange(policy.size).reshape(policy.shape)).ravel()
        relisted = policy.ravel()[positions.argsort()].reshape(policy.shape)
        found = audit(reordered.rescaled(factor, shift), relisted)
        assert found.verdict.item() == verdict
        assert found.profit_gain.item() == pytest.approx(wanted.profit_gain.item(), abs=ROUNDED)
