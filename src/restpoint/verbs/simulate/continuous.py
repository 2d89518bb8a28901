"""The dataset `learning` of a continuous game: critics' errors and gradient estimates."""

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.engine.orders import Played
from restpoint.evaluation.continuous import ContinuousEvaluator
from restpoint.evaluation.evaluator import BY_STATE
from restpoint.solvers.continuous.values import action_values
from restpoint.study.study import Study

_MOST_CRITICS = 100  # runs whose critics are compared with the true Q
_NAMES = {"estimate": "gradient_estimate", "smoothed": "smoothed_gradient"}


def critics_and_gradients(
    study: Study, evaluator: ContinuousEvaluator, played: Played, runs: xr.Dataset
) -> dict[str, xr.Dataset]:
    """A player that keeps no such thing has NaN."""
    if not played.records:
        return {}
    players = range(len(evaluator.model.players))
    dataset = evaluator.blank().assign_coords(
        run=np.arange(1, len(played.paths) + 1), period=played.times
    )
    for name, shown in _NAMES.items():
        if (found := played.by_player(played.records, name, axis=2)) is not None:
            dataset[shown] = ("run", "period", *BY_STATE), found
    if critics := [i for i in players if (f"player{i}", "q") in played.records]:
        errors = np.full(played.paths.shape[:3], np.nan)
        for i in critics:
            q = played.records[f"player{i}", "q"][:_MOST_CRITICS]
            errors[:_MOST_CRITICS, :, i] = _critic_errors(
                evaluator, i, played.paths[:_MOST_CRITICS], q
            )
        dataset["critic_error"] = ("run", "period", "player"), errors
    return {"learning": dataset}


def _critic_errors(evaluator: ContinuousEvaluator, player: int, paths: Array, q: Array) -> Array:
    """[run, time]: the largest |Q~ - Q| over states and actions, after the best constant shift."""
    model, errors = evaluator.model, np.full(paths.shape[:2], np.nan)
    usable = np.isfinite(paths).all(axis=(2, 3))
    actions = np.linspace(model.lower[player], model.upper[player], q.shape[-1])
    true = action_values(evaluator.field.versions()[1], paths[usable], player, actions)
    errors[usable] = np.ptp(q[usable] - true, axis=(1, 2)) / 2
    return errors
