"""The public record of play, which all fictitious players share as their belief.

Each player has a frequency in each state. After a visit in which it played a,

    frequency <- frequency + step (indicator of a - frequency).

The step is the player's own if it is a fictitious player, and otherwise 1 / visits.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from restpoint.core.arrays import Record
from restpoint.core.compiler import Step, inline
from restpoint.engine.parts import Arena
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.schedule import SCHEDULE, Schedule, rate
from restpoint.learners.tabular.base import Pace, TabularLearner

_PLAIN_AVERAGE = Pace(Schedule(power=1))
_TRACE = 1e-60  # keeps an unplayed action out of the subnormal numbers, which are slow


def frequency_paces(model: TabularGame, learners: Sequence[TabularLearner]) -> list[Pace]:
    """The pace of each player's frequency, or none at all if no player is fictitious."""
    own = [learner.variables(model, i).get("frequency") for i, learner in enumerate(learners)]
    return [pace or _PLAIN_AVERAGE for pace in own] if any(own) else []


def with_frequencies(model: TabularGame, learners: Sequence[TabularLearner]) -> Arena:
    """The game's arena, which also keeps the frequencies."""
    arena, paces = model.arena(), frequency_paces(model, learners)
    players, states, _ = model.shape
    steps = {name: [[getattr(pace.step, name)] for pace in paces] for name in Schedule.model_fields}
    return replace(
        arena,
        layout=[
            *arena.layout,
            ("frequency", np.float64, model.shape),
            ("visits", np.int64, (states,)),
            ("steps", SCHEDULE, (players, states)),
            ("last_step", np.float64, (players,)),
        ],
        values={**arena.values, "frequency": model.uniform, "steps": steps},
        play=_counting(arena.play),
        recorded=("frequency",),
    )


@cache
def _counting(play: Step) -> Step:
    @inline
    def play_and_count(world: Record) -> None:
        state = world.observed[0] if len(world.visits) > 1 else 0
        world.visits[state] += 1
        for player in range(len(world.actions)):
            step = world.last_step[player] = rate(world.steps[player, state], world.visits[state])
            frequency, played = world.frequency[player, state], world.actions[player]
            for action in range(len(frequency)):
                frequency[action] = frequency[action] * (1 - step) + (
                    step if action == played else _TRACE
                )
        play(world)

    return play_and_count
