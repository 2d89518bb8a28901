"""The one error that bad input raises."""

import difflib
import json
from collections.abc import Iterable

_NO_VALUE = object()
_LONGEST_VALUE = 80


class InputError(ValueError):
    """Bad input. The message gives the field, the value and the fix."""

    def __init__(self, field: str, problem: str, value: object = _NO_VALUE) -> None:
        self.field = field
        self.problem = problem
        self.value = value
        subject = field if value is _NO_VALUE else f"{field} = {show(value)}".removeprefix(" = ")
        super().__init__(f"{subject}: {problem}" if subject else problem)

    def __reduce__(self) -> tuple[object, ...]:
        """It is pickled whole, so that it can come back from a worker."""
        return InputError, (
            self.field,
            self.problem,
            *([self.value] if self.value is not _NO_VALUE else []),
        )

    def within(self, parent: str) -> InputError:
        """The same error, with its field named from one level further out."""
        return InputError(".".join(filter(None, (parent, self.field))), self.problem, self.value)


def show(value: object) -> str:
    """A value much as a study file spells it, cut to one short line."""
    text = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "..."


def suggest(word: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or lists them all if none is near."""
    by_lower_case = {name.lower(): name for name in known}
    near = difflib.get_close_matches(str(word).lower()[:100], by_lower_case, n=1)
    if near:
        return f'Did you mean "{by_lower_case[near[0]]}"?'
    return f"Choose from: {', '.join(by_lower_case.values()) or 'none are defined'}."
