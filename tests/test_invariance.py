"""Shifting payoffs, and relabelling players or states, change only what they should."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import restpoint as rp

SEEDED = settings(derandomize=True, deadline=None, max_examples=4, database=None)
KINDS = st.sampled_from(["stochastic-fictitious-play", "decentralised-q", "actor-critic"])
SHIFTS = st.floats(-1000, 1000)


def stochastic_game(seed):
    """Payoffs [state, player, a1, a2] and transitions [state, a1, a2, next state]."""
    random = np.random.default_rng(seed)
    return random.uniform(-1, 1, (3, 2, 2, 2)), random.dirichlet([1] * 3, (3, 2, 2))


def rest_points(payoffs, transitions, kind, discount=(0.5, 0.7)):
    game = rp.FiniteGame(payoffs=payoffs, transitions=transitions, discount=list(discount))
    return rp.predict(rp.Study(game=game, learner={"kind": kind, "temperature": 0.2})).rest_points


def assert_alike(found, wanted, tolerance=1e-6):
    """The same rest points in any order, with the same values, spectra and verdicts."""
    assert found.sizes["point"] == wanted.sizes["point"] > 0
    for k in range(wanted.sizes["point"]):
        gaps = abs(found["policy"].values - wanted["policy"].values[k])
        nearest = gaps.reshape(len(gaps), -1).max(axis=1).argmin()
        assert found["stability"].values[nearest] == wanted["stability"].values[k]
        for name in ("policy", "value", "eigenvalue_real", "exploitability"):
            both = found[name].values[nearest], wanted[name].values[k]
            np.testing.assert_allclose(*both, atol=tolerance, rtol=tolerance, err_msg=name)


@pytest.mark.slow
@SEEDED
@given(st.integers(0, 999), KINDS, SHIFTS, SHIFTS)
def test_shifting_payoffs_moves_only_the_values(seed, kind, first, second):
    (payoffs, transitions), shifts = stochastic_game(seed), np.array([first, second])
    shifted = rest_points(payoffs + shifts[:, None, None], transitions, kind)
    shifted["value"].values -= (shifts / [0.5, 0.3])[:, None]
    assert_alike(shifted, rest_points(payoffs, transitions, kind))


@pytest.mark.slow
@SEEDED
@given(st.integers(0, 999), KINDS, st.permutations(range(3)))
def test_relabelling_players_and_states(seed, kind, order):
    payoffs, transitions = stochastic_game(seed)
    changed = rest_points(
        payoffs[order][:, ::-1].swapaxes(2, 3),
        transitions[order][..., order].swapaxes(1, 2),
        kind,
        (0.7, 0.5),
    )
    assert_alike(changed, rest_points(payoffs, transitions, kind).isel(player=[1, 0], state=order))


@pytest.mark.slow
@SEEDED
@given(
    st.floats(0, 0.1), st.floats(0.15, 0.6), SHIFTS, st.sampled_from(["best-response", "gradient"])
)
def test_all_three_in_a_continuous_market(cost, noise, shift, kind):
    def market(costs, states, shift):
        game = rp.ContinuousGame(
            actions={"x": [1.5, 4.5], "y": [1.5, 4.5]},
            parameters={"a": costs[0], "b": costs[1], "shift": shift, "noise": noise},
            payoffs=["x * (9 - a - x - y) + shift", "y * (9 - b - x - y) + shift"],
            define={"glut": "logistic((x + y - 6) / noise)"},
            signals={"low": "glut", "high": "1 - glut"},
            monitoring={
                it: {"low": "war" if it == "calm" else "calm", "high": it} for it in states
            },
            discount=0.95,
        )
        return rp.predict(rp.Study(game=game, learner={"kind": kind})).rest_points

    plain, changed = (
        market([0, cost], ["calm", "war"], 0),
        market([cost, 0], ["war", "calm"], shift),
    )
    changed["value"].values -= shift / 0.05
    assert_alike(changed, plain.isel(player=[1, 0], state=[1, 0]), 1e-4)
    gains = [np.sort(it["profit_gain"].values) for it in (plain, changed)]
    assert gains[0] == pytest.approx(gains[1], abs=1e-6)
