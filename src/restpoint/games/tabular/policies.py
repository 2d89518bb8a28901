"""Policies in a tabular game as users write them, and the two forms in which they are kept.

A player's policy is either [..., observation], the position of an action from 0, or
[..., observation, action], the chances of a mixed action.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.core.errors import InputError
from restpoint.core.numbers import as_array, as_lists, entry_name
from restpoint.core.settings import by_name, each, is_list
from restpoint.games.tabular.model import Names, TabularGame


def own_policy(field: str, given: Any, model: TabularGame, player: int) -> Array:
    """[state, action], from a list of chances or an action's name, for all states or for each.

    One position for each state will also do, as the results of Q-learners give it.
    """
    if given is None:
        return model.uniform[player]
    states, actions, counts = model.states, model.actions[player], model.counts[player]
    if _are_positions(given, counts):
        return as_chances(np.array(given), model.shape[-1])
    has_rows = is_list(given) and any(map(is_list, given))
    if (has_rows or isinstance(given, dict)) and len(states) < len(given) == model.state_count:
        return _where_it_moves(field, given, model, player)
    policy, moving = model.uniform[player], np.flatnonzero(counts > 1).tolist()
    if has_rows:
        if len(given) not in (len(states), len(moving)):
            raise InputError(field, f"has {len(given)} rows. Give {len(states)}, one per state.")
        listed = range(len(states)) if len(given) == len(states) else moving
        rows = {state: (entry_name(field, k), given[k]) for k, state in enumerate(listed)}
    elif isinstance(given, dict):
        rows = dict(enumerate(by_name(field, given, states, "state")))
    else:
        rows = dict.fromkeys(moving or [0], (field, given))
    known: dict[tuple[str, Names], Array] = {}
    for state, (place, row) in rows.items():
        if (key := (place, actions[state])) not in known:
            whose = model.players[player] + (f" in {states[state]}" if states[1:2] else "")
            known[key] = _mixed_action(place, row, actions[state], whose)
        policy[state, : counts[state]] = known[key]
    return policy


def _where_it_moves(field: str, given: Any, model: TabularGame, player: int) -> Array:
    """A policy by observation, from one that also lists the states in which the player waits."""
    by_state, moves = own_policy(field, given, model.in_full_view, player), model.moves[player]
    policy = by_state[model.first_states[player]]
    if (policy[model.observed[player, moves]] != by_state[moves]).any():
        fix = "With memory = 0 a firm sees none. Give one row for each thing that it observes."
        raise InputError(field, f"differs by state, where the firm cannot tell states apart. {fix}")
    return np.where(model.counts[player, :, None] > 1, policy, model.uniform[player])


def _are_positions(given: Any, counts: Indexes) -> bool:
    """Whole numbers that could also be the chances of one mixed action are taken for those."""
    if not (is_list(given) and len(given) == len(counts) > 1 and {*map(type, given)} == {int}):
        return False
    are_chances = sum(given) == 1 and len(given) == counts.max()
    return min(given) >= 0 and bool((counts > given).all()) and not are_chances


def _mixed_action(field: str, row: Any, names: Names, whose: str) -> Array:
    chances = as_array(field, row) if is_list(row) else 1.0 * (np.array(names) == str(row))
    if chances.ndim == 1 and not chances[len(names) :].any():
        chances = chances[: len(names)]
    if chances.shape != (len(names),) or chances.min() < 0 or abs(chances.sum() - 1) > 1e-6:
        fix = f"Give {len(names)} chances that sum to 1, or one of: {', '.join(names[:12])}."
        raise InputError(field, f"is no mixed action of {whose}. {fix}", row)
    return chances / chances.sum()


def as_chances(positions: NDArray[Any], actions: int) -> Array:
    return (positions[..., None] == np.arange(actions)).astype(float)


def is_pure(chances: Array) -> bool:
    return bool((chances.max(axis=-1) == 1).all())


def whole_policy(field: str, policy: Any, model: TabularGame) -> Array:
    policy = as_lists(policy)
    rows = each(field, policy if is_list(policy) else [policy], len(model.players), "player")
    return np.array([own_policy(entry_name(field, i), row, model, i) for i, row in enumerate(rows)])
