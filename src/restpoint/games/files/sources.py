"""Finite games from files, and from the objects of other libraries, none of which is imported."""

from pathlib import Path
from typing import Any

import numpy as np

from restpoint.core import sheets
from restpoint.core.errors import InputError
from restpoint.core.files import reading
from restpoint.core.numbers import as_array
from restpoint.games.files.matrix import Reading, read_matrix
from restpoint.games.files.nfg import read_nfg
from restpoint.games.files.table import is_header, read_table
from restpoint.games.tabular.assembly import check_size, normal_form
from restpoint.games.tabular.dense import DenseGame

_SUFFIXES = (".nfg", ".csv", ".tsv", ".txt", ".xlsx")
# An attribute by which to know an object of pandas, pygambit, QuantEcon and Nashpy.
_MARKS = ("notna", "to_arrays", "payoff_profile_array", "support_enumeration")


def from_file(path: Path, may_end: bool, has_discount: bool, matrix: Reading | None) -> DenseGame:
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError("file", f"is of no known type. Use {', '.join(_SUFFIXES)}.", str(path))
    try:
        table = None if suffix == ".nfg" else sheets.from_file(path, "a game", is_header)
        if table is not None and not table.rows:
            return read_matrix(sheets.from_file(path, "a game"), matrix)
        if matrix:
            raise InputError("", f'is no payoff matrix. Remove matrix = "{matrix}".')
        if table is not None:
            return read_table(table, may_end, has_discount)
        with reading(path, sheets.MAX_BYTES, "a game"):
            return read_nfg(path.read_text(encoding="utf-8-sig"))
    except InputError as error:
        place = str(error) if error.field != str(path) else error.problem
        gap = ", " if error.field != str(path) and error.field[:4] in ("line", "cell") else " "
        raise InputError("file", f"{path}{gap}{place}") from None


def is_foreign(game: Any) -> bool:
    return any(hasattr(type(game), mark) for mark in _MARKS)


def from_object(game: Any, may_end: bool) -> DenseGame:
    if hasattr(game, "notna"):
        return read_table(sheets.from_frame(game, is_header), may_end)
    if hasattr(game, "to_arrays"):
        actions = [[_label(strategy) for strategy in player.strategies] for player in game.players]
        check_size("", 1, [len(own) for own in actions])
        payoffs = as_array("payoffs", np.array(game.to_arrays(), dtype=float))
        return normal_form(payoffs, actions, [_label(player) for player in game.players])
    if hasattr(game, "nums_actions"):
        check_size("", 1, game.nums_actions)
        return normal_form(as_array("payoffs", np.moveaxis(game.payoff_profile_array, -1, 0)))
    return normal_form(as_array("payoffs", list(game.payoff_matrices)))


def _label(part: Any) -> str:
    return str(getattr(part, "label", part))
