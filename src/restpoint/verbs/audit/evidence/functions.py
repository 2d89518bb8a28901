"""A user's pricing functions: loading one that is named, and what each is given."""

import hashlib
import inspect
import math
import re
import sys
import traceback
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cache
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from restpoint.core.errors import InputError, suggest
from restpoint.core.files import reading
from restpoint.results.wording import listing

INPUTS = ("own", "rival", "rival_mean", "rivals", "prices", "history", "firm", "cost", "grid")
_NAMED = re.compile(r"(.+\.py)(?::(.*))?", re.IGNORECASE)
_MOST_BYTES = 10_000_000


class PricingFunction(NamedTuple):
    name: str
    call: Callable[..., Any]
    parameters: Mapping[str, str]  # by the parameter's name, the input that it gets
    source: str  # a digest of the file that it was named in, or of a callable's own text
    folder: str  # of that file, from which it may import
    own_first: bool = False  # whether `prices` and `history` start with the firm's own

    def answer(self, inputs: Mapping[str, Any]) -> float:
        """Its price. Any failure is reported with the input that caused it."""
        given = {name: inputs[own] for name, own in self.parameters.items()}
        try:
            with _running_in(self.folder):
                by_position = [name for name in given if name.startswith("/")]
                price = self.call(
                    *(given[name] for name in by_position),
                    **{name: given[name] for name in given if name not in by_position},
                )
        except (Exception, SystemExit) as error:
            raise InputError(self._shown(given), _failure(error)) from error
        with suppress(TypeError, ValueError, OverflowError):
            if not isinstance(price, str | bytes | bool) and math.isfinite(number := float(price)):
                return number
        raise InputError(
            self._shown(given), f"returned {repr(price)[:80]}. Return one finite price."
        )

    def _shown(self, given: Mapping[str, Any]) -> str:
        arguments = (f"{name.lstrip('/')}={own!r}" for name, own in given.items())
        return f"{self.name}({', '.join(arguments)})"


@contextmanager
def _running_in(folder: str) -> Iterator[None]:
    """What a user's code prints goes to standard error, where it cannot spoil `--json`."""
    if is_added := bool(folder) and folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        if is_added and folder in sys.path:
            sys.path.remove(folder)


def _failure(error: BaseException) -> str:
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename != __file__ and not frame.filename.startswith("<frozen")
    ]
    place = f" at line {frames[0].lineno} of {Path(frames[0].filename).name}" if frames else ""
    return f"raised {type(error).__name__}{place}: {str(error)[:300]}".removesuffix(": ")


def names_code(policy: Any) -> bool:
    """Whether the `policy` of an audit is pricing code, and not a table."""
    if isinstance(policy, list | tuple):
        return any(map(names_code, policy))
    return callable(policy) or (
        isinstance(policy, str | PathLike) and bool(_NAMED.fullmatch(str(policy)))
    )


def pricing_functions(policy: Any, firms: int) -> list[PricingFunction]:
    """[firm]. Each file is run once, however many functions it gives."""
    found, run = [], cache(_run)
    for given in policy if isinstance(policy, list | tuple) else [policy]:
        if callable(given):
            found.append(
                _checked(
                    getattr(given, "__name__", type(given).__name__), given, _source_of(given), ""
                )
            )
        elif not (named := _NAMED.fullmatch(str(given))) or not named[2]:
            raise InputError(
                "policy", "should name a function, as in pricing.py:price.", str(given)
            )
        else:
            members, source = run(path := Path(named[1]))
            if named[2] not in members:
                known = [name for name, own in members.items() if callable(own) and name[0] != "_"]
                raise InputError(named[1], f'has no "{named[2]}". {suggest(named[2], known)}')
            member, folder = members[named[2]], str(path.absolute().parent)
            for k, own in (
                enumerate(member) if isinstance(member, list | tuple) else [(None, member)]
            ):
                name = f"{path.name}:{named[2]}" + ("" if k is None else f"[{k}]")
                found.append(_checked(name, own, source, folder))
    if len(found) not in (1, firms):
        raise InputError(
            "policy", f"has {len(found)} functions. Give one for all firms, or {firms}, one each."
        )
    if all(own.call == found[0].call for own in found):
        return [_for_every_firm(found[0])] * firms
    if len({own.name for own in found}) < firms:  # saved answers are told apart by name
        return [own._replace(name=f"{own.name} (firm {k})") for k, own in enumerate(found, start=1)]
    return found


def _source_of(call: Any) -> str:
    """A digest of a callable's text; empty if Python has none."""
    with suppress(OSError, TypeError):
        return hashlib.sha256(inspect.getsource(call).encode()).hexdigest()
    return ""


def _for_every_firm(function: PricingFunction) -> PricingFunction:
    """One function must be able to tell the firm's own price: by `firm`, or else by its place."""
    parameters = dict(function.parameters)
    with suppress(ValueError):
        firm = _signature(function.call).parameters.get("firm")
        if firm and firm.kind is not firm.POSITIONAL_ONLY:
            parameters["firm"] = "firm"
    return function._replace(parameters=parameters, own_first="firm" not in parameters.values())


def _signature(call: Any) -> inspect.Signature:
    return inspect.signature(call, annotation_format=Format.STRING)


def _run(path: Path) -> tuple[dict[str, Any], str]:
    with reading(path, _MOST_BYTES, "pricing code"):
        content = path.read_bytes()
    source = hashlib.sha256(content).hexdigest()
    module = sys.modules[f"pricing_{source[:16]}"] = ModuleType(f"pricing_{source[:16]}")
    module.__file__ = str(path.absolute())
    try:
        with _running_in(str(path.absolute().parent)):
            exec(compile(content, module.__file__, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(str(path), _failure(error)) from error
    return vars(module), source


def _checked(name: str, call: Any, source: str, folder: str) -> PricingFunction:
    """A parameter that can only be given by position is marked with a leading "/"."""
    if not callable(call):
        raise InputError(name, f"is not a function, but of type {type(call).__name__}.")
    try:
        signature = _signature(call)
    except ValueError:  # a built-in such as `min`
        return PricingFunction(name, call, {"/prices": "prices"}, source, folder)
    wanted = [
        own
        for own in signature.parameters.values()
        if own.kind not in (own.VAR_POSITIONAL, own.VAR_KEYWORD) and own.default is own.empty
    ]
    unknown = [own.name for own in wanted if own.name not in INPUTS]
    if unknown and len(wanted) > 1:
        fix = f"Name its parameters from {listing(INPUTS, 'or')}, or give it a default."
        raise InputError(name, f'has a parameter "{unknown[0]}" that restpoint cannot fill. {fix}')
    parameters = {
        "/" * (own.kind is own.POSITIONAL_ONLY) + own.name: "prices" if unknown else own.name
        for own in wanted
    }
    return PricingFunction(name, call, parameters, source, folder)
