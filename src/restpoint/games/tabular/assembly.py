"""Puts a finite game together from its states, within the limits on size."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.numbers import MAX_ENTRIES
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import Names

MAX_PLAYERS = 12

_ROUNDING = 1e-6
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Stage(NamedTuple):
    """One state of a game."""

    name: str
    actions: Sequence[Sequence[str]]  # [player]
    payoffs: Array  # [player, a1, ..., aN]
    transitions: Array | None = None  # [a1, ..., aN, next state]; None stays in the only state


def check_size(field: str, states: int, sizes: Sequence[int]) -> None:
    """Refuse a game that is past the limits. `sizes` is each player's most actions in a state."""
    if len(sizes) > MAX_PLAYERS:
        raise InputError(field, f"has {len(sizes):,} players. Use at most {MAX_PLAYERS}.")
    entries = states * math.prod(map(int, sizes)) * (len(sizes) + states)
    if entries > MAX_ENTRIES:
        size = f"about 10^{math.log10(entries):.0f}" if entries > 1e12 else f"{entries:,}"
        problem = f"is too large for memory: its payoffs and transitions are {size} numbers"
        raise InputError(
            field, f"{problem}, and the limit is {MAX_ENTRIES:,}. Use fewer actions or states."
        )


def faulty_chances(rows: Array, may_end: bool) -> tuple[tuple[int, ...], str] | None:
    """The position of the first row of transition chances that is not valid, and what is wrong."""
    totals = rows.sum(axis=-1)
    short = (totals > 0) & (totals < 1 - _ROUNDING) & (not may_end)
    faulty = (rows < 0).any(axis=-1) | (totals > 1 + _ROUNDING) | short
    if not faulty.any():
        return None
    place = tuple(np.argwhere(faulty)[0].tolist())
    if rows[place].min() < 0:
        return place, f"has the chance {rows[place].min():g}. Give chances from 0 to 1."
    fix = ", or set may_end = true if the game ends with the rest" if short[place] else ""
    return place, f"has chances that sum to {totals[place]:.7g}. Make them sum to 1{fix}."


def numbered(count: int, prefix: str = "") -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def assemble(
    players: Sequence[str], stages: Sequence[Stage], discount: Sequence[float]
) -> DenseGame:
    """The stages must have been checked. Names that are blank or repeated are told apart."""
    sizes = np.max([stage.payoffs.shape[1:] for stage in stages], axis=0)
    payoffs = np.zeros((len(players), len(stages), *sizes))
    transitions = np.zeros((len(stages), len(stages), *sizes))
    for state, stage in enumerate(stages):
        cells: tuple[int | slice, ...] = (slice(None), state, *map(slice, stage.payoffs.shape[1:]))
        payoffs[cells] = stage.payoffs
        transitions[cells] = (
            1 if stage.transitions is None else np.moveaxis(stage.transitions, -1, 0)
        )
    totals = transitions.sum(axis=0)
    transitions /= np.where((abs(totals - 1) > 1e-14) & (totals >= 1 - _ROUNDING), totals, 1.0)
    return DenseGame(
        players=_distinct(players, "player "),
        states=_distinct((stage.name for stage in stages), "s"),
        actions=tuple(
            tuple(_distinct(stage.actions[i]) for stage in stages) for i in range(len(players))
        ),
        payoffs=payoffs,
        transitions=transitions,
        discount=np.array(discount, dtype=float),
    )


def normal_form(
    payoffs: Array, actions: Sequence[Sequence[str]] = (), players: Sequence[str] = ()
) -> DenseGame:
    stage = Stage("", actions or [numbered(size) for size in payoffs.shape[1:]], payoffs)
    return assemble(players or [""] * len(payoffs), [stage], [0.0] * len(payoffs))


def _distinct(names: Iterable[str], prefix: str = "") -> Names:
    found: dict[str, None] = {}
    for number, name in enumerate(names, start=1):
        name = " ".join(_UNPRINTABLE.sub(" ", name).split())
        name = name or f"{prefix}{number}"
        while name in found:
            name = f"{name} ({number})"
        found[name] = None
    return tuple(found)


def grid_labels(grid: Array) -> Names:
    """The names of a grid's points, with just enough digits to tell them apart."""
    named = (tuple(f"{point:z.{digits}g}" for point in grid) for digits in range(4, 18))
    return next(
        (names for names in named if len({*names}) == len(names)), tuple(map(str, range(len(grid))))
    )


def with_memory(game: DenseGame, memory: int) -> DenseGame:
    """A normal-form game, repeated by players who remember its last `memory` profiles.

    The state's lowest digit is the latest profile, which comes last in the state's name.
    """
    if len(game.states) > 1 or game.mean_ending:
        raise InputError(
            "memory", "needs a game with one state that never ends. Remove it.", memory
        )
    count = math.prod(game.sizes)
    check_size("memory", states := count**memory, game.sizes)
    profiles = [", ".join(names) for names in product(*(own for (own,) in game.actions))]
    next_states = (np.arange(states)[:, None] * count + np.arange(count)) % states
    return replace(
        game,
        states=_distinct("; ".join(past) for past in product(profiles, repeat=memory)),
        actions=tuple(own * states for own in game.actions),
        payoffs=game.payoffs.repeat(states, axis=1),
        transitions=np.eye(states)[:, next_states].reshape(states, states, *game.sizes),
    )
