"""The dataset `learning` of a market on a grid: its learning curves."""

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.engine.orders import Played
from restpoint.evaluation.repeated import RepeatedEvaluator
from restpoint.study.study import Study


def learning_curves(
    study: Study, evaluator: RepeatedEvaluator, played: Played, runs: xr.Dataset
) -> dict[str, xr.Dataset]:
    """Means between snapshots, with exploration. A run that has stopped counts at its limit."""
    times = played.times[: np.searchsorted(played.times, played.periods.max()) + 1]
    lengths = np.diff(np.minimum(times, played.periods[:, None]), axis=1)[..., None]

    def means(name: str) -> Array:
        sums = np.diff(played.records["world", name][:, : len(times)], axis=1)
        return np.asarray(sums / np.where(lengths, lengths, np.nan))

    axes = "run", "period", "player"
    found = {
        "mean_payoff": means("earned") + evaluator.model.middle,
        "mean_action": means("action_sums"),
    }
    coords = {"run": runs["run"], "period": times[1:], "player": runs["player"]}
    curves = xr.Dataset({name: (axes, values) for name, values in found.items()}, coords)
    curves = curves.fillna(runs[[*found]])
    if evaluator.benchmarks:
        curves["profit_gain"] = axes[:2], evaluator.benchmarks.gain_of(curves["mean_payoff"].values)
    return {"learning": curves}
