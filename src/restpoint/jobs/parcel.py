"""Packs a job for a worker, which plays it only if its users' rules are the client's own.

A rule from a script or a notebook travels whole. Whatever comes from a module travels by name, and
the worker imports its own copy of that module, which may differ. A worker that has no copy takes
the client's, from a second pickle in which users' modules travel whole.
"""

import io
import os
import pickle
import sys
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from restpoint.core.errors import InputError
from restpoint.core.fingerprint import THIS_PROCESS
from restpoint.core.origins import Origin, origin
from restpoint.engine.orders import Job
from restpoint.learners.custom import RULES, Custom, using
from restpoint.learners.definition import definition_of, digest_of
from restpoint.study.study import Study

type _Codes = dict[type[Custom], str]  # each rule of a job, with its digest on the client

_SAME_FILES = "Give every worker the same files as this machine, and restart the workers."


@dataclass(frozen=True)
class Parcel:
    """A job and the digests of its rules, as they are sent to a worker."""

    sender: tuple[str, int]  # the client's process
    name: str  # new for each job, so that a worker never takes one for an earlier job
    pickled: bytes
    with_modules: bytes  # empty if there is no rule, or if its modules cannot be pickled


class _Contents(NamedTuple):
    job: Job
    codes: _Codes


_under_way: dict[str, _Contents] = {}  # this process's own jobs, by the name of their parcel
_unpickling = threading.Lock()  # cloudpickle builds a class in place, so one thread at a time


@contextmanager
def packed(job: Job) -> Iterator[Parcel]:
    """The parcel of a job, for as long as the job is under way."""
    import cloudpickle

    codes: _Codes = {}

    def enclose(rule: Any, code: str) -> None:
        if unreadable := definition_of(rule).unreadable:
            problem = f"reads {unreadable[0]}, which cannot be compared with a worker's."
            raise InputError(rule.__name__, f"{problem} Remove that, or run without a scheduler.")
        codes[rule] = code

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, Custom):
                enclose(type(value), value.code)
            elif isinstance(value, Study):
                for kind, code in (value.variant_codes or {}).items():
                    enclose(RULES[kind], code)
            return super().reducer_override(value)

    def pickled() -> bytes:
        pickler = Pickler(file := io.BytesIO())
        pickler.dump(job)
        pickler.dump(dict(codes))
        return file.getvalue()

    by_name, whole = pickled(), b""
    if codes:
        with suppress(pickle.PicklingError, TypeError, RecursionError), _modules_by_value():
            whole = pickled()
    parcel = Parcel((THIS_PROCESS, os.getpid()), uuid.uuid4().hex, by_name, whole)
    _under_way[parcel.name] = _Contents(job, codes)
    try:
        yield parcel
    finally:
        del _under_way[parcel.name]


@contextmanager
def _modules_by_value() -> Iterator[None]:
    """Has cloudpickle send what is in users' own modules whole."""
    import cloudpickle

    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in [*sys.modules.items()]
        if getattr(module, "__name__", None) == name and name not in registered
        if getattr(module, "__file__", None) and origin(name) is Origin.USER
    ]
    with ExitStack() as undo:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


@contextmanager
def opened(parcel: Parcel) -> Iterator[Job]:
    """The job, on a worker. Its rules are checked at both ends, as other tasks can change them."""
    if parcel.sender != (THIS_PROCESS, os.getpid()):
        with _unpickling:
            contents = _unpickled(parcel)
    elif own := _under_way.get(parcel.name):
        # Unpickling here would cut the client's own class off from the client's globals.
        contents = own
    else:
        raise CancelledError
    _check_same(contents.codes)
    with using(contents.codes):
        yield contents.job
    _check_same(contents.codes)


@lru_cache(maxsize=2)
def _unpickled(parcel: Parcel) -> _Contents:
    def loaded(pickled: bytes) -> _Contents:
        unpickler = pickle.Unpickler(io.BytesIO(pickled))
        return _Contents(unpickler.load(), unpickler.load())

    try:
        try:
            return loaded(parcel.pickled)
        except ModuleNotFoundError:
            if not parcel.with_modules:
                raise
            return loaded(parcel.with_modules)
    except (ImportError, AttributeError, SyntaxError) as error:
        problem = f"has a worker that cannot load the study: {error}. {_SAME_FILES}"
        raise InputError("scheduler", problem) from error


def _check_same(codes: _Codes) -> None:
    for rule, code in codes.items():
        if (own := digest_of(rule)) != code:
            problem = (
                f"has a worker with another definition of {rule.__name__} or of what it "
                f"reads (code {own}, not {code}). {_SAME_FILES}"
            )
            raise InputError("scheduler", problem)
