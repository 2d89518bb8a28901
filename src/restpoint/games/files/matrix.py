"""A two-player game as a payoff matrix from a spreadsheet. The first player chooses the row.

A cell holds both payoffs, or two cells side by side do, or each player has a matrix of its own. A
lone matrix of single numbers needs a `Reading` to give the second player's payoffs.
"""

import re
from typing import Literal

import numpy as np

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.sheets import Numbers, Sheet
from restpoint.games.files.blocks import Block, as_pair, find_blocks, is_surely_pair
from restpoint.games.tabular.assembly import check_size, normal_form
from restpoint.games.tabular.dense import DenseGame

Reading = Literal["pairs", "zero-sum", "symmetric", "common"]

_READINGS = 'matrix = "zero-sum", "symmetric" or "common"'


def read_matrix(sheet: Sheet, reading: Reading | None) -> DenseGame:
    blocks = find_blocks(sheet)
    if not blocks:
        fix = "Give a payoff matrix, or the columns state, a_NAME and u_NAME for each player."
        raise InputError("", f"has no game table. {fix}")
    if len(blocks) > 2:
        raise InputError(f"line {blocks[2].rows[0][0]}", "starts a third matrix. Keep two at most.")
    first = blocks[0]
    check_size("", 1, [len(first.rows), len(first.rows[0][1])])
    if len(blocks) == 1 and _has_pairs(first, sheet.mark, reading):
        blocks = _unpaired(first)
    elif len(blocks) == 1 and 2 * len(first.column_names) == len(first.rows[0][1]):
        blocks = [first._replace(rows=[(n, row[k::2]) for n, row in first.rows]) for k in (0, 1)]
    if len(blocks) == 2 and reading not in (None, "pairs"):
        raise InputError("", f'has both players\' payoffs. Remove matrix = "{reading}".')
    numbers = Numbers(
        sheet, (cell for block in blocks for _, cells in block.rows for cell in cells)
    )
    payoffs = [_payoffs(block, numbers) for block in blocks]
    second = _aligned(payoffs[1], *blocks) if blocks[1:] else _implied(payoffs[0], first, reading)
    names = first.row_names, first.column_names
    actions = [own or [""] * size for own, size in zip(names, second.shape, strict=True)]
    players = first.corner.split("\\")
    return normal_form(
        np.array([payoffs[0], second]), actions, players if len(players) == 2 else []
    )


def _has_pairs(block: Block, mark: str, reading: Reading | None) -> bool:
    cells = [cell for _, row in block.rows for cell in row]
    if any(map(is_surely_pair, cells)):
        return True
    if not all(map(as_pair, cells)) or reading not in (None, "pairs"):
        return False
    if not reading and (
        mark == "," or all(re.fullmatch(r".?\d{1,3},\d{3}", cell) for cell in cells)
    ):
        problem = f'has "{cells[0]}", which could be one number or two'
        fix = f'Set matrix = "pairs" for two, or {_READINGS} for one.'
        raise InputError(f"line {block.rows[0][0]}", f"{problem}. {fix}")
    return True


def _unpaired(block: Block) -> list[Block]:
    def split(number: int, cell: str) -> list[str]:
        if not (pair := as_pair(cell)):
            raise InputError(f"line {number}", 'is not two payoffs. Write, say, "3, 0".', cell)
        return pair

    pairs = [(number, [split(number, cell) for cell in cells]) for number, cells in block.rows]
    return [
        block._replace(rows=[(n, [cell[k] for cell in row]) for n, row in pairs]) for k in (0, 1)
    ]


def _payoffs(block: Block, numbers: Numbers) -> Array:
    number, cells = block.rows[0]
    if block.column_names and len(block.column_names) != len(cells):
        sizes = f"has {len(cells)} payoffs under {len(block.column_names)} names"
        raise InputError(f"line {number}", f"{sizes}. Give each column a name and a payoff.")
    return np.array([[numbers.read(f"line {n}", pair) for pair in row] for n, row in block.rows])


def _order(names: list[str], wanted: list[str]) -> list[int] | None:
    """Where each wanted name is among the same names, in any letter case."""
    if names == wanted:
        return [*range(len(names))]
    given, keys = ([name.casefold() for name in part] for part in (names, wanted))
    return [*map(given.index, keys)] if sorted({*given}) == sorted(keys) == sorted(given) else None


def _aligned(payoffs: Array, first: Block, second: Block) -> Array:
    rows = _order(second.row_names, first.row_names)
    columns = _order(second.column_names, first.column_names)
    if rows is None or columns is None or payoffs.shape != np.shape([row for _, row in first.rows]):
        fix = "Give it the same rows and columns."
        raise InputError(f"line {second.rows[0][0]}", f"starts a matrix unlike the first. {fix}")
    if first.corner != second.corner and "\\" in first.corner and "\\" in second.corner:
        fix = "Give both matrices the first player's actions as rows."
        raise InputError(f"line {second.rows[0][0]}", f"has other players in its corner. {fix}")
    return payoffs[np.ix_(rows, columns)] if rows else payoffs


def _implied(payoffs: Array, block: Block, reading: Reading | None) -> Array:
    """No reading is needed where zero-sum and symmetric agree, as in rock-paper-scissors."""
    order = _order(block.column_names, block.row_names) or [*range(payoffs.shape[1])]
    mirrored = None
    if len(payoffs) == len(order):
        mirrored = payoffs[:, order].T[:, np.argsort(order)]
    if reading == "zero-sum" or (not reading and np.array_equal(mirrored, -payoffs)):  # type: ignore[arg-type]
        return 0.0 - payoffs
    if reading == "common":
        return payoffs
    if reading != "symmetric":
        fix = f'Write both in each cell, as in "3, 0", or set {_READINGS}.'
        raise InputError("", f"has only one player's payoffs. {fix}")
    if mirrored is None:
        raise InputError("", "is not square, so it cannot be symmetric.")
    return mirrored
