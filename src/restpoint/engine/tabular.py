"""The arena of every tabular game: payoffs from a table, and a rule for the state.

Payoffs are [stage, profile, player]. A `profile` numbers a joint action, with the first player's
action as its highest digit. The `stage` is the state in a stochastic game, and the demand shock in
a repeated one. A run starts in a uniformly drawn state, and so does a game again after it ends.
`engine/market.py` has the rule for markets whose state is more than what all firms remember.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes, Record
from restpoint.core.compiler import Step, inline, times
from restpoint.engine.parts import Arena, show_state
from restpoint.engine.random import normal, uniform

_CURVE_SNAPSHOTS = 128


@inline
def _with_other_action(world: Record, player: int, stride: int, action: int, other: int) -> int:
    return world.profile + (other - action) * stride


class Rules(NamedTuple):
    """How a tabular game is played: the tables that its steps read, and those steps.

    Two steps say what another action would have brought in the period just played.
    `instead(world, player, stride, action, other)` is the profile if the player, whose digit has
    the value `stride`, had chosen `other`. `next_value(world, player, state, profile, values)` is
    the expectation of `values` at what the player would then have observed next. It is None where
    the players take turns, or payoffs have noise.
    """

    tables: Mapping[str, NDArray[Any]]
    start: Step
    play: Step
    next_value: Step | None
    can_end: bool = False
    takes_turns: bool = False
    instead: Step = _with_other_action


def tabular_arena(
    rules: Rules, sizes: Sequence[int], shape: tuple[int, ...], level: Array, keeps_paths: bool
) -> Arena:
    """`shape` is [player, observation, action], and `level` is a typical payoff of each player.

    If the arena `keeps_paths`, results give mixed actions at every snapshot. Otherwise they give
    only the last actions, and the snapshots hold the sums from which learning curves are drawn.
    """
    players, observations, actions = shape
    tables = {**rules.tables, "sizes": np.array(sizes)}
    arena = Arena(
        players=players,
        action_type=np.int64,
        policy_shape=(observations, actions),
        layout=[
            *((name, np.int64) for name in ("state", "stage", "profile")),
            ("action_sums", np.float64, (players,)),
            *((name, table.dtype, table.shape) for name, table in tables.items()),
        ],
        values=tables,
        start=rules.start,
        play=rules.play,
        payoff_level=level,
        kept=("state",),
        can_end=rules.can_end,
        takes_turns=rules.takes_turns,
        earnings="profits" if "profits" in tables else "payoffs",
    )
    if keeps_paths:
        return arena
    return replace(
        arena,
        policy_shape=(observations,),
        policy_type=np.int8 if actions < 128 else np.int16,
        recorded=("earned", "action_sums"),
        snapshots=_CURVE_SNAPSHOTS,
    )


def moving_by_chance(
    payoffs: Array, successors: Indexes, cumulative: Array, can_end: bool, noise: Array | None
) -> Rules:
    """The next state is one of the `successors` of [state, profile], by their `cumulative` chances.

    What those leave of 1 ends the game. `noise` holds the payoffs' standard deviations.
    """
    tables = {"table": payoffs, "successors": successors.astype(np.int16), "cumulative": cumulative}
    play = _draw_successor if len(payoffs) > 1 or can_end else _stay
    if noise is not None and noise.any():
        return Rules(tables | {"noise": noise}, _start_anywhere, _with_noise(play), None, can_end)
    return Rules(tables, _start_anywhere, play, _mean_over_successors, can_end)


def moving_by_memory(
    payoffs: Array,
    chances: Array,
    grids: Array,
    sizes: tuple[int, ...],
    signals: Indexes | None,
    memory: int,
) -> Rules:
    """The state is the last `memory` public signals, which are the profiles unless they are listed.

    `chances` are those of the shocks, `grids` are [player, action] and `signals` [shock, profile].
    """
    tables = {"table": payoffs, "cumulative": chances.cumsum(), "grids": grids}
    if signals is None:
        return Rules(tables, *_remembering(sizes, payoffs.shape[1], memory, _profile_as_signal))
    steps = _remembering(sizes, int(signals.max()) + 1, memory, _listed_signal)
    return Rules({**tables, "signals": signals}, *steps)


@inline
def draw_from(world: Record, cumulative: Array) -> int:
    """An outcome, by the cumulative chances. A certain outcome takes no random number."""
    outcome = 0
    if len(cumulative) > 1:
        draw = uniform(world)
        for k in range(len(cumulative) - 1):
            outcome += cumulative[k] <= draw
    return outcome


@inline
def _enter(world: Record, state: int) -> None:
    world.state = state
    show_state(world, state)


@inline
def pay(world: Record, stage: int, profile: int) -> None:
    for player in range(len(world.payoffs)):
        # An unsigned index saves the test for a negative one.
        world.payoffs[player] = world.table[np.uint64(stage), np.uint64(profile), player]
    world.stage, world.profile = stage, profile


def _start_anywhere(world: Record) -> None:
    _enter(world, int(uniform(world) * len(world.table)))


@inline
def _stay(world: Record) -> None:
    profile = 0
    for player in range(len(world.actions)):
        profile = profile * world.sizes[player] + world.actions[player]
    pay(world, world.state, profile)


@inline
def _successor(world: Record, state: int, profile: int, outcome: int) -> int:
    """Where every state is listed, they are in order, which saves looking one up."""
    lists_all = world.cumulative.shape[2] == len(world.table)
    return outcome if lists_all else np.int64(world.successors[state, profile, outcome])  # type: ignore[return-value]


@inline
def _draw_successor(world: Record) -> None:
    _stay(world)
    state, profile = world.state, world.profile
    draw, outcome = uniform(world), 0
    for k in range(world.cumulative.shape[2]):
        outcome += world.cumulative[np.uint64(state), np.uint64(profile), k] <= draw
    world.ended = outcome == world.cumulative.shape[2]
    if world.ended:
        _start_anywhere(world)
    else:
        _enter(world, _successor(world, state, profile, outcome))


@inline
def _mean_over_successors(
    world: Record, player: int, state: int, profile: int, values: Array
) -> float:
    mean = below = 0.0
    for k in range(world.cumulative.shape[2]):
        chance = world.cumulative[state, profile, k] - below
        mean += times(chance, values[_successor(world, state, profile, k)])
        below = world.cumulative[state, profile, k]
    return mean


@cache
def _with_noise(play: Step) -> Step:
    @inline
    def play_with_noise(world: Record) -> None:
        play(world)
        for player in range(len(world.payoffs)):
            world.payoffs[player] += world.noise[world.stage, world.profile, player] * normal(world)

    return play_with_noise


@inline
def _listed_signal(world: Record, shock: int, profile: int) -> int:
    return world.signals[shock, profile]


@inline
def _profile_as_signal(world: Record, shock: int, profile: int) -> int:
    return profile


@cache
def _remembering(
    sizes: tuple[int, ...], signals: int, memory: int, signal: Step
) -> tuple[Step, Step, Step]:
    states, older = signals**memory, signals ** max(memory - 1, 0)

    @inline
    def next_state(world: Record, state: int, shock: int, profile: int) -> int:
        return state % older * signals + signal(world, shock, profile) if states > 1 else 0

    def start(world: Record) -> None:
        _enter(world, int(uniform(world) * states))

    @inline
    def play(world: Record) -> None:
        profile = 0
        for player in range(len(world.actions)):
            profile = profile * sizes[player] + world.actions[player]
            world.action_sums[player] += world.grids[player, np.uint64(world.actions[player])]
        shock = draw_from(world, world.cumulative)
        pay(world, shock, profile)
        _enter(world, next_state(world, world.state, shock, profile))

    @inline
    def next_value(world: Record, player: int, state: int, profile: int, values: Any) -> float:
        return values[next_state(world, state, world.stage, profile)]

    return start, play, next_value
