"""The functions that a formula may call, each in three forms: SymPy, scalar and NumPy.

SymPy's own Max, Abs and symbolic powers differentiate into delta functions or into 0/0 at zero,
and its exp(1000 x - 900) becomes exp(-900) exp(1000 x), which is 0 times infinity in floating
point. So these have symbolic forms of their own.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import sympy

Expression = Any


def _symbolic(name: str, *derivatives: Callable[..., Expression]) -> Any:
    """A SymPy function with the given partial derivatives."""

    def fdiff(self: Expression, argindex: int = 1) -> Expression:
        return sympy.sympify(derivatives[argindex - 1](*self.args), strict=True)

    return type(name, (sympy.Function,), {"fdiff": fdiff})


above: Any = _symbolic("above", lambda a, b: 0, lambda a, b: 0)
larger: Any = _symbolic("larger", above, lambda a, b: 1 - above(a, b))
exceeds: Any = _symbolic("exceeds", lambda a, b: 0, lambda a, b: 0)
select: Any = _symbolic(
    "select", lambda *_: 0, lambda test, *_: select(test, 1, 0), lambda test, *_: select(test, 0, 1)
)
exp: Any = _symbolic("exp", lambda x: exp(x))
logistic: Any = _symbolic("logistic", lambda x: logistic(x) * (1 - logistic(x)))
normal_pdf: Any = _symbolic("normal_pdf", lambda x: -x * normal_pdf(x))
normal_cdf: Any = _symbolic("normal_cdf", normal_pdf)
log_add_exp: Any = _symbolic(
    "log_add_exp", lambda a, b: logistic(a - b), lambda a, b: logistic(b - a)
)
power: Any = _symbolic(
    "power", lambda x, p: p * power(x, p - 1), lambda x, p: power(x, p) * sympy.log(x)
)

# What a user may call: name -> (number of arguments, builder). 0 means two or more.
CALLABLE: dict[str, tuple[int, Callable[..., Expression]]] = {
    "exp": (1, exp),
    "log": (1, sympy.log),
    "sqrt": (1, sympy.sqrt),
    "sin": (1, sympy.sin),
    "cos": (1, sympy.cos),
    "tanh": (1, sympy.tanh),
    "logistic": (1, logistic),
    "normal_cdf": (1, normal_cdf),
    "normal_pdf": (1, normal_pdf),
    "abs": (1, lambda x: larger(x, -x)),
    "log_sum_exp": (0, log_add_exp),
    "max": (0, larger),
    "min": (0, lambda a, b: -larger(-a, -b)),
}

_EQUAL = 1e-12  # numbers compare as equal within this share of their size, as grid points should
_ROOT_TWO = math.sqrt(2)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


def _array_normal_cdf(x: Any) -> Any:
    from scipy.special import ndtr

    return ndtr(x)


def _whole_power(x: Any, count: int) -> Any:
    product = x
    for _ in range(count - 1):
        product = product * x
    return product


def _exceeds(a: Any, b: Any) -> Any:
    return 1.0 * (a - b > _EQUAL * abs(a)) + 0 * (a + b)  # the last term passes a NaN on


class _Forms(NamedTuple):
    scalar: Callable[..., Any]
    array: Callable[..., Any]


# What generated code may call.
_NUMERIC = {
    **{
        name: _Forms(getattr(math, name), getattr(np, name))
        for name in ("exp", "log", "sqrt", "sin", "cos", "tanh")
    },
    "logistic": _Forms(lambda x: 1 / (1 + math.exp(-x)), lambda x: 1 / (1 + np.exp(-x))),
    "normal_cdf": _Forms(lambda x: math.erfc(-x / _ROOT_TWO) / 2, _array_normal_cdf),
    "normal_pdf": _Forms(
        lambda x: math.exp(-x * x / 2) / _ROOT_TWO_PI, lambda x: np.exp(-x * x / 2) / _ROOT_TWO_PI
    ),
    "larger": _Forms(lambda a, b: max(float(a), float(b)), np.maximum),
    "log_add_exp": _Forms(
        lambda a, b: max(float(a), float(b)) + math.log1p(math.exp(-abs(a - b))), np.logaddexp
    ),
    "above": _Forms(lambda a, b: 1.0 if a > b else 0.0, lambda a, b: 1.0 * (a > b)),
    "exceeds": _Forms(_exceeds, _exceeds),
    "select": _Forms(lambda test, a, b: float(a) if test else float(b), np.where),
    "power": _Forms(lambda x, p: float(x) ** p, np.float_power),
    "whole_power": _Forms(_whole_power, _whole_power),
}
SCALAR = {name: forms.scalar for name, forms in _NUMERIC.items()}
ARRAY = {name: forms.array for name, forms in _NUMERIC.items()}
