"""The dataset `q_portrait`: the flow in the plane of two entries of one learner's Q."""

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from restpoint.learners.tabular.greedy.flows import work_per_step
from restpoint.learners.tabular.greedy.starts import value_range
from restpoint.learners.tabular.greedy.system import GreedySystem

if TYPE_CHECKING:
    from restpoint.verbs.predict.q_learning.greedy import GreedyPredictor

_PATHS, _SAMPLES = 6, 256
_LEVELS, _LEADS = 24, 12  # the points of the grid of arrows
_DURATION = 60.0  # times the horizon, 1 / (1 - discount)
_MOST_WORK = 400  # operations in a step


def describe_portrait(predictor: GreedyPredictor) -> dict[str, xr.Dataset]:
    """A `level` is Q of the action that competes, and a `lead` is the other's Q less that."""
    system, model = predictor.held, predictor.held.model
    player = system.game.learners[0]
    states = np.flatnonzero((model.counts[player] > 1) & system.game.is_visited)[:4]
    if not len(states) or system.rows.waits.any() or work_per_step(model.shape) > _MOST_WORK:
        return {}
    actions = compared_actions(predictor, player)
    if max(actions) >= model.counts[player, states].min():
        actions = 0, 1
    random, level = np.random.default_rng(2), system.game.levels[player]
    low, high = value_range(system.game)
    levels = low + np.linspace(0.05, 0.95, _PATHS)[:, None] * (high - low)
    noise = random.uniform(-0.2, 0.2, (_PATHS, *model.shape)) * model.stakes[:, None, None]
    paths = np.full((_PATHS, _SAMPLES, len(states), 2), np.nan)
    duration = _DURATION * model.state_count / (1 - float(model.discount.max()))
    for drawn, start in zip(paths, levels[..., None, None] + noise, strict=True):
        path = system.flow.path(start, duration)[:, player, states][..., actions] + level
        path = path[np.unique(np.geomspace(1, len(path), _SAMPLES).astype(int)) - 1]
        drawn[: len(path)] = path
    portrait = xr.Dataset(
        {"path": (("line", "step", "panel", "side"), paths)},
        {"panel": states, "side": [*actions]},
        {"player": player},
    )
    if model.state_count == 1 and model.shape[-1] == 2:
        portrait = portrait.assign(_symmetric_field(system, player, actions))
    return {"q_portrait": portrait}


def compared_actions(predictor: GreedyPredictor, player: int) -> tuple[int, int]:
    """A player's actions in the static Nash equilibrium and the joint optimum, or its first two."""
    if benchmarks := predictor.evaluator.benchmarks:
        nash, joint = benchmarks.policies[:, player].argmax(axis=-1).max(axis=-1).tolist()
        if nash != joint:
            return nash, joint
    return 0, 1


def _symmetric_field(system: GreedySystem, player: int, actions: tuple[int, int]) -> dict[str, Any]:
    """The field where every learner has the same Q, on a grid that straddles the tie."""
    low, high = (end[player] for end in value_range(system.game))
    levels = np.linspace(low, high, _LEVELS)
    leads = 0.7 * system.model.stakes[player] * np.linspace(-1, 1, _LEADS)
    q, drift = np.zeros(system.model.shape), np.zeros((_LEADS, _LEVELS, 2))
    for row, column in np.ndindex(_LEADS, _LEVELS):
        q[..., actions] = levels[column], levels[column] + leads[row]
        drift[row, column] = system.flow.drift(q)[player, 0, actions]
    return {
        "drift": (("lead", "level", "side"), drift),
        "lead": leads,
        "level": levels + system.game.levels[player],
    }
