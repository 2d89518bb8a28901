"""Policies at play in any tabular game, where each player either mixes or does not."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.evaluation.play import Options, Play, rivals_mean
from restpoint.games.tabular.model import TabularGame
from restpoint.solvers.tabular.joint_actions import JointActions


def tabular_play(model: TabularGame, policies: Sequence[NDArray[Any]]) -> Play:
    """The `shares` of time are left for the caller to fill in.

    Where actions are not numbers, impulse responses show payoffs.
    """
    runs, actions, joint = len(policies[0]), model.shape[-1], JointActions(model, policies)
    levels = model.rewards if model.levels is None else model.levels
    usual_levels = joint.mean(levels)

    def options(i: int) -> Options:
        free, best = JointActions(model, policies, free=i), model.best_rewards
        allowed = np.tile(model.allowed[i, model.observed[i]], (runs, 1))
        own = policies[i][:, model.observed[i]]
        if own.ndim == 2:
            own = (own[..., None] == np.arange(actions)).astype(np.float32)

        def by_action(table: Array) -> Array:
            return free.mean(table).reshape(allowed.shape)

        if model.levels is None:
            rivals = by_action(rivals_mean(levels, i))
        else:
            rivals = np.broadcast_to(rivals_mean(usual_levels, i)[:, None], allowed.shape)
        return Options(
            rewards=np.where(allowed, by_action(model.rewards[..., i]), -np.inf),
            moves=free.transitions(),
            policy=own.reshape(allowed.shape) * allowed,  # a frequency has a trace of every action
            levels=by_action(levels[..., i]),
            rival_levels=rivals,
            moving=np.tile(model.moves[i] & (model.counts[i, model.observed[i]] > 1), runs),
            listed=actions,
            best_rewards=None if best is None else joint.mean(best[..., i] - model.middle[i]),
        )

    payoffs, level = joint.mean(model.rewards), None if model.mean_ending else model.middle
    measures = {name: joint.mean(table) for name, table in model.measures.items()}
    chain, shares = joint.transitions(), np.empty(0)
    return Play(
        runs, model.discount, chain, shares, payoffs, usual_levels, options, level, measures
    )


def are_mixed_actions(policy: Array, model: TabularGame, starts: Indexes) -> Mask:
    """[run, player, state, action]: the valid chances, in the runs whose start exists."""
    sums_to_one = np.abs(policy.sum(axis=-1, keepdims=True) - 1) < 1e-6
    exists = (model.allowed | (policy == 0)) & (starts < model.state_count)[:, None, None, None]
    return (policy >= 0) & sums_to_one & exists


def named_axes(model: TabularGame) -> xr.Dataset:
    """The axes of mixed policies. Actions count from 1, and one that is missing has no name."""
    most = model.shape[-1]
    names = [[own + ("",) * (most - len(own)) for own in row] for row in model.actions]
    axes = {"player": [*model.players], "state": [*model.states], "action": np.arange(1, most + 1)}
    return xr.Dataset(coords=axes | {"action_name": ((*axes,), np.array(names))})
