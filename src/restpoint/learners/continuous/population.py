"""The limit of the actor-critic's aim: the best action of the critic's population fit.

As windows grow, the fits tend to theta*(x) and eta*(x), which minimise the population criteria
(Possnig, Lemmas 6 and 7). Their best action, less the true best response, is the bias g. Their
derivatives in x follow from the normal equations and the score, by the implicit function theorem.

Axes: b batch, s state, j player, t and u next state, k and m power of the scaled action z.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from restpoint.core.arrays import Array, Mask, Record
from restpoint.core.compiler import compile_for_each
from restpoint.core.records import new_records
from restpoint.games.continuous.model import ContinuousModel
from restpoint.learners.continuous.critic import (
    MOVE_RIDGE,
    critic_grid,
    critic_layout,
    fit_state,
    plan_with_critic,
)
from restpoint.learners.continuous.exploration import uniform_rule
from restpoint.learners.continuous.moments import Moments, converged_moments, powers
from restpoint.solvers.continuous.best_response import planner_values
from restpoint.solvers.continuous.field import Aim
from restpoint.solvers.continuous.response import Local, Response

_SAMPLES = 1e12  # the population's weight against the critic's ridge
_OWN_NODES = (40, 96, 256)  # for the fitted transitions' own integral, by version


def population_aim(
    model: ContinuousModel,
    player: int,
    exploration: tuple[float, ...],
    payoff_degree: int,
    transition_degree: int,
) -> Aim:
    degrees = payoff_degree, transition_degree
    versions = converged_moments(model, exploration, max(degrees))
    layout = critic_layout(len(model.states), *degrees, nodes=1 + _OWN_NODES[-1])
    layout.append(("greedy", np.float64, (len(model.states),)))
    responders = []
    for moments, count in zip(versions, _OWN_NODES, strict=True):
        grid = critic_grid(*degrees) * (count // _OWN_NODES[0])
        blank = new_records(1, layout, planner_values(model, player, grid) | {"tolerance": 1e-8})
        # Node 0 is the policy's own action, and the rest are exploration's.
        nodes, weights = uniform_rule(count)
        blank["node_count"], blank["nodes"][0, 1 : 1 + count] = 1 + count, nodes
        chances = np.append(1 - exploration[player], exploration[player] * weights)
        blank["weights"][0, : 1 + count] = _SAMPLES * chances
        responders.append(CriticResponder(moments, player, blank))
    return Aim(responders)


def _fit_and_plan(me: Record) -> None:
    for state in range(len(me.greedy)):
        me.nodes[0] = me.greedy[state]
        fit_state(me, state)
    plan_with_critic(me)


class CriticResponder:
    def __init__(self, moments: Moments, player: int, blank: Record) -> None:
        self._moments, self._player, self._blank = moments, player, blank
        self._kernel = compile_for_each(_fit_and_plan, blank)
        # Every fit starts from that at the middle of the box, so none depends on an earlier call.
        middle = moments.model.in_every_state(moments.model.middle[None])
        blank["move_fit"] = self(middle, middle[:, player]).plans["move_fit"]

    def __call__(self, policy: Array, pivot: Array) -> Response:
        critics = self._blank.repeat(len(policy))
        critics["greedy"] = self._moments.scaled(self._player, policy[:, self._player])
        critics["pivot"] = pivot
        sums = _split(_SAMPLES * self._moments.at(self._player, policy), critics)
        critics["power_sums"], critics["payoff_sums"], critics["move_sums"] = sums
        self._kernel(critics)
        return Response(critics, _Fit(self._moments, self._player, policy, critics).local)


def _split(moments: Array, critics: Record) -> tuple[Array, Array, Array]:
    """The power, payoff and move sums, cut to the critic's degrees."""
    lengths = [critics[name].shape[-1] for name in ("power_sums", "payoff_sums", "move_sums")]
    return (
        moments[..., 0, : lengths[0]],
        moments[..., 1, : lengths[1]],
        moments[..., 2:, : lengths[2]],
    )


def _softmax_change(chances: Array, tilt: Array) -> Array:
    """The change in chances [..., t] when their log odds change by `tilt`."""
    return chances * (tilt - (chances * tilt).sum(axis=-1, keepdims=True))


def _softmax_bend(chances: Array, first: Array, second: Array, both: Array) -> Array:
    """The second derivative, given the log odds' derivative each way and their mixed one."""
    first, second = (t - (chances * t).sum(axis=-1, keepdims=True) for t in (first, second))
    return _softmax_change(chances, both + first * second)


@dataclass(frozen=True)
class _Fit:
    """Fitted critics, as a model that can be differentiated."""

    moments: Moments
    player: int
    policy: Array
    critics: Record

    def local(self, actions: Array) -> Local:
        z = self.moments.scaled(self.player, actions)
        payoff_change, move_change = self._derivatives

        def polynomial(fit: Array, order: int) -> Array:
            basis = powers(z, fit.shape[-1], order) * self.moments.stretch[self.player] ** order
            return np.einsum("bs...k,bsk->bs...", fit, basis)

        payoff = [polynomial(self.critics["payoff_fit"], order) for order in range(3)]
        odds, tilt, bend = (polynomial(self.critics["move_fit"], order) for order in range(3))
        shift, twist = polynomial(move_change, 0), polynomial(move_change, 1)
        chances = self._softmax(odds, self._reached)
        each = chances[:, :, None]
        parts = [
            (payoff[0], chances),
            (payoff[1], _softmax_change(chances, tilt)),
            (payoff[2], _softmax_bend(chances, tilt, tilt, bend)),
            (polynomial(payoff_change, 0), _softmax_change(each, shift)),
            (polynomial(payoff_change, 1), _softmax_bend(each, tilt[:, :, None], shift, twist)),
        ]
        return Local(*(np.concatenate([u[..., None], moves], axis=-1) for u, moves in parts))

    @staticmethod
    def _softmax(odds: Array, reached: Mask) -> Array:
        # NumPy reduces slowly along a short last axis.
        odds = np.ascontiguousarray(np.moveaxis(np.where(reached, odds, -np.inf), -1, 0))
        weights = np.exp(odds - odds.max(axis=0))
        return np.moveaxis(weights / weights.sum(axis=0), 0, -1)

    @cached_property
    def _reached(self) -> Mask:
        """[b, s, t]: the next states that the data reach."""
        states = np.arange(self.policy.shape[2])
        listed = states < self.critics["reached_count"][..., None]
        return ((self.critics["reached"][..., None] == states) & listed[..., None]).any(axis=2)

    @cached_property
    def _derivatives(self) -> tuple[Array, Array]:
        """The derivatives of the payoff fit [b, s, j, k] and the transition fit [b, s, j, t, k]."""
        critics = self.critics
        power_change, payoff_change, move_change = _split(
            _SAMPLES * self.moments.derivative(self.player, self.policy), critics
        )
        k = np.arange(critics["payoff_fit"].shape[-1])
        gram = critics["power_sums"][..., k + k[:, None]]
        gram_change = power_change[..., k + k[:, None]]
        pull = payoff_change - np.einsum("bsjkm,bsm->bsjk", gram_change, critics["payoff_fit"])
        moves = [self._move_derivative(s, move_change[:, s]) for s in range(self.policy.shape[2])]
        return np.linalg.solve(gram, pull.swapaxes(2, 3)).swapaxes(2, 3), np.stack(moves, axis=1)

    def _move_derivative(self, state: int, sums_change: Array) -> Array:
        """[b, j, t, k]: the information matrix, solved against the change in the score."""
        critics, change = self.critics, np.zeros_like(sums_change)
        live = np.flatnonzero(self._reached[:, state].any(axis=0))
        reached, fit = self._reached[:, state, live], critics["move_fit"][:, state, live]
        count, terms = critics["node_count"][0], fit.shape[-1]
        weights, nodes = critics["weights"][0, :count], critics["nodes"][:, :count].copy()
        nodes[:, 0] = critics["greedy"][:, state]
        basis = powers(nodes, terms)
        chances = self._softmax(basis @ fit.swapaxes(1, 2), reached[:, None])

        # The score also moves because the player's own policy is one of the nodes.
        moved = powers(nodes[:, 0], terms, 1) * self.moments.stretch[self.player]
        turned = _softmax_change(chances[:, 0], np.einsum("btk,bk->bt", fit, moved))
        score = sums_change[:, :, live]
        score[:, self.player] -= weights[0] * (
            turned[..., None] * basis[:, :1] + chances[:, 0, :, None] * moved[:, None]
        )

        size = len(live) * terms
        weighted = (chances[..., None] * basis[:, :, None]).reshape(len(fit), count, size)
        own = (weights * weighted.swapaxes(1, 2)) @ basis
        information = np.tile(own, len(live)) * np.kron(np.eye(len(live)), np.ones((terms, terms)))
        information -= (weights * weighted.swapaxes(1, 2)) @ weighted
        information += np.diag(np.tile(MOVE_RIDGE * (np.arange(terms) > 0), len(live)))
        free = np.repeat(reached & (live != critics["reached"][:, state, :1]), terms, axis=1)
        information = np.where(free[:, None] & free[..., None], information, np.eye(size))
        score = (score.reshape(len(fit), -1, size) * free[:, None]).swapaxes(1, 2)
        solved = np.linalg.solve(information, score).swapaxes(1, 2)
        change[:, :, live] = solved.reshape(len(fit), -1, len(live), terms)
        return change
