"""Runs whose steps are so small that every variable stays put, to measure the updates there.

The mean update per unit step must be the field: that is the conformance check. Its covariance is
the noise that sets the rates.
"""

from collections.abc import Mapping

import numpy as np

from restpoint.core.arrays import Array, Record
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.custom import explaining_rules
from restpoint.learners.schedule import SCHEDULE
from restpoint.learners.tabular.greedy.system import are_greedy
from restpoint.learners.tabular.ode import LearningODE
from restpoint.study.matchup import matchup_of
from restpoint.study.study import Study

_STEP = 1e-9
_NO_NOISE = 1e-9


def measured_noise(study: Study, policy: Array) -> Array:
    """The covariance of a period's updates at a rest point, to about 2%."""
    settling, periods = 1000, 256
    means, _ = updates(study, policy, 5000, settling, periods, at_rest=True)
    return periods * np.atleast_2d(np.cov(means.T)) * (means.std(axis=0).max() > _NO_NOISE)


def updates(
    study: Study,
    policy: Array,
    runs: int,
    settling: int,
    periods: int,
    at_rest: bool = False,
    first_q: Mapping[int, Array] | None = None,
) -> tuple[Array, Array]:
    """[run, coordinate]: the mean update per unit step from this policy, and where it was made.

    Q-learners start from `first_q`, which is by player.
    """
    matchup, ode = matchup_of(study, settling + periods), finite_ode(study)
    batch, histories = matchup.new_batch(0, range(runs))
    for name, own in zip(matchup.player_keys, policy, strict=True):
        if "draws_start" in batch[name].dtype.names:
            batch[name]["draws_start"], batch[name]["policy"] = False, own
    for player, first in (first_q or {}).items():
        memories = batch[matchup.player_keys[player]]
        memories["q"], memories["spread"] = np.where(np.isfinite(memories["q"]), first, -np.inf), 0
    for owner in ("world", *matchup.player_keys):
        _freeze(batch[owner], every_step=ode is not None)

    def held(player: int, name: str) -> Record:
        return (
            batch["world"][name][:, player]
            if name == "frequency"
            else batch[matchup.player_keys[player]][name]
        )

    def advance(since: int, until: int) -> Array:
        with explaining_rules(study.player_learners):
            matchup.advance(batch, histories, since, until)
        if ode:
            return ode.pack(
                {(block.player, block.name): held(block.player, block.name) for block in ode.blocks}
            )
        if first_q:
            return np.hstack([held(i, "q")[:, np.isfinite(held(i, "q")[0])] for i in first_q])
        return np.hstack([batch[name]["policy"] for name in matchup.player_keys])

    advance(0, 0)
    if ode and at_rest:
        for (player, name), entries in ode.unpack(ode.lift(policy[None], at_rest=True)).items():
            held(player, name)[...] = entries
    before, after = advance(0, settling), advance(settling, settling + periods)
    return (after - before) / (_STEP * periods), before


def finite_ode(study: Study) -> LearningODE | None:
    """The ODE of tabular learners, unless it is the inclusion of epsilon-greedy Q-learners."""
    model, learners = study.model, study.player_learners
    if not isinstance(model, TabularGame) or are_greedy(learners):
        return None
    return LearningODE(model.dense, learners)


def _freeze(memories: Record, every_step: bool) -> None:
    """A finite game's ODE has every variable. In a continuous one, all but policies must settle."""
    for name in memories.dtype.names:
        is_step = name == "step" or (every_step and "step" in name)
        if is_step and memories[name].dtype == SCHEDULE:
            memories[name] = np.zeros((), SCHEDULE)
            memories[name]["scale"] = _STEP
