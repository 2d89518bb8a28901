"""The static Nash benchmark of a finite game: an equilibrium of each state's own payoffs."""

from dataclasses import replace

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.games.tabular.dense import DenseGame, expect
from restpoint.games.tabular.model import ROUNDING
from restpoint.solvers.tabular.decisions import improve
from restpoint.solvers.tabular.field import Chooser, EquilibriumField
from restpoint.solvers.tabular.search import find_equilibria

_TIE = 1e-9  # between total payoffs, as a share of their range
_PATIENT = 1 - 1e-6  # a discount at which values rank policies by their long-run payoff


def most_profitable(model: DenseGame, candidates: Mask) -> Array:
    """The pure policy with the highest total payoff; NaN in a state that has no candidate.

    Profiles with equal totals can lead to different states. Of those, the policy has the ones that
    earn most in the long run, so that it does not depend on the order of the actions.
    """
    total = model.payoffs.sum(axis=0)
    scores = np.where(candidates, total, -np.inf).reshape(len(total), -1)
    best, chosen = scores.max(axis=1), scores.argmax(axis=1)
    if len(total) > 1 and np.isfinite(best).all():
        tie = _TIE * model.payoff_range.sum() + ROUNDING * np.abs(model.middle).sum()
        if (tied := scores >= best[:, None] - tie).sum() > len(total):
            chosen = _best_in_the_long_run(model, tied, best)
    policy = np.eye(model.shape[-1])[np.array(np.unravel_index(chosen, total.shape[1:]))]
    return np.where(np.isinf(best)[:, None], np.nan, policy)


def _best_in_the_long_run(model: DenseGame, allowed: Mask, totals: Array) -> Indexes:
    """[state]: one of the `allowed` profiles, each of which earns that state's entry of `totals`.

    A game that ends starts again in a uniformly drawn state.
    """
    moves = np.moveaxis(model.transitions, 0, -1).reshape(*allowed.shape, -1)
    moves = moves + (1 - moves.sum(axis=-1, keepdims=True)) / len(totals)
    rewards = (totals - totals.min()) / (np.ptp(totals) or 1.0)
    payoffs = np.where(allowed, rewards[:, None], -np.inf)
    return improve(payoffs, _PATIENT * moves, allowed.argmax(axis=1), tie=1e-7)[0]


def with_mixed_equilibria(model: DenseGame, pure: Array) -> Array | None:
    """Fills each NaN state of a policy with the most profitable mixed equilibrium that is found."""
    policy, solved = pure.copy(), dict[bytes, Array]()
    for state in np.flatnonzero(np.isnan(pure[0, :, 0])).tolist():
        stage = stage_game(model, state)
        if (key := stage.payoffs.tobytes() + stage.counts.tobytes()) not in solved:
            field = EquilibriumField(stage.centred, [Chooser(0.0)] * len(model.players))
            if not (sets := find_equilibria(field, stage).sets):
                return None
            found = np.concatenate([rest.members for rest in sets]).reshape(-1, *stage.shape)
            solved[key] = found[expect(stage.payoffs.sum(axis=0), found).argmax(), :, 0]
        policy[:, state] = 0
        policy[:, state, : stage.shape[-1]] = solved[key]
    return policy


def stage_game(model: DenseGame, state: int) -> DenseGame:
    """The normal-form game of one state's payoffs."""
    payoffs = model.payoffs[:, *model.cells(state)][:, None]
    return replace(
        model,
        states=model.states[:1],
        actions=tuple((own[state],) for own in model.actions),
        payoffs=payoffs,
        transitions=np.ones((1, *payoffs.shape[1:])),
        discount=np.zeros_like(model.discount),
        gridded=None,
    )
