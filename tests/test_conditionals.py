"""Comparisons and conditionals in formulas."""

import numpy as np
import pytest
from helpers import static_game, study

import restpoint as rp
from restpoint.formulas.codegen import entry, evaluate, on_scalars
from restpoint.formulas.parsing import Scope

POINTS = np.array([[1.0, 2.0], [2.0, 1.0], [0.1 + 0.2, 0.3], [-1.0, -1.0]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x < y", [1, 0, 0, 0]),
        ("x >= y", [0, 1, 1, 1]),
        ("x == y", [0, 0, 1, 1]),
        ("2 * (x \N{NOT EQUAL TO} y) + 1", [3, 3, 1, 1]),
        ("0 < x <= 1", [1, 0, 1, 0]),
        ("x > 0 and not y > 1 or x < 0", [0, 1, 1, 1]),
        ("if(x > y, x, 10 * y)", [20, 2, 3, -10]),
        ("1 + if(x > 0, sqrt(y * y), 5) if (y < 2) else 7", [7, 2, 1.3, 6]),
    ],
)
def test_values_on_arrays_and_on_scalars(text, expected):
    formula = Scope({"x": entry("a", 0), "y": entry("a", 1)}, {}).parse("", text)
    np.testing.assert_allclose(evaluate((formula,), POINTS, np.zeros(1))[:, 0], expected)
    np.testing.assert_allclose(
        [on_scalars(((formula,),))(0, it, it, it)[0] for it in POINTS], expected
    )


def test_a_parameter_may_still_be_called_or():
    game = static_game("-(x - or)^2", "-(y - if)^2", parameters={"or": 0.25, "if": 0.5})
    np.testing.assert_allclose(rp.predict(study(game)).rest_points.policy[0, :, 0], [0.25, 0.5])


def test_bertrand_written_with_conditionals_is_the_ready_made_market():
    demand = [f"(1 - {a}) * if({a} < {b}, 1, ({a} == {b}) / 2)" for a, b in ("xy", "yx")]
    written = rp.GridGame(actions={"x": [0, 1], "y": [0, 1]}, demand=demand, grid_points=11)
    ready = rp.Bertrand(grid_range=[0, 1], grid_points=11)
    np.testing.assert_allclose(written.model.rewards, ready.model.rewards, atol=1e-15)
    found = study(written, rp.QLearning()).evaluator().benchmarks
    np.testing.assert_allclose(found.payoffs.sum(axis=1), [0.09, 0.25])
    assert "on a grid" in found.substitute


def test_a_branch_need_be_finite_only_where_it_is_taken():
    game = static_game("if(x > 0, x * log(x), 0)", "y")
    assert np.isfinite(study(game, rp.QLearning()).model.payoffs).all()


def test_what_needs_derivatives_refuses_a_jump_by_name():
    game = static_game("x * (1 - x)", "y * (y < x)")
    message = r'game.payoffs.2 = "y \* \(y < x\)": has a jump'
    with pytest.raises(rp.InputError, match=message):
        study(game, rp.Gradient())
    with pytest.raises(rp.InputError, match=message):
        rp.evaluate(game, [[0.5], [0.5]])
    with pytest.raises(rp.InputError, match=r"bias.*has a jump"):
        study(static_game("x", "y"), rp.BestResponse(bias="x > y"))


def test_a_condition_on_parameters_alone_is_no_jump():
    game = static_game("-(x - if(k > 1, 0.75, 0.25))^2", "-(y - x)^2", parameters={"k": 2})
    np.testing.assert_allclose(rp.predict(study(game)).rest_points.policy[0, :, 0], 0.75)


def test_a_single_equals_sign_gets_the_fix():
    with pytest.raises(rp.InputError, match="write =="):
        static_game("x = y", "y")
