"""Checks that a game's formulas make sense everywhere within the action bounds.

Scattered profiles alone would miss a pole, so each denominator, logarithm and root is also chased
to its lowest point. This is a search, not a proof; a run that still meets a bad value stops with
a status.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import sympy

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.formulas.functions import Expression, power, select
from restpoint.games.continuous.model import ContinuousModel

_PROBES = 1024
_LARGEST = 1e100  # squares and long sums of such numbers are still finite
_ROUNDING = 1e-9

WANTED = ContextVar("checks", default=True)


@contextmanager
def skipped() -> Iterator[None]:
    """Skips the checks, for games built by the thousand between others that were checked."""
    token = WANTED.set(False)
    try:
        yield
    finally:
        WANTED.reset(token)


def check_finite(model: ContinuousModel, field: str, text: object, expression: Expression) -> None:
    fix = "Narrow the action bounds or change the formula."
    profiles = [model.probes(_PROBES)]
    for part, must_not_vanish in dict.fromkeys(_risky_parts(model, expression)):
        if must_not_vanish and (root := _zero(model, part)) is not None:
            where = _describe(model, root)
            problem = f"is not finite at {where}, where it divides by zero or takes log(0)."
            raise InputError(field, f"{problem} {fix}", text)
        profiles.append(_lowest(model, _function(model, part))[None])
    actions = np.concatenate(profiles)
    values = _function(model, expression)(actions)
    if (bad := np.flatnonzero(~(np.abs(values) < _LARGEST))).size:
        state = "is too large" if np.isfinite(values[bad[0]]) else "is not finite"
        raise InputError(field, f"{state} at {_describe(model, actions[bad[0]])}. {fix}", text)


def check_not_negative(
    model: ContinuousModel, field: str, text: object, expression: Expression, meaning: str
) -> None:
    function = _function(model, expression)
    lowest = _lowest(model, function) if expression.free_symbols else model.lower
    if (value := function(lowest)) < -_ROUNDING:
        problem = f"is {value:.4g} at {_describe(model, lowest)}, but {meaning} cannot be negative."
        raise InputError(field, f"{problem} Narrow the action bounds or change the formula.", text)


def check_sums_to_one(
    model: ContinuousModel, field: str, text: object, row: Sequence[Expression]
) -> None:
    actions = model.probes(_PROBES)
    totals = model.evaluate(tuple(row), actions).sum(axis=-1)
    worst = np.abs(totals - 1).argmax()
    if abs(totals[worst] - 1) > _ROUNDING:
        problem = f"sums to {totals[worst]:.10g} at {_describe(model, actions[worst])}, not to 1."
        raise InputError(field, f"{problem} Write one entry as 1 minus the others.", text)


def refuse_jump(jump: tuple[str, str] | None) -> None:
    """Refuses the formula in this field, with this text, where derivatives are needed."""
    if jump:
        problem = (
            "has a jump, since it compares an action. Continuous learners and their predictions "
            "need derivatives. Use min, max or logistic, or a tabular learner such as q-learning."
        )
        raise InputError(jump[0], problem, jump[1])


def _function(model: ContinuousModel, expression: Expression) -> Callable[[Array], Array]:
    return lambda actions: model.evaluate((expression,), actions)[..., 0]


def _describe(model: ContinuousModel, actions: Array) -> str:
    return ", ".join(f"{name} = {a:.6g}" for name, a in zip(model.players, actions, strict=True))


def _risky_parts(
    model: ContinuousModel, expression: Expression
) -> Iterator[tuple[Expression, bool]]:
    """Each part with a restricted domain, and whether zero lies outside that domain."""
    for node in (nodes := sympy.preorder_traversal(expression)):
        if isinstance(node, select):  # a branch need be finite only where it is taken
            nodes.skip()
        if isinstance(node, sympy.log):
            yield node.args[0], True
        elif isinstance(node, (sympy.Pow, power)):
            base, exponent = node.args
            if not (exponent.is_Integer and exponent > 0):
                yield base, bool(_function(model, exponent)(model.probes(16)).min() < 0)


def _zero(model: ContinuousModel, part: Expression) -> Array | None:
    """A profile at which `part` crosses or touches zero, if one is found."""
    function = _function(model, part)
    nearest = _lowest(model, lambda actions: np.abs(function(actions)))
    values = function(model.probes(_PROBES))
    # A part that is merely small, such as exp(-100 x), is just as small a short way off.
    shifts = 1e-11 * np.concatenate([np.diag(model.width), -np.diag(model.width)])
    around = np.abs(function(np.clip(nearest + shifts, model.lower, model.upper)))
    touches = np.abs(function(nearest)) <= 0.01 * around.max() < np.inf
    return nearest if touches or values.min() < 0 < values.max() else None


def _lowest(model: ContinuousModel, function: Callable[[Array], Array]) -> Array:
    """The profile at which a shrinking random search from the best probes finds the least value."""
    random = np.random.default_rng(0)
    probes = model.probes(_PROBES)
    best = probes[np.argsort(function(probes))[:4]]
    for radius in 0.25 * 0.65 ** np.arange(84):
        moves = random.uniform(-radius, radius, (len(best), 48, len(model.players)))
        moves[:, 0] = 0
        trials = np.clip(best[:, None] + moves * model.width, model.lower, model.upper)
        best = trials[np.arange(len(best)), function(trials).argmin(axis=1)]
    return best[function(best).argmin()]
