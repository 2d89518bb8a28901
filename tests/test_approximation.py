"""The general tool: blocks of variables, with no game."""

import re

import numpy as np
import pytest

import restpoint as rp

SLOW, FAST = {"power": 0.9, "offset": 10}, {"power": 0.6, "offset": 10}


def system(slow, fast, **settings):
    blocks = [
        rp.Block(drift={"x": slow}, bounds=[-2, 2], noise=0.1, step=SLOW),
        rp.Block(drift={"y": fast}, bounds=[-5, 5], noise="0.1 * (1 + x^2)", step=FAST),
    ]
    return rp.Approximation(blocks=blocks, **settings)


def test_fast_and_slow_odes_and_their_rest_points():
    it = system("y - x^3", "k * x - y", parameters={"k": 2.25})
    assert it.fast_rest_points({"x": 2}).value.values.tolist() == [[2, pytest.approx(4.5)]]
    assert it.drift({"x": 1}) == {"x": pytest.approx(1.25)}
    assert it.drift({"x": 1, "y": 0}) == {"x": -1, "y": 2.25}
    points = it.rest_points()
    np.testing.assert_allclose(points.value.sel(variable="x"), [-1.5, 0, 1.5], atol=1e-12)
    np.testing.assert_allclose(points.eigenvalue_real[:, 0], [-4.5, 2.25, -4.5])
    assert points.attrs["one_fast_rest_point"] and np.isnan(points.decay_rate.sel(point=2))
    ends = it.simulate(runs=40, periods=50_000).value.sel(variable="x")
    assert set(ends.round(1).values.tolist()) == {-1.5, 1.5}


def test_separate_timescales_can_settle_what_one_cannot():
    it = system("2 * x - 3 * y", "x - y")
    assert it.rest_points().stability == "stable"
    assert abs(it.simulate(runs=4, periods=200_000).value).max() < 0.05
    together = rp.Block(drift={"x": "2 * x - 3 * y", "y": "x - y"}, bounds=[-2, 2])
    assert rp.Approximation(blocks=[together]).rest_points().stability == "unstable"


def test_a_fast_part_with_several_rest_points_has_no_slow_ode():
    it = system("-x", "y - y^3 + x / 10")
    assert not it.rest_points().attrs["one_fast_rest_point"]
    with pytest.raises(rp.InputError, match="rest points are: stable, unstable, stable"):
        it.drift({"x": 0})


def test_a_run_that_diverges_gets_a_status_and_spoils_no_other():
    def runs(drift, **options):
        block = rp.Block(drift={"x": drift}, bounds=[-2, 2], noise=0.001, step=0.05)
        return rp.Approximation(blocks=[block]).simulate(runs=40, periods=2000, **options)

    wild, tamed = runs("x^3 - x"), runs("x * min(x^2, 9) - x", workers=1)
    escaped = abs(wild.path[:, 0, 0]).values > 1
    assert 5 < escaped.sum() < 35
    assert wild.status.values.tolist() == np.where(escaped, "diverged", "completed").tolist()
    assert wild.periods[escaped].max() < 500 and (wild.periods[~escaped] == 2000).all()
    np.testing.assert_allclose(wild.path[~escaped], tamed.path[~escaped], atol=1e-12)
    assert (runs("x^3 - x", start={"x": 0.5}).status == "completed").all()


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: system("z", "x"), 'blocks.1.drift.x = "z": unknown name'),
        (lambda: system("y", "x", parameters={"x": 1}), "parameters.x: is already in use"),
        (lambda: system("y", "x").drift({"w": 1}), "held.w: unknown variable"),
        (lambda: system("y", "x").simulate(start={"x": 1}), "start.y: missing"),
        (lambda: system("y", "x").simulate(runs=0), "runs = 0"),
    ],
)
def test_bad_input(act, message):
    with pytest.raises(rp.InputError, match=re.escape(message)):
        act()
