"""The arena of a continuous game. Everyone sees the state and moves every period."""

import math
from functools import lru_cache

import numpy as np

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import Step, inline
from restpoint.engine.parts import Arena, Status, show_state
from restpoint.engine.random import normal, uniform
from restpoint.formulas.codegen import Expressions, on_scalars

_INVALID = int(Status.INVALID_OUTCOME)


def continuous_arena(stages: tuple[Expressions, ...], parameters: Array, level: Array) -> Arena:
    """Each state's formulas are the payoffs, their standard deviations, and the transitions."""
    return Arena(
        players=len(level),
        action_type=np.float64,
        policy_shape=(len(stages),),
        layout=[("states", np.int64), ("parameters", np.float64, parameters.shape)],
        values={"states": len(stages), "parameters": parameters},
        start=_start,
        play=_play_step(stages, len(level)),
        payoff_level=level,
    )


def _start(world: Record) -> None:
    show_state(world, int(uniform(world) * world.states))


@lru_cache(maxsize=64)
def _play_step(stages: tuple[Expressions, ...], players: int) -> Step:
    stage, states = on_scalars(stages), len(stages)

    @inline
    def play(world: Record) -> None:
        # Expected payoffs, then their standard deviations, then the chance of each next state.
        found = stage(world.observed[0], world.actions, world.parameters, world.parameters)
        for player in range(players):
            payoff = found[player]
            if found[players + player] != 0.0:
                payoff += found[players + player] * normal(world)
            world.payoffs[player] = payoff
            if not math.isfinite(payoff):
                world.status = _INVALID
        if states > 1:
            draw, total, following = uniform(world), 0.0, 0
            for state in range(states):
                total += found[2 * players + state]
                following += total <= draw
                if found[2 * players + state] < -1e-6:
                    world.status = _INVALID
            if not abs(total - 1) < 1e-6:
                world.status = _INVALID
            show_state(world, min(following, states - 1))

    return play
