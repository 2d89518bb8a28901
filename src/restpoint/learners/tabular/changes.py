"""When a mixed policy counts as changed, for the rule that stops a run.

It has changed once any chance has moved by more than `CHANCE_MOVEMENT` from where it was at the
last change in that state.
"""

from dataclasses import replace

import numpy as np

from restpoint.core.arrays import Layout, Record
from restpoint.core.compiler import inline
from restpoint.engine.parts import Program
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.tabular.steps import copy_row

CHANCE_MOVEMENT = 0.05


def noting_changes(program: Program, model: TabularGame) -> Program:
    """The program, made to note its policy's last change unless it does so itself."""
    if program.last_change:
        return program
    layout: Layout = [("noted_policy", np.float64, model.shape[1:]), ("changed_in", np.int64)]
    return replace(
        program, layout=[*program.layout, *layout], last_change=_last_change, note_change=_note
    )


@inline
def _last_change(me: Record) -> int:
    return me.changed_in


@inline
def _note(me: Record, period: int, state: int) -> None:
    if me.changed_in == 0:
        for other in range(len(me.policy)):
            copy_row(me.policy[other], me.noted_policy[other])
        me.changed_in = period
    moved = 0.0
    for action in range(me.policy.shape[1]):
        moved = max(moved, abs(me.policy[state, action] - me.noted_policy[state, action]))
    if moved > CHANCE_MOVEMENT:
        copy_row(me.policy[state], me.noted_policy[state])
        me.changed_in = period
