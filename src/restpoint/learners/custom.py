"""Learning rules of a user's own: what those for finite and for continuous games share.

A rule is a subclass with its settings as annotated attributes, and with these parts:

    arrays                    names of the arrays that it remembers, each shaped like the policy
    begin(me)                 optional; `me.policy` already holds the first policy
    act(me, state)            optional; by default it plays its policy
    learn(me, step, state, action, payoff, next_state)
    field(self, policy, payoffs)    optional; the mean change of the policy per unit step

The first three functions are static methods, and are compiled. They use loops, `math`, the draws
`uniform(me)` and `normal(me)`, and `me`, which holds the policy, the arrays and numeric settings.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, Field, ValidationInfo

from restpoint.core.arrays import Layout, Record
from restpoint.core.compiler import Step
from restpoint.core.copies import Checked
from restpoint.core.errors import InputError
from restpoint.core.settings import IF_GIVEN, Settings
from restpoint.learners.definition import STEPS, digest_of
from restpoint.learners.learner import Learner

_RESERVED = ("policy", "diverged", "stream", "spare_normal", "noted_policy", "changed_in")
_in_use: ContextVar[Mapping[str, type[Learner]]] = ContextVar("rules")


class _Rules(dict[str, type[Learner]]):
    """Users' rules by kind. One defined again takes the old one's place, except within `using`."""

    def __getitem__(self, kind: str) -> type[Learner]:
        return _in_use.get({}).get(kind) or super().__getitem__(kind)


RULES = _Rules()


class Custom(Learner):
    is_custom: ClassVar[bool] = True
    arrays: ClassVar[Sequence[str]] = ()

    code: str = ""  # a digest of the rule's definition, so that results name the very rule

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if hasattr(cls, "learn"):
            RULES[cls.kind_name()] = cls

    def __init__(self, /, **settings: Any) -> None:
        rule = type(self)
        if not hasattr(rule, "learn"):
            raise InputError(rule.__name__, "has no `learn`. Define it as a static method.")
        digest = digest_of(rule)
        if settings.setdefault("code", digest) != digest:
            problem = (
                f"is of another definition of {rule.__name__}: the class, or a function or value "
                "that it reads, has changed. Make the learner anew."
            )
            raise InputError("code", problem, settings["code"])
        super().__init__(**settings | {"kind": rule.kind_name()})
        rule.__pydantic_parent_namespace__ = None  # or a cluster is sent the definer's locals

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """Another process gets a class before its `learn`, so it learns of the kind only here."""
        super().__setstate__(state)
        RULES[self.kind_name()] = type(self)

    @classmethod
    def kind_name(cls) -> str:
        """`MyRule` is "custom-my-rule", which no built-in kind can be."""
        return "custom-" + re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()

    @staticmethod
    def begin(me: Record) -> None:
        pass

    def why_no_field(self) -> str | None:
        return None if hasattr(self, "field") else "its class has no method `field`"

    def steps(self) -> tuple[Step, Step, Step]:
        """`begin`, `act` and `learn`, compiled so that an index out of range is an error."""
        begin, act, learn = (Checked(getattr(type(self), name)) for name in STEPS)
        return begin, act, learn

    def own_memory(self, shape: tuple[int, ...], taken: Layout) -> tuple[Layout, dict[str, Any]]:
        """The fields for the rule's arrays and numeric settings, and the settings' values."""
        numbers = {
            name: setting
            for name, setting in self
            if isinstance(setting, int | float) and name != "start"
        }
        arrays = [self.arrays] if isinstance(self.arrays, str) else self.arrays
        layout: Layout = [(name, np.float64, shape) for name in arrays]
        layout += [
            (name, np.float64 if isinstance(setting, float) else np.int64)
            for name, setting in numbers.items()
        ]
        names = [*_RESERVED, *(field[0] for field in (*taken, *layout))]
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"{type(self).__name__}.{name}", "is in use. Choose another name.")
        return layout, numbers


def _kinds_in(value: Any) -> set[str]:
    """The kinds of users' rules that are named anywhere in nested settings, tables and lists."""
    if isinstance(value, str):
        return {value} if value in RULES else set()
    if isinstance(value, Settings | Mapping):
        value = [*dict(value).values()]
    return set().union(*map(_kinds_in, value)) if isinstance(value, list | tuple) else set()


def _codes_of_variants(_: Any, study: ValidationInfo) -> dict[str, str] | None:
    kinds = _kinds_in([study.data.get("sweep"), study.data.get("remedies")])
    return {kind: digest_of(RULES[kind]) for kind in sorted(kinds)} or None


# A study's setting that is always worked out: the `code` of each rule in its sweep or remedies.
VariantCodes = Annotated[
    dict[str, str] | None,
    AfterValidator(_codes_of_variants),
    Field(validate_default=True),
    IF_GIVEN,
]


@contextmanager
def using(rules: Iterable[type[Custom]]) -> Iterator[None]:
    """In this thread, each of these rules' kinds means that very class.

    A worker needs this, since its clients may each have a different rule of one name.
    """
    with _in_use.set({rule.kind_name(): rule for rule in rules}):
        yield


@contextmanager
def explaining_rules(learners: Sequence[Learner]) -> Iterator[None]:
    """Turns a failure of a user's compiled steps into an error that says where to look."""
    if not (
        names := dict.fromkeys(type(learner).__name__ for learner in learners if learner.is_custom)
    ):
        yield
        return
    from numba.core.errors import NumbaError

    try:
        yield
    except IndexError:
        problem = "used an index out of range, or chose an action that the state does not have."
        raise InputError(" or ".join(names), problem) from None
    except (NumbaError, KeyError) as error:  # Numba raises the second for a field that `me` lacks
        lines = (line.strip() for line in re.sub(r"\x1b\[\d+m", "", str(error)).splitlines())
        wanted = r"(Untyped|Unknown|Field|Cannot|NRT|Invalid|Only accept|too many|missing a|Use of)"
        cause = next(
            (line for line in lines if re.search(wanted, line)), str(error).partition("\n")[0]
        )
        fix = "Steps use loops, `math` and the fields of `me`, and make no arrays."
        raise InputError(" or ".join(names), f"does not compile: {cause[:160]}. {fix}") from error
