"""The base of everything that a user writes in a study file or builds in Python."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
)
from pydantic_core import ErrorDetails

from restpoint.core.errors import InputError, suggest

# Saved results name their study by all its settings. One marked so is left out while it is None.
IF_GIVEN = Field(exclude_if=lambda value: value is None)

# A table is switched off by `false`, since TOML has no way to write that it is absent.
FALSE_AS_NONE = BeforeValidator(lambda value: None if value is False else value)


class Settings(BaseModel):
    """Immutable, checked on construction, and intolerant of unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **settings: Any) -> None:
        fields = type(self).model_fields
        # A misspelt key also leaves the right one missing; the misspelling is the cause.
        for key, value in settings.items():
            if key not in fields:
                raise InputError(key, f"unknown key. {suggest(key, fields)}", value)
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise self._explain(error.errors()[0]) from None
        # A table of the settings that were given must still say what they are settings of.
        self.model_fields_set.update({"kind"} & fields.keys())

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the settings alone; what was built from them is built again."""
        settings = {name: getattr(self, name) for name in type(self).model_fields}
        return super().__getstate__() | {"__dict__": settings}

    def given(self) -> dict[str, Any]:
        """The settings that were given, as a study file's tables."""
        return self.model_dump(exclude_unset=True, exclude_none=True)

    @classmethod
    def _explain(cls, error: ErrorDetails) -> InputError:
        field = _path(error["loc"])
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            return cause.within(field)
        about = cls.model_fields.get(str(error["loc"][0])) if error["loc"] else None
        advice = f" {about.description}" if about and about.description else ""
        if error["type"] == "missing":
            return InputError(field, f"missing.{advice}")
        problem = error["msg"].removeprefix("Input ").removeprefix("Value error, ")
        problem = problem.replace("valid dictionary", "table").replace("valid tuple", "list")
        return InputError(field, f"{problem}.{advice}", error["input"])


def _path(location: Sequence[int | str]) -> str:
    """A dotted key, with list positions counted from 1 and union tags left out."""
    parts = (str(part + 1) if isinstance(part, int) else part for part in location)
    return ".".join(part for part in parts if not part.startswith("<"))


@contextmanager
def inside(parent: str) -> Iterator[None]:
    """Name the field of any input error raised in this block as part of `parent`."""
    try:
        yield
    except InputError as error:
        raise error.within(parent) from None


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


Number = Annotated[float, BeforeValidator(_not_a_switch)]
Whole = Annotated[int, BeforeValidator(_not_a_switch)]

T = TypeVar("T")
OneOrEach = Annotated[
    Annotated[T, Tag("<one>")] | Annotated[list[T], Tag("<each>")],
    Discriminator(lambda value: "<each>" if is_list(value) else "<one>"),
]
OneOrByName = Annotated[
    Annotated[T, Tag("<one>")] | Annotated[dict[str, T], Tag("<by name>")],
    Discriminator(lambda value: "<by name>" if isinstance(value, Mapping) else "<one>"),
]


def each(field: str, value: Any, count: int, thing: str) -> list[Any]:
    """One value per `thing`, from a setting that gives one for all or a list."""
    if not isinstance(value, list):
        return [value] * count
    if len(value) != count:
        raise InputError(field, f"has {len(value)} entries. Give {count}, one per {thing}.", value)
    return value


def one_or_each_list(value: Any) -> str:
    """The tag of a setting that is one list for all, or a list of lists."""
    return "<each>" if is_list(value) and len(value) and is_list(value[0]) else "<one>"


def each_list(field: str, value: Any, firms: int) -> list[Any]:
    """One list per firm, from a setting that gives one for all or a list of lists."""
    return (
        [value] * firms if one_or_each_list(value) == "<one>" else each(field, value, firms, "firm")
    )


def by_name(field: str, value: Any, names: Sequence[str], thing: str) -> list[tuple[str, Any]]:
    """The (field, value) for each name, from a setting that gives one for all or a table."""
    if not isinstance(value, dict):
        return [(field, value)] * len(names)
    for key in value:
        if key not in names:
            raise InputError(f"{field}.{key}", f"unknown {thing}. {suggest(key, names)}")
    for name in names:
        if name not in value:
            raise InputError(f"{field}.{name}", f"missing. Give an entry for every {thing}.")
    return [(f"{field}.{name}", value[name]) for name in names]


def choose_kind[Kind](kind: Any, kinds: Mapping[str, Kind]) -> Kind:
    """The entry of `kinds` that a table's `kind` key names."""
    if kind is None:
        raise InputError("kind", f"missing. Choose from: {', '.join(kinds)}.")
    if not isinstance(kind, str) or kind not in kinds:
        raise InputError("kind", f"unknown kind. {suggest(kind, kinds)}", kind)
    return kinds[kind]
