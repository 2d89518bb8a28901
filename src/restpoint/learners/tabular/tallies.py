"""What a Q-learner also keeps when its run is to be matched with the prediction.

That is its last Q and, in a small game, for how long each action was greedy late in the run.
"""

from dataclasses import replace

import numpy as np

from restpoint.core.arrays import Array, Indexes, Layout, Record
from restpoint.core.compiler import inline
from restpoint.engine.parts import Program
from restpoint.games.tabular.model import TabularGame
from restpoint.games.tabular.policies import as_chances

MOST_TALLIED = 1000  # entries of one learner's Q


def inspected(program: Program, model: TabularGame, periods: int) -> Program:
    """A Q-learner's program, which keeps `q`, and tallies the second half of the periods."""
    _, states, actions = model.shape
    if states * actions > MOST_TALLIED:
        return replace(program, kept=(*program.kept, "q"))
    layout: Layout = [
        ("tally", np.int64, (states, actions)),
        *((name, np.int64, (states,)) for name in ("tallied_until", "tallied_action")),
    ]
    return replace(
        program,
        layout=[*program.layout, *layout],
        values={**program.values, "tallied_until": periods // 2, "tallied_action": -1},
        kept=(*program.kept, "q", "tally", "tallied_until"),
        note_change=_tally,
    )


def late_shares(tally: Indexes, until: Indexes, policy: Indexes, periods: Indexes) -> Array:
    """[run, state, action]: shares of the tallied time. A run that ended before it has its last."""
    since = np.maximum(periods[:, None] - until, 0) + 1e-9
    held = tally + since[..., None] * as_chances(policy, tally.shape[-1])
    return np.asarray(held / held.sum(axis=-1, keepdims=True))


@inline
def _tally(me: Record, period: int, state: int) -> None:
    if me.tallied_action[state] != me.policy[state]:
        if period > me.tallied_until[state] and me.tallied_action[state] >= 0:
            me.tally[state, me.tallied_action[state]] += period - me.tallied_until[state]
            me.tallied_until[state] = period
        me.tallied_action[state] = me.policy[state]
