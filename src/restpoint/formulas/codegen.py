"""SymPy expressions to Python functions: on arrays for analysis, on scalars for compiled steps.

Expressions name actions a_0, a_1, ... and parameters p_0, p_1, ..., so no name or text that a
user wrote reaches generated code.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from sympy.printing.str import StrPrinter

from restpoint.core.arrays import Array
from restpoint.core.compiler import Step, inline
from restpoint.formulas.functions import ARRAY, SCALAR, Expression, exceeds, select

Expressions = tuple[Expression, ...]


def entry(sequence: str, index: int) -> Expression:
    """The symbol that generated code reads as `sequence[index]`."""
    return sympy.Symbol(f"{sequence}_{index}")


def has_jump(expression: Expression) -> bool:
    """Whether a comparison or a conditional in it depends on an action."""
    tests = [*expression.atoms(exceeds), *(choice.args[0] for choice in expression.atoms(select))]
    return any(symbol.name.startswith("a_") for test in tests for symbol in test.free_symbols)


class _Printer(StrPrinter):  # type: ignore[misc]
    def _print_Float(self, number: Expression) -> str:
        return repr(float(number))

    def _print_Pow(self, power: Expression, rational: bool = False) -> str:
        """Small whole powers as products, which Numba compiles and NumPy computes faster."""
        if not (power.exp.is_Integer and 2 <= abs(power.exp) <= 8):
            return super()._print_Pow(power, rational)
        product = f"whole_power({self._print(power.base)}, {abs(power.exp)})"
        return product if power.exp > 0 else f"(1/{product})"


def _statements(expressions: Expressions) -> tuple[list[str], list[str]]:
    """Lines that compute what the expressions share, and then each expression."""
    text = _Printer().doprint
    shared, reduced = sympy.cse(list(expressions), sympy.numbered_symbols("t"), order="none")
    return [f"{name} = {text(value)}" for name, value in shared], [text(e) for e in reduced]


def _define(arguments: str, body: Sequence[str], functions: Mapping[str, Any]) -> Step:
    entries = sorted(set(re.findall(r"\b([apw])_(\d+)\b", " ".join(body))))
    reads = [f"{sequence}_{index} = {sequence}[{index}]" for sequence, index in entries]
    namespace = dict(functions)
    exec("\n    ".join([f"def formula({arguments}):", *reads, *body]), namespace)
    return namespace["formula"]


@lru_cache(maxsize=4096)
def differentiate(expressions: Expressions, players: tuple[int, ...]) -> Expressions:
    """Each expression's derivative with respect to the actions of `players`, in turn."""
    if not players:
        return expressions
    action = entry("a", players[-1])
    return tuple(e.diff(action) for e in differentiate(expressions, players[:-1]))


@lru_cache(maxsize=4096)
def on_arrays(expressions: Expressions) -> Callable[[Any, Any], list[Any]]:
    """`f(a, p)`: the expressions' values, each an array or, if it is constant, a number."""
    lines, results = _statements(expressions)
    return _define("a, p", [*lines, f"return [{', '.join(results)}]"], ARRAY)


def evaluate(expressions: Expressions, points: Array, parameters: Array) -> Array:
    """[..., expression], at points [..., a]."""
    values = np.empty((len(expressions), *points.shape[:-1]))
    with np.errstate(all="ignore"):
        for index, value in enumerate(
            on_arrays(expressions)(points.transpose(-1, *range(points.ndim - 1)), parameters)
        ):
            values[index] = value
    return values.transpose(*range(1, values.ndim), 0)


@lru_cache(maxsize=256)
def on_scalars(cases: tuple[Expressions, ...]) -> Step:
    """`f(case, a, p, w)`: a tuple of that case's values. `w` is a third sequence, or unused."""
    body = []
    distinct = list(dict.fromkeys(cases))
    for expressions in distinct:
        lines, results = _statements(expressions)
        lines.append(f"return ({''.join(f'1.0 * ({result}), ' for result in results)})")
        if expressions == distinct[-1]:
            body += lines
        else:
            test = " or ".join(f"case == {k}" for k, c in enumerate(cases) if c == expressions)
            body += [f"if {test}:", *(f"    {line}" for line in lines)]
    return inline(_define("case, a, p, w", body, SCALAR))
