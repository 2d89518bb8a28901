"""Finite games as a user gives them: by their arrays, a file, or another library's object."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import numpy as np
from pydantic import Field, model_serializer

from restpoint.core.errors import InputError
from restpoint.core.numbers import as_array, as_lists, describe, entry_name, extent
from restpoint.core.settings import IF_GIVEN, OneOrEach, Whole, by_name, each, is_list
from restpoint.games.files import sources
from restpoint.games.files.matrix import Reading
from restpoint.games.files.nfg import save_nfg
from restpoint.games.game import DISCOUNT_HELP, Discount, Game
from restpoint.games.tabular.assembly import (
    Stage,
    assemble,
    check_size,
    faulty_chances,
    numbered,
    with_memory,
)
from restpoint.games.tabular.dense import DenseGame

IN_FILE = ("payoffs", "transitions", "players", "states", "actions")

_DISCOUNT_WITH_MEMORY = 0.95  # as in a market on a grid
_MOST_SPELT_OUT = 50_000  # numbers, in the record of a study


class AnyFiniteGame(Game):
    """With a `memory`, a normal-form game is repeated, and its state is the last joint actions."""

    memory: Annotated[Whole | None, IF_GIVEN] = Field(
        None, ge=0, le=8, description="Give the periods of joint actions that players remember."
    )
    discount: Any = None

    @abstractmethod
    def stated(self) -> DenseGame:
        """The game before `memory` and `discount` are applied."""

    @cached_property
    def _stated(self) -> DenseGame:
        return self.stated()

    def build(self) -> DenseGame:
        model, discount = self._stated, self.discount
        if discount is None and self.memory and not model.discount.any():
            discount = _DISCOUNT_WITH_MEMORY
        if discount is not None:
            discounts = each("discount", discount, len(model.players), "player")
            model = replace(model, discount=np.array(discounts))
        return with_memory(model, self.memory) if self.memory else model

    def without_memory(self) -> dict[str, Any]:
        changes = {"game.memory": 0, "game.discount": self.model.discount.tolist()}
        return changes if self.memory else {}

    def write_nfg(self, path: str | PathLike[str], title: str = "") -> None:
        """Save a normal-form game in Gambit's format. A file with anyone's changes is refused."""
        if (states := len(self._stated.states)) > 1:
            raise InputError("game", f"has {states} states, and an .nfg file holds only one.")
        save_nfg(self._stated, title, Path(path))

    def as_arrays(self) -> FiniteGame:
        """The same game with its `payoffs`, `transitions` and names written out."""
        return FiniteGame(**self._arrays())

    def _arrays(self) -> dict[str, Any]:
        if not self.memory:
            return _settings(cast(DenseGame, self.model))
        one_period = replace(self._stated, discount=np.zeros(len(self.model.players)))
        repeated = {"memory": self.memory, "discount": self.model.discount.tolist()}
        return _settings(one_period) | repeated


class FiniteGame(AnyFiniteGame):
    """Give `payoffs` as [player][a1]...[aN], or a `file`.

    A stochastic game has `payoffs` and `transitions` ([a1]...[aN][next state]) for each state.
    """

    kind: Literal["finite"] = "finite"
    payoffs: Any = None
    transitions: Any = None
    file: Path | None = Field(None, description="Give the path of an .nfg, .csv or .xlsx file.")
    matrix: Reading | None = None
    discount: OneOrEach[Discount] | None = Field(None, description=DISCOUNT_HELP)
    may_end: bool = False
    players: list[str] | None = None
    states: list[str] | None = None
    actions: Any = None

    @classmethod
    def convert(cls, game: Any, may_end: bool = False) -> FiniteGame:
        """Converts a game of Nashpy, QuantEcon or pygambit, or an sGameSolver table in pandas."""
        if not sources.is_foreign(game):
            problem = "is no game of Nashpy, QuantEcon or pygambit, and no pandas table."
            raise InputError("", problem, type(game).__name__)
        return cls(**_settings(sources.from_object(game, may_end)))

    def stated(self) -> DenseGame:
        if self.file is None:
            if self.matrix:
                raise InputError("matrix", "says how to read a `file`. Remove it.", self.matrix)
            return self._from_arrays()
        for field in IN_FILE:
            if getattr(self, field) is not None:
                raise InputError(field, "cannot be combined with `file`. Keep one of the two.")
        return sources.from_file(self.file, self.may_end, self.discount is not None, self.matrix)

    @model_serializer(when_used="json")
    def _record(self) -> dict[str, Any]:
        """Saved results name the game itself, since its file may change or go."""
        model, settings = self._stated, {"kind": self.kind} | self._arrays()
        if model.payoffs.size + model.transitions.size > _MOST_SPELT_OUT:
            digest = hashlib.sha256(model.payoffs.tobytes() + model.transitions.tobytes())
            settings |= {"payoffs": f"sha256 {digest.hexdigest()}", "transitions": None}
        return as_lists(settings)

    def _from_arrays(self) -> DenseGame:
        if self.payoffs is None:
            example = "[[[3, 0], [5, 1]], [[3, 5], [0, 1]]]"
            fix = f"Give a table for each player, as in {example}, or a `file`."
            raise InputError("payoffs", f"missing. {fix}")
        states = self._state_names()
        if self.transitions is None:
            parts = [("payoffs", self.payoffs)]
        else:
            parts = _by_state("payoffs", self.payoffs, states)
        sizes = zip_longest(*(extent(table)[1:] for _, table in parts), fillvalue=1)
        check_size("payoffs", len(states), [*map(max, sizes)])
        tables = [_payoff_table(*part) for part in parts]
        players = self.players or [""] * len(tables[0])
        _check_names("players", self.players, len(tables[0]))
        for (field, _), table in zip(parts, tables, strict=True):
            if len(table) != len(players):
                raise InputError(field, f"has {len(table)} players, not {len(players)}.")
        if len(states) > 1 and self.discount is None:
            raise InputError("discount", f"missing. {DISCOUNT_HELP}")
        names = by_name("actions", self.actions, states, "state")
        stages = [
            Stage(state, _action_names(*actions, table.shape[1:]), table)
            for state, actions, table in zip(states, names, tables, strict=True)
        ]
        if self.transitions is not None:
            for k, moves in enumerate(_by_state("transitions", self.transitions, states)):
                shape = (*tables[k].shape[1:], len(states))
                stages[k] = stages[k]._replace(transitions=self._chances(*moves, shape))
        return assemble(players, stages, [0.0] * len(players))

    def _state_names(self) -> list[str]:
        by_key = isinstance(self.payoffs, Mapping)
        if self.transitions is None:
            if by_key or len(self.states or ()) > 1:
                fix = "Give each state's chances of moving, as [a1]...[aN][next state]."
                raise InputError("transitions", f"missing. {fix}")
            return self.states or ["s1"]
        if not (by_key or is_list(self.payoffs)) or not len(self.payoffs):
            raise InputError("payoffs", "should have an entry for each state.", self.payoffs)
        _check_names("states", self.states, len(self.payoffs))
        return self.states or (
            [*map(str, self.payoffs)] if by_key else numbered(len(self.payoffs), "s")
        )

    def _chances(self, field: str, value: Any, shape: tuple[int, ...]) -> Any:
        chances = as_array(field, value)
        if chances.shape not in (shape, shape[-1:]):
            wanted = f"{describe(shape)}, as [a1]...[aN][next state]"
            fix = f"Give {wanted}, or one list of {shape[-1]} for all profiles."
            raise InputError(field, f"is {describe(chances.shape)}. {fix}")
        if fault := faulty_chances(chances, self.may_end):
            raise InputError(entry_name(field, *fault[0]), fault[1])
        return np.broadcast_to(chances, shape)


def _by_state(field: str, value: Any, states: list[str]) -> list[tuple[str, Any]]:
    if isinstance(value, Mapping):
        return by_name(field, {str(key): part for key, part in value.items()}, states, "state")
    parts = each(field, list(value) if is_list(value) else [value], len(states), "state")
    return [(entry_name(field, state), part) for state, part in enumerate(parts)]


def _payoff_table(field: str, value: Any) -> Any:
    table = as_array(field, value)
    if table.ndim < 2 or table.ndim != len(table) + 1:
        fix = (
            "Give [player][a1]...[aN]: for two players, two matrices with player 1's actions as "
            "the rows of both. With `transitions`, give that for each state."
        )
        raise InputError(field, f"is {describe(table.shape)}. {fix}")
    return table


def _check_names(field: str, names: Any, count: int) -> None:
    if names is None:
        return
    if not is_list(names) or len(names) != count or any(map(is_list, names)):
        raise InputError(field, f"should be a list of {count} names.", names)
    if len({*map(str, names)}) < count:
        raise InputError(field, "repeats a name. Give each its own.", names)


def _action_names(field: str, value: Any, sizes: tuple[int, ...]) -> list[list[str]]:
    """Each player's names of actions, from one list for all players or a list for each."""
    if value is None:
        return [numbered(size) for size in sizes]
    nested = is_list(value) and any(map(is_list, value))
    lists = each(field, list(value), len(sizes), "player") if nested else [value] * len(sizes)
    for player, (names, size) in enumerate(zip(lists, sizes, strict=True)):
        _check_names(entry_name(field, player) if nested else field, names, size)
    return [[*map(str, names)] for names in lists]


def _settings(model: DenseGame) -> dict[str, Any]:
    """The settings of a `FiniteGame` that builds this model."""
    cells = [(slice(None), *model.cells(state)) for state in range(len(model.states))]
    payoffs = [model.payoffs[index] for index in cells]
    actions = [[list(row[state]) for row in model.actions] for state in range(len(cells))]
    settings = {"players": list(model.players), "states": list(model.states)}
    if len(cells) == 1 and not model.discount.any():
        return settings | {"actions": actions[0], "payoffs": payoffs[0]}
    return settings | {
        "actions": dict(zip(model.states, actions, strict=True)),
        "discount": model.discount.tolist(),
        "may_end": bool(model.ending.any()),
        "payoffs": payoffs,
        "transitions": [np.moveaxis(model.transitions[index], 0, -1) for index in cells],
    }
