"""sGameSolver's table of a stochastic game: a row for each state and action profile.

The columns are `state`, then `a_NAME` and `u_NAME` for each player, then either `to_state` or
`phi_NAME` for each state. A row whose state is `delta` has the discount factors under `u_NAME`.
States, players and actions are ordered as they first appear.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from restpoint.core.errors import InputError, suggest
from restpoint.core.sheets import Numbers, Sheet
from restpoint.games.tabular.assembly import Stage, assemble, check_size, faulty_chances
from restpoint.games.tabular.dense import DenseGame

_COLUMN = re.compile(r"(a|u|phi)[_ ] ?(.+)|(state|to[_ ]state)", re.IGNORECASE)
_CHANCE = re.compile(r"\s*([^:]+):\s*([^\s,;]+(?:,[0-9]+(?=\s*(?:[,;]|$)))?)\s*(?:[,;]|$)")


def is_header(cells: list[str]) -> bool:
    kinds = {column[0] for column in map(_column, cells) if column}
    return ("state" in kinds and len(kinds) > 1) or kinds >= {"a", "u"}


class _Line(NamedTuple):
    number: int
    state: str
    actions: tuple[str, ...]
    payoffs: list[str]
    chances: list[tuple[str, str]]  # next state, and its chance


def read_table(sheet: Sheet, may_end: bool = False, has_discount: bool = False) -> DenseGame:
    """`has_discount` says that the study gives the discount factors, so the table need not."""
    if not sheet.rows:
        fix = "The header needs the columns state, a_NAME and u_NAME for each player, and to_state."
        raise InputError("", f"has no game table. {fix}")
    header = _Header(*sheet.rows[0])
    lines = [header.split(number, cells) for number, cells in sheet.rows[1:]]
    texts = (t for line in lines for t in (*line.payoffs, *(text for _, text in line.chances)))
    numbers = Numbers(sheet, texts)
    grouped: dict[str, list[_Line]] = {}
    for line in lines:
        grouped.setdefault(_key(line.state), []).append(line)
    deltas = grouped.pop("delta", [])
    by_state = {its[0].state: _respelt(its) for its in grouped.values()}
    if not by_state:
        raise InputError(f"line {header.number}", "has no rows of payoffs under it.")
    actions = {
        state: [
            list(dict.fromkeys(own)) for own in zip(*(line.actions for line in its), strict=True)
        ]
        for state, its in by_state.items()
    }
    sizes = np.max([[len(own) for own in row] for row in actions.values()], axis=0)
    for state, its in by_state.items():
        _check_profiles(state, actions[state], its)
    check_size("", len(by_state), sizes.tolist())
    if len(by_state) > 1 and not header.has_moves:
        fix = "Add a column to_state, or a column phi_NAME for each state."
        raise InputError(f"line {header.number}", f"does not say how the state moves. {fix}")
    reached = {_key(name) for line in lines for name, _ in line.chances}
    for state, (first, *_) in by_state.items():
        if len(by_state) > 1 and not any(first.actions) and _key(state) not in reached:
            problem = f'has no actions, and no row leads to its state "{state}". Remove it.'
            raise InputError(f"line {first.number}", problem)
    reader = _Reader(header.players, numbers, {name: k for k, name in enumerate(by_state)}, may_end)
    stages = [reader.stage(actions[state], its) for state, its in by_state.items()]
    if not header.has_moves:
        stages = [stages[0]._replace(transitions=None)]
    return assemble(header.players, stages, reader.discount(deltas, has_discount))


def _key(name: str) -> str:
    return name.casefold()


def _column(cell: str) -> tuple[str, str] | None:
    """A column's kind, and the player or state that it is for."""
    found = _COLUMN.fullmatch(cell)
    return found and ((found[1] or found[3]).lower().replace(" ", "_"), found[2] or "")


def _matching(name: str, known: Sequence[str] | dict[str, int]) -> str | None:
    """The known name that this is, in any letter case if no other is as near."""
    if name in known:
        return name
    near = [other for other in known if _key(other) == _key(name)]
    return near[0] if len(near) == 1 else None


class _Header:
    def __init__(self, number: int, cells: list[str]) -> None:
        self.number = number
        self._width = len(cells)
        self._columns: dict[str, dict[str, int]] = {
            kind: {} for kind in ("state", "a", "u", "phi", "to_state")
        }
        for position, cell in enumerate(cells):
            column = _column(cell)
            if column and self._columns[column[0]].setdefault(column[1], position) != position:
                raise self._fault(f'has the column "{cell}" twice. Keep one.')
        for kind, other in ("au", "ua"):
            for name in self._columns[kind]:
                if not _matching(name, self._columns[other]):
                    raise self._fault(f'has the column "{kind}_{name}", but no "{other}_{name}".')
        if not self._columns["state"]:
            raise self._fault(
                'has no column "state". Add it, with any one name if there is one state.'
            )
        self.players = list(self._columns["a"])
        if not self.players:
            raise self._fault("has no players. Add the columns a_NAME and u_NAME for each.")
        if self._columns["phi"] and self._columns["to_state"]:
            raise self._fault("has both to_state and phi_ columns. Keep one kind.")
        paid = self._columns["u"]
        self._payoffs = [paid[_matching(name, paid) or name] for name in self.players]
        self.has_moves = bool(self._columns["phi"] or self._columns["to_state"])

    def _fault(self, problem: str) -> InputError:
        return InputError(f"line {self.number}", problem)

    def split(self, number: int, cells: list[str]) -> _Line:
        if any(cells[self._width :]):
            fix = 'Put "quotes" around a cell that has a comma in it.'
            raise InputError(f"line {number}", f"has more cells than the header. {fix}")
        cells = cells + [""] * self._width
        if not (state := cells[self._columns["state"][""]]):
            raise InputError(f"line {number}", "has no state. Name it in every row.")
        chances = [(name, cells[k]) for name, k in self._columns["phi"].items() if cells[k]]
        for position in self._columns["to_state"].values():
            chances = list(_destinations(cells[position]))
        actions = tuple(cells[position] for position in self._columns["a"].values())
        return _Line(number, state, actions, [cells[k] for k in self._payoffs], chances)


def _destinations(text: str) -> Iterator[tuple[str, str]]:
    """A state, a list such as `s1: 0.3, s2: 0.7`, or nothing. What is no list is a name."""
    pairs, position = [], 0
    while found := _CHANCE.match(text, position):
        pairs.append((found[1].strip(), found[2]))
        position = found.end()
    yield from pairs if position == len(text) else [(text, "1")]


def _respelt(lines: list[_Line]) -> list[_Line]:
    """The lines, with each action in its first letter case, unless case tells actions apart."""
    spellings: list[dict[str, str]] = [{} for _ in lines[0].actions]
    profiles = [
        tuple(
            own.setdefault(_key(name), name)
            for own, name in zip(spellings, line.actions, strict=True)
        )
        for line in lines
    ]
    if len(set(profiles)) < len({line.actions for line in lines}):
        return lines
    return [line._replace(actions=profile) for line, profile in zip(lines, profiles, strict=True)]


def _check_profiles(state: str, actions: list[list[str]], lines: list[_Line]) -> None:
    def named(profile: tuple[str, ...]) -> str:
        return f'the profile ({", ".join(profile)}) in state "{state}"'

    first: dict[tuple[str, ...], int] = {}
    for line in lines:
        if any(not own and len(all_) > 1 for own, all_ in zip(line.actions, actions, strict=True)):
            raise InputError(f"line {line.number}", "has a blank action. Name it in every row.")
        if first.setdefault(line.actions, line.number) != line.number:
            problem = f"repeats {named(line.actions)}, from line {first[line.actions]}. Keep one."
            raise InputError(f"line {line.number}", problem)
    if missing := math.prod(map(len, actions)) - len(first):
        profile = next(other for other in itertools.product(*actions) if other not in first)
        more = f", and {missing - 1:,} more" if missing > 1 else ""
        fix = "Add it, or check the spelling of the actions."
        place = f"lines {lines[0].number} to {lines[-1].number}"
        raise InputError(place, f"{named(profile)} is missing{more}. {fix}")


class _Reader(NamedTuple):
    players: list[str]
    numbers: Numbers
    states: dict[str, int]
    may_end: bool

    def _payoffs(self, line: _Line) -> list[float]:
        cells = zip(self.players, line.payoffs, strict=True)
        return [self.numbers.read(f"line {line.number}, u_{name}", text) for name, text in cells]

    def stage(self, actions: list[list[str]], lines: list[_Line]) -> Stage:
        positions = [{name: k for k, name in enumerate(own)} for own in actions]
        lines = sorted(
            lines, key=lambda row: [*map(dict.__getitem__, positions, row.actions, strict=True)]
        )
        chances = np.zeros((len(lines), len(self.states)))
        for row, line in zip(chances, lines, strict=True):
            for name, text in line.chances:
                if not (state := _matching(name, self.states)):
                    problem = f'leads to "{name}", which has no rows. {suggest(name, self.states)}'
                    raise InputError(f"line {line.number}", problem)
                place = f"line {line.number}, the chance of {state}"
                row[self.states[state]] += self.numbers.read(place, text)
        if fault := faulty_chances(chances, self.may_end):
            raise InputError(f"line {lines[fault[0][0]].number}", fault[1])
        sizes = [len(own) for own in actions]
        payoffs = np.array([self._payoffs(line) for line in lines]).T.reshape(-1, *sizes)
        return Stage(lines[0].state, actions, payoffs, chances.reshape(*sizes, -1))

    def discount(self, lines: list[_Line], given_elsewhere: bool) -> list[float]:
        if not lines:
            if len(self.states) > 1 and not given_elsewhere:
                fix = 'Add a row whose state is "delta", with the factors under u_NAME.'
                raise InputError("", f"has no discount factors. {fix}")
            return [0.0] * len(self.players)
        if lines[1:]:
            problem = f"repeats the delta row, from line {lines[0].number}. Keep one."
            raise InputError(f"line {lines[1].number}", problem)
        factors = self._payoffs(lines[0])
        if not all(0 <= factor < 1 for factor in factors):
            problem = "has a discount factor that is not at least 0 and below 1."
            raise InputError(f"line {lines[0].number}", problem)
        return factors
