"""What the engine puts together: an arena, and a program for each player.

Steps work on one record, for one run. They use scalar loops and `math`, and keep scratch space in
the record: no allocation, array expressions or `linalg`. Periods count from 1.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Layout, Record
from restpoint.core.compiler import Step, inline


class Status(IntEnum):
    """How a run ended. A step may set a fault, which stops the run."""

    COMPLETED = 0
    INVALID_OUTCOME = 1  # a payoff was not finite, or the transitions were not probabilities
    DIVERGED = 2  # a policy was not finite, or was no mixed action
    CONVERGED = 3  # no policy changed for as long as the stopping rule asks
    PERIOD_LIMIT = 4  # that rule had not been met by the last period

    @classmethod
    def labels(cls, codes: NDArray[np.int64]) -> NDArray[np.str_]:
        return np.array([status.name.lower().replace("_", "-") for status in cls])[codes]

    @classmethod
    def is_sound(cls, codes: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.isin(codes, [cls.INVALID_OUTCOME, cls.DIVERGED], invert=True)


@dataclass(frozen=True)
class Arena:
    """A game, for play. Its record, `world`, also has a random stream and these fields:

    observed[player]  what each player sees of the state
    moving[player]    whether each player acts now; if not, its last action stands
    ended             whether the game has just ended, and begun again
    earned[player]    the sum so far of each player's payoffs, less its `payoff_level`
    actions[player], payoffs[player], status

    `start(world)` sets `observed` and `moving` for period 1. `play(world)` turns `actions` into
    `payoffs`, and sets them for the next period.

    Where players take turns, each learns once a round, just before its next move. Its payoff is
    then the discounted sum since its last move. Such an arena needs the fields of `turn_fields`.
    """

    players: int
    action_type: type
    policy_shape: tuple[int, ...]  # of one player's policy in the results
    layout: Layout
    values: Mapping[str, Any]
    start: Step
    play: Step
    payoff_level: Array | float = 0.0  # a typical payoff; sums from this level keep their digits
    recorded: tuple[str, ...] = ()  # fields to keep at each snapshot
    kept: tuple[str, ...] = ()  # fields to keep at the end
    takes_turns: bool = False  # if not, `moving` is never read
    can_end: bool = False  # if not, `ended` is never read
    earnings: str = "payoffs"  # the field that `earned` sums, if learners are paid something else
    policy_type: type = np.float64
    snapshots: int | None = None  # if a number is given, nothing of a learner is recorded


def turn_fields(discount: Array) -> dict[str, NDArray[Any]]:
    """For each player: what it saw at its last move, and what it has earned since."""
    return {
        "discount": discount,
        "moved_in": np.full(len(discount), -1),
        "round_payoffs": np.zeros(len(discount)),
        "round_weights": np.ones(len(discount)),
    }


@inline
def show_state(world: Record, state: int) -> None:
    for player in range(len(world.observed)):
        world.observed[player] = state


@dataclass(frozen=True)
class Hook:
    """Python code that runs on a whole batch, between blocks of `every` periods.

    `call(memories, histories, period)` gets one player's records and histories, [run].
    """

    every: int
    call: Callable[[Record, Array, int], None]
    compiles: bool = False  # on its first call with each size of batch
    on_gpu: Callable[[Record, Array, int], None] | None = None  # the same, with its work done there


@dataclass(frozen=True)
class Program:
    """A learner, for play. Its record, `me`, also has a random stream, its current `policy`, and
    a flag `diverged` that stops the run.

        start(me)
        act(me, state, period) -> action
        learn(me, period, state, action, payoff, next_state, *needs)

    A state is what the player observes, and `next_state` is -1 if the game has ended. A learner
    sees no more unless it `needs` everyone's `policies` as the period began, or the `world`. The
    steps of an `informed` learner all get the world, last. Its `past` is an array of
    `history_length` floats, for memory that grows with the periods, and is arbitrary until written.
    """

    layout: Layout
    values: Mapping[str, Any]
    start: Step
    act: Step
    learn: Step
    needs: tuple[Literal["past", "policies", "world"], ...] = ()
    history_length: int = 0
    hook: Hook | None = None
    informed: bool = False
    policy: tuple[type, tuple[int, ...]] | None = None  # its type and shape, if not the arena's
    recorded: tuple[str, ...] = ()  # fields to keep at each snapshot, beside the policy
    kept: tuple[str, ...] = ()  # fields to keep at the end
    can_diverge: bool = True
    checked: bool = False  # whether it has steps that a user wrote
    last_change: Step | None = None  # `last_change(me)`: the last period that changed its policy
    note_change: Step | None = None  # `note_change(me, period, state)` is called after `learn`
