"""A formula is mathematics: it means what it says, and can never run code."""

import math

import numpy as np
import pytest
from helpers import static_game
from hypothesis import given, settings
from hypothesis import strategies as st

from restpoint import InputError
from restpoint.core.compiler import compile_for_each
from restpoint.core.records import new_records
from restpoint.formulas.codegen import differentiate, entry, on_arrays, on_scalars
from restpoint.formulas.parsing import Scope

X, Y = 0.7, 0.2
MEANINGS = {
    "-x^2": -(X**2),
    "2^3^2 * x": 512 * X,
    "1 + x^2 * 3": 1 + 3 * X**2,
    "x / y / 2 - y - 1": X / Y / 2 - Y - 1,
    "x**-2 + 1 / (x + y)^3 + y^12": X**-2 + (X + Y) ** -3 + Y**12,
    "1/2 * x + .5e1 + 007": X / 2 + 12,
    "x\n  + y": X + Y,
    "3 \N{MULTIPLICATION SIGN} x\N{SUPERSCRIPT TWO} \N{MINUS SIGN} y": 3 * X**2 - Y,
    "lambda * β": X * Y,
    "exp(2000 * x - 1399)": math.e,
    "log(x) * sqrt(y) + x^y + 2^x": math.log(X) * math.sqrt(Y) + X**Y + 2**X,
    "sin(pi * x) + cos(y) * tanh(x)": math.sin(math.pi * X) + math.cos(Y) * math.tanh(X),
    "logistic(x) + logistic(-5000 * y)": 1 / (1 + math.exp(-X)),
    "normal_cdf(x)": (1 + math.erf(X / math.sqrt(2))) / 2,
    "normal_pdf(x)": math.exp(-X * X / 2) / math.sqrt(2 * math.pi),
    "max(0, y, x^2) + min(x, 3 * y) * abs(y - x)": X**2 + 3 * Y * (X - Y),
}


def parse(text, **definitions):
    symbols = {"x": entry("a", 0), "y": entry("a", 1)}
    return Scope(symbols, {"lambda": "x", "β": "y"} | definitions).parse("formula", text)


def value(expression, x=X, y=Y):
    with np.errstate(all="ignore"):
        return on_arrays((expression,))(np.array([x, y]), ())[0]


@pytest.mark.parametrize("text", MEANINGS)
def test_meaning_and_derivative(text):
    expression = parse(text)
    assert value(expression) == pytest.approx(MEANINGS[text], rel=1e-12)
    slope = (value(expression, X + 1e-7) - value(expression, X - 1e-7)) / 2e-7
    assert value(*differentiate((expression,), (0,))) == pytest.approx(slope, rel=1e-6, abs=1e-6)


def test_compiled_formulas_mean_the_same():
    formulas = on_scalars(tuple((parse(text),) for text in MEANINGS))

    def step(me):
        me.found = formulas(me.case, me.actions, me.actions, me.actions)[0]

    layout = [("case", np.int64), ("actions", np.float64, (2,)), ("found", np.float64)]
    records = new_records(len(MEANINGS), layout, {"case": range(len(MEANINGS)), "actions": [X, Y]})
    compile_for_each(step, records)(records)
    np.testing.assert_allclose(records["found"], list(MEANINGS.values()), rtol=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('touch ran')",
        "open(x)",
        "eval(x)",
        "x.real",
        "().__class__",
        "(x)(y)",
        "exp(*x)",
        "exp(**x)",
        "exp",
        "[x for x in y]",
        "lambda: x",
        "x if y",
        "(x := 1)",
        "x // 2",
        "x # y",
        "f'{x}'",
        "1j",
        "True",
        "",
    ],
)
def test_code_is_refused(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"^formula = "):
        parse(text)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("9**9**9", "huge power"),
        ("exp(exp(exp(exp(9))))", "huge power"),
        ("(" * 9 + "x + x" + ")^16" * 9, "too large"),
        ("x / (y - y)", "division by zero"),
        ("sqrt(-1) * x", "not a finite real"),
        ("x + " * 1000 + "x", "longer than 2000"),
        ("exp(" * 50 + "x" + ")" * 50, "levels of nesting"),
        ("-" * 1900 + "x", "nest"),
        ("0,5 * x", "decimals with a point"),
        ("2x", r"products with \*"),
        ("x(1 - y)", r"write x \* \(...\)"),
        ("logistc(x)", 'Did you mean "logistic"'),
        ("X", 'Did you mean "x"'),
        ("log(x, 2)", "It takes 1"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


def test_definitions_come_in_any_order_but_not_in_a_circle():
    assert value(parse("a", a="2 * b", b="x + 1")) == pytest.approx(3.4)
    with pytest.raises(InputError, match="a -> b -> a"):
        parse("x", a="b", b="a + 1")
    doubling = {f"d{k + 1}": f"sin(d{k}) + cos(d{k})" for k in range(60)}
    with pytest.raises(InputError, match="definitions are written out"):
        parse("d60", d0="x", **doubling)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"xy+-*/^(),. 209", "exp(", "log(", "max(", "sqrt(", "1e300"]), max_size=12
    )
)
def test_any_text_is_refused_or_agrees_with_numpy(pieces):
    text = "".join(pieces)
    try:
        ours = value(parse(text))
    except InputError:
        return
    names = {"x": np.float64(X), "y": np.float64(Y), "exp": np.exp, "log": np.log, "sqrt": np.sqrt}
    try:
        with np.errstate(all="ignore"):
            theirs = eval(text.strip().replace("^", "**"), names)
    except SyntaxError:  # Python refuses leading zeros
        return
    assert not np.isfinite(theirs) or ours == pytest.approx(theirs, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(
    ("payoff", "place"),
    [
        ("log(x)", "x = 0,"),
        ("1 / (x - 0.3456)", "x = 0.3456"),
        ("1 / ((x - 0.3)^2 + (y - 0.21)^2)", "x = 0.3, y = 0.21"),
        ("log(abs(y - 0.777))", "y = 0.777"),
        ("sqrt((x - 0.5)^2 + (y - 0.4)^2 - 1e-8)", "x = 0.5, y = 0.4"),
        ("(x + y)^-0.5", "x = 0, y = 0"),
        ("exp(1000 * x)", "x = 1"),
    ],
)
def test_a_payoff_that_is_not_finite_somewhere_is_refused(payoff, place):
    with pytest.raises(InputError, match=f"^payoffs.2 = .*not finite at .*{place}.*Narrow"):
        static_game("x", payoff)


@pytest.mark.parametrize(
    "payoff", ["x / (x + y + 1e-9)", "1 / (exp(-99 * x) + exp(-99 * y))", "x^y"]
)
def test_a_payoff_that_only_comes_close_is_accepted(payoff):
    assert static_game("x", payoff).model.shape == (2, 1)
