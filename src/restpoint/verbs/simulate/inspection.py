"""How far the Q-learners of finished runs are from rest, judged by their own last Q.

A target is the mean of payoff + discount max Q(next, .) against the rivals' last policies. In a
large game those policies leave out an exploration that has died out, which saves much time.
"""

import math
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Mask
from restpoint.engine.orders import Arrays, Played, joined
from restpoint.engine.parts import Status
from restpoint.evaluation.evaluator import BY_ACTION
from restpoint.games.tabular.policies import as_chances
from restpoint.learners.tabular.greedy.system import VANISHING
from restpoint.learners.tabular.greedy.trembling import LEAST_LEAD
from restpoint.learners.tabular.tallies import late_shares
from restpoint.solvers.chains import Chain, discounted
from restpoint.solvers.tabular.choice import logit
from restpoint.solvers.tabular.joint_actions import JointActions
from restpoint.study.study import Study

_ALWAYS_MIXED, _MOST_MIXED = 20_000, 2e7  # states x joint actions
_BATCH_ENTRIES = 1_000_000


def inspected_arrays(study: Study, played: Played) -> Arrays:
    """The runs' arrays, with the findings in place of what the learners kept for them."""
    model: Any = study.model
    learners = [i for i, own in enumerate(study.player_learners) if own.is_greedy]
    arrays, mixes = dict(played.arrays), _mixes(study)
    work = model.state_count * (
        math.prod(model.sizes) if mixes or played.mixed else model.shape[-1]
    )
    size, parts = max(1, _BATCH_ENTRIES // work), []
    for first in range(0, len(played.periods), size):
        batch = replace(
            played, arrays={name: own[first : first + size] for name, own in arrays.items()}
        )
        each = [_findings(study, batch, i, mixes) for i in learners]
        parts.append({name: np.fmax.reduce([own[name] for own in each]) for name in each[0]})
    found = joined(parts)
    found["is_strict"] = ~found.pop("has_better")
    if (f"player{learners[0]}", "tally") in played.kept:
        found["q"] = np.where(model.allowed, played.by_player(played.kept, "q", axis=1), np.nan)  # type: ignore[arg-type]
        found["late_policy"] = np.stack(
            [_late_policy(study, played, i) for i in range(len(model.players))], axis=1
        )
    for i, name in product(learners, ("q", "tally", "tallied_until")):
        arrays.pop(f"kept player{i} {name}", None)
    return arrays | {f"kept inspected {name}": own for name, own in found.items()}


def inspected_variables(played: Played) -> dict[str, Any]:
    """Those findings as variables of the dataset `runs`."""
    found = {name: own for (owner, name), own in played.kept.items() if owner == "inspected"}
    return {name: (("run", *BY_ACTION[: own.ndim - 1]), own) for name, own in found.items()}


def _mixes(study: Study) -> bool:
    model: Any = study.model
    entries, periods = model.state_count * math.prod(model.sizes), study.simulation.periods
    explores = any(
        own.randomness.at(periods) > own.faded(model, i)
        for i, own in enumerate(study.player_learners)
        if own.is_greedy
    )
    return bool(entries <= (_MOST_MIXED if explores else _ALWAYS_MIXED))


def _last_policy(study: Study, played: Played, player: int, mixes: bool) -> NDArray[Any]:
    """A player's last policy: positions, or chances if it mixes or is taken to explore."""
    model: Any = study.model
    learner, last = study.player_learners[player], played.paths[:, -1, player]
    if not learner.is_greedy:
        last = played.mixed.get(player, last)
        return last if last.ndim == 2 else np.where(np.isfinite(last), last, model.uniform[player])
    greedy = last if last.ndim == 2 else last.argmax(axis=-1)
    if not mixes:
        return greedy
    levels = np.array([*map(learner.randomness.at, played.periods.tolist())])[:, None, None]
    if learner.choice == "boltzmann":
        return logit(played.kept[f"player{player}", "q"], levels + 1e-300, model.allowed[player])
    levels = np.maximum(levels, VANISHING)
    return (1 - levels) * as_chances(greedy, model.shape[-1]) + levels * model.uniform[player]


def _late_policy(study: Study, played: Played, player: int) -> Array:
    """[run, observation, action]: a Q-learner's shares of time, or else the last chances."""
    learner, actions = study.player_learners[player], study.model.shape[-1]
    last = _last_policy(study, played, player, learner.is_greedy and learner.is_smooth)
    if last.ndim == 3 or not learner.is_greedy:
        return last if last.ndim == 3 else as_chances(last, actions)
    kept: Any = played.kept
    tally, until = (kept[f"player{player}", name] for name in ("tally", "tallied_until"))
    converged = (played.status == Status.CONVERGED)[:, None, None]
    return late_shares(tally * ~converged, until, last, played.periods)


def _findings(study: Study, played: Played, player: int, mixes: bool) -> Arrays:
    model: Any = study.model
    runs, discount = len(played.periods), model.discount[player]
    policies = [_last_policy(study, played, i, mixes) for i in range(len(model.players))]
    free, shape = JointActions(model, policies, free=player), (runs, model.state_count, -1)
    rewards, moves = free.mean(model.objectives[..., player]).reshape(shape), free.transitions()

    def targets_for(values: Array) -> Array:
        return np.asarray(rewards + discount * (moves @ values.ravel()).reshape(shape))

    moving, observed = model.moves[player], model.observed[player]
    counted = model.allowed[player, observed] & moving[:, None]
    if sum(own.is_greedy for own in study.player_learners) == 1 and not model.mean_ending:
        counted = counted & _reachable(moves, played.kept["world", "state"], shape)[..., None]
    q = played.kept[f"player{player}", "q"][:, observed]
    values = q.max(axis=-1)
    for _ in range(model.periods_per_move[player] - 1):  # over the periods in which it waits
        values = np.where(moving, values, targets_for(values)[..., 0])
    gaps = np.where(counted, np.abs(targets_for(values) - q), 0).max(axis=-1)

    greedy = _last_policy(study, played, player, False)[:, observed, None].astype(np.intp)
    level = 0.0 if model.mean_ending else model.middle[player]
    own_moves = moves[np.arange(greedy.size) * model.shape[-1] + greedy.ravel()]
    own_rewards = np.take_along_axis(rewards, greedy, axis=-1).ravel() - level
    worth = targets_for(discounted(own_moves, own_rewards, discount, runs))
    enough = np.take_along_axis(worth, greedy, axis=-1) - LEAST_LEAD * model.stakes[player] / (
        1 - discount
    )
    return {
        "target_gap": gaps[np.arange(runs), played.kept["world", "state"].astype(np.intp)],
        "largest_target_gap": gaps.max(axis=1) * (np.nan if model.hides_state else 1),
        "has_better": (((worth >= enough) & counted).sum(axis=-1) > 1).any(axis=1),
    }


def _reachable(moves: Chain, starts: Any, shape: tuple[int, int, int]) -> Mask:
    """[run, state]: where a player's own actions can lead. Its Q elsewhere is of no account."""
    reached = np.arange(shape[1]) == starts[:, None]
    while True:
        rows = reached.ravel().repeat(moves.shape[0] // reached.size).astype(float)
        onward = reached | ((moves.T @ rows).reshape(reached.shape) > 0)
        if (onward == reached).all():
            return np.asarray(reached)
        reached = onward
