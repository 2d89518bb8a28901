"""Learners in a finite game, linearised at a rest point for `dynamics.rates`."""

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.rates import Linearised
from restpoint.learners.limit import by_schedules
from restpoint.learners.tabular.ode import LearningODE
from restpoint.solvers.values import stationary_distribution


def linearise(ode: LearningODE, policy: Array, noise: Array | None) -> Linearised:
    """`noise` is a measured covariance of the updates per period; without it, theory's is used."""
    model, (point,) = ode.model, ode.lift(policy[None], at_rest=True)
    visits = np.maximum(stationary_distribution(model, policy), 1e-12)
    state, played = _entries(ode, policy)
    ranges = np.concatenate(
        [
            np.full(
                block.kept.sum(),
                1.0
                if block.name in ("frequency", "policy")
                else model.stakes[block.player] / (1 - model.discount[block.player]),
            )
            for block in ode.blocks
        ]
    )
    shares = visits[state]
    noise = (
        _noise(ode, policy, point, state)
        if noise is None
        else noise / np.sqrt(np.outer(shares, shares))
    )
    schedules = [block.pace.step for block in ode.blocks for _ in range(block.kept.sum())]
    jacobian = played[:, None] * ode.derivative(ode.gaps, point)
    view = ode.derivative(ode.policies, point)
    noise, units = noise / np.outer(ode.units, ode.units), ode.units
    return by_schedules(
        ode.in_units(jacobian), noise, schedules, ranges / units, view * units, shares
    )


def _entries(ode: LearningODE, policy: Array) -> tuple[Indexes, Array]:
    """For each coordinate: its state, and the chance that a visit there updates it."""
    states = [np.nonzero(block.kept)[0] for block in ode.blocks]
    played = [
        policy[block.player][block.kept] if block.pace.when_played else np.ones(block.kept.sum())
        for block in ode.blocks
    ]
    return np.concatenate(states), np.concatenate(played)


def _noise(ode: LearningODE, policy: Array, point: Array, state_of: Indexes) -> Array:
    """The covariance of the updates at a visit, over the joint action and the next state.

    Only frequencies and Q see chance. Visits to different states are uncorrelated.
    """
    model, variables = ode.model, ode.unpack(point[None])
    worth, noise = ode.equilibria.continuation(policy[None])[0][0], np.zeros((ode.size, ode.size))
    for state in range(len(model.states)):
        cells, counts = (slice(None), *model.cells(state)), model.counts[:, state]
        actions = np.indices(counts.tolist()).reshape(len(counts), -1)
        moves = np.vstack(
            [
                model.transitions[cells].reshape(len(model.states), -1),
                model.ending[cells[1:]].ravel(),
            ]
        )
        chances = moves * np.prod([policy[i, state, own] for i, own in enumerate(actions)], axis=0)
        updates = []
        for player, name, pace, kept, _ in ode.blocks:
            update = np.zeros((*moves.shape, kept[state].sum()))
            if name in ("frequency", "q"):
                own, current = actions[player], variables[player, name][0, state]
                update += own[:, None] == np.flatnonzero(kept[state])
            if name == "q":
                onward = model.discount[player] * np.append(worth[player], 0)[:, None]
                surprise = model.payoffs[cells][player].ravel() + onward - current[own]
                weight = 1.0 if pace.when_played else np.maximum(policy[player, state, own], 1e-12)
                update *= (surprise / weight)[..., None]
            updates.append(update.reshape(moves.size, kept[state].sum()))
        here = np.flatnonzero(state_of == state)
        noise[np.ix_(here, here)] = np.cov(np.hstack(updates).T, aweights=chances.ravel(), ddof=0)
    return noise
