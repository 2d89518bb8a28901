"""The dataset `learning` of a continuous game: critics' errors and gradient estimates."""

import numpy as np
import xarray as xr

from restpoint.api.describe import BY_STATE, ContinuousAppraiser
from restpoint.core.arrays import Array
from restpoint.engine.orders import Played
from restpoint.equilibrium.values import action_values

_MOST_CRITICS = 100  # runs whose critics are compared with the true Q
_NAMES = {"estimate": "gradient_estimate", "smoothed": "smoothed_gradient"}


def learning(appraiser: ContinuousAppraiser, played: Played) -> dict[str, xr.Dataset]:
    """A player that keeps no such thing has NaN."""
    if not played.records:
        return {}
    players = range(len(appraiser.model.players))
    dataset = appraiser.blank().assign_coords(
        run=np.arange(1, len(played.paths) + 1), period=played.times
    )
    for name, shown in _NAMES.items():
        if (found := played.of_players(name)) is not None:
            dataset[shown] = ("run", "period", *BY_STATE), found
    if critics := [i for i in players if (f"player{i}", "q") in played.records]:
        errors = np.full(played.paths.shape[:3], np.nan)
        for i in critics:
            q = played.records[f"player{i}", "q"][:_MOST_CRITICS]
            errors[:_MOST_CRITICS, :, i] = _critic_errors(
                appraiser, i, played.paths[:_MOST_CRITICS], q
            )
        dataset["critic_error"] = ("run", "period", "player"), errors
    return {"learning": dataset}


def _critic_errors(appraiser: ContinuousAppraiser, player: int, paths: Array, q: Array) -> Array:
    """[run, time]: the largest |Q~ - Q| over states and actions, after the best constant shift."""
    model, errors = appraiser.model, np.full(paths.shape[:2], np.nan)
    usable = np.isfinite(paths).all(axis=(2, 3))
    actions = np.linspace(model.lower[player], model.upper[player], q.shape[-1])
    true = action_values(appraiser.field.versions()[1], paths[usable], player, actions)
    errors[usable] = np.ptp(q[usable] - true, axis=(1, 2)) / 2
    return errors
