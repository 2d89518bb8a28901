"""A game as epsilon-greedy Q-learners meet it: each has a greedy action, and sometimes another.

As the step falls, an asynchronous learner's Q follows

    dQ(s, a)/dt = (long-run chance of s) (chance of playing a) (target(s, a) - Q(s, a))
    target(s, a) = E[payoff + discount max Q(next, .) | s, a]

where the mean is over the rivals' actions, exploration included. A synchronous learner's lacks the
second factor. A `regime` is [..., player, state]: the position of everyone's greedy action. Within
one regime the field is linear, and where the regime changes it jumps.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.games.tabular.dense import DenseGame
from restpoint.solvers.chains import long_run_matrix
from restpoint.solvers.tabular.decisions import improve

LEAST_LEAD = 1e-11  # of a strictly best action, as a share of a player's range of values


@dataclass(frozen=True, eq=False)
class TremblingGame:
    """Values are measured from `levels`, so that a common level of payoffs costs no digits."""

    model: DenseGame
    chances: Array  # [player, state, greedy action, action]: how each plays
    speeds: Array  # [player]: its step over the largest; 0 for a fixed player
    is_synchronous: Mask  # [player]

    @cached_property
    def learners(self) -> list[int]:
        return np.flatnonzero(self.speeds).tolist()

    @cached_property
    def options(self) -> Indexes:
        """[player, state]: how many actions can be greedy. A fixed player has one, its policy."""
        return np.where(self.speeds[:, None] > 0, self.model.counts, 1)

    @cached_property
    def allowed(self) -> Mask:
        """[player, state, action]: the actions that can be greedy."""
        return np.arange(self.model.shape[-1]) < self.options[..., None]

    @cached_property
    def updates(self) -> Array:
        """[player, state, greedy action, action]: the chance that a visit updates an entry."""
        every = self.model.allowed[:, :, None]
        return np.where(self.is_synchronous[:, None, None, None], every, self.chances)

    @cached_property
    def levels(self) -> Array:
        """[player]: what to add to values, to have them in the game's own terms."""
        model = self.model
        return model.middle / (1 - model.discount) * (not model.lasts_by_chance)

    @cached_property
    def rewards(self) -> Array:
        """[player, state, profile]: by its own action and its rivals' greedy ones."""
        payoffs = enumerate(self.model.centred.payoffs)
        return np.concatenate([self._trembled(own[None], i) for i, own in payoffs])

    @cached_property
    def moves(self) -> Array:
        """[player, state, profile, next state]: discounted chances, with profiles as `rewards`."""
        model = self.model
        each = [own * self._trembled(model.transitions, i) for i, own in enumerate(model.discount)]
        return np.ascontiguousarray(np.moveaxis(np.array(each), 1, -1))

    @cached_property
    def chain(self) -> Array:
        """[state, greedy profile, next state]. A game that ends begins again in any state."""
        model = self.model
        in_play = model.transitions + model.ending / model.state_count
        return np.ascontiguousarray(np.moveaxis(self._trembled(in_play), 0, -1))

    @cached_property
    def is_visited(self) -> Mask:
        """[state]: whether play comes back to it for ever, if the learners try every action."""
        anything = np.where(
            self.speeds[:, None, None] > 0, self.model.uniform, self.chances[:, :, 0]
        )
        return long_run_matrix(self.model.chain_in_play(anything)).max(axis=0) > 1e-100

    def _trembled(self, tables: Array, steady: int | None = None) -> Array:
        """[table, state, profile]: means of [table, state, a1, ..., aN] over everyone's play.

        The action of a `steady` player is taken as it is.
        """
        sizes, shape = self.model.sizes, tables.shape[:2]
        for i, size in enumerate(sizes):
            if i != steady:
                by_action = tables.reshape(*shape, math.prod(sizes[:i]), size, -1)
                tables = self.chances[i, :, None, :size, :size] @ by_action
        return tables.reshape(*shape, -1)

    def profiles(self, regimes: Indexes) -> Indexes:
        """[..., state]: the number of the joint greedy action."""
        return self.model.strides @ regimes

    def plays(self, regimes: Indexes) -> Array:
        """[..., player, state, action]: the chances of playing each action."""
        players, states = np.indices(self.options.shape)
        return self.chances[players, states, regimes]

    def chain_under(self, regimes: Indexes) -> Array:
        """[..., state, next state]: the chances of moving."""
        return self.chain[np.arange(self.model.state_count), self.profiles(regimes)]

    def decision(self, player: int, regimes: Indexes) -> tuple[Array, Array]:
        """A player's payoffs [..., state, action] and discounted moves, against these regimes."""
        model, stride = self.model, self.model.strides[player]
        others = self.profiles(regimes) - stride * regimes[..., player, :]
        actions = np.minimum(np.arange(model.shape[-1]), model.sizes[player] - 1)
        cells = np.arange(model.state_count)[:, None], others[..., None] + stride * actions
        return self.rewards[player][cells], self.moves[player][cells]

    def best_reply(self, player: int, regimes: Indexes) -> Indexes:
        """[..., state]: its best actions against the others' exploring policies."""
        payoffs, moves = self.decision(player, regimes)
        payoffs = np.where(self.allowed[player], payoffs, -np.inf)
        return improve(payoffs, moves, payoffs.argmax(axis=-1))[0]

    def margins(self, q: Array, excused: Mask) -> Array:
        """[batch]: the least lead of a greedy action, over the stakes and beyond rounding.

        `q` is [batch, player, state, action], and `excused` marks the greedy actions in it.
        """
        top = np.where(excused, q, np.inf).min(axis=-1)
        next_best = np.where(self.allowed & ~excused, q, -np.inf).max(axis=-1)
        leads = (top - next_best).min(axis=-1) / self.model.stakes
        return np.asarray((leads - LEAST_LEAD / (1 - self.model.discount)).min(axis=-1))


def q_under(payoffs: Array, moves: Array, greedy: Indexes) -> Array:
    """[..., state, action]: Q at its targets, if the actions `greedy` [..., state] are the best."""
    chosen = greedy[..., None]
    chain = np.take_along_axis(moves, chosen[..., None], axis=-2)[..., 0, :]
    worth = np.linalg.solve(
        np.eye(chain.shape[-1]) - chain, np.take_along_axis(payoffs, chosen, -1)
    )
    return payoffs + np.einsum("...sat,...t->...sa", moves, worth[..., 0])
