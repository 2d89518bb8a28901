"""The dataset `rates`: how fast runs close in on each stable rest point, and how they scatter."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.rates import Linearised, Rates
from restpoint.dynamics.rest_points import RestPoints
from restpoint.dynamics.stability import Stability
from restpoint.engine.orders import snapshot_times
from restpoint.evaluation.explicit import ExplicitEvaluator

MOST_COORDINATES = 100

_MOST_POINTS = 8


def rates_of(
    evaluator: ExplicitEvaluator[Any],
    found: RestPoints[Any],
    periods: int,
    linearise: Callable[[Array], Linearised | None],
) -> dict[str, xr.Dataset]:
    """The rates at the first stable points for whose policy `linearise` has an answer."""
    shape, times, rates = evaluator.model.shape, snapshot_times(periods), {}
    if max(len(found.timescales.levels), found.points.shape[1]) > MOST_COORDINATES:
        return {}
    for k in np.flatnonzero(np.array(found.stability) == Stability.STABLE)[:_MOST_POINTS].tolist():
        if linear := linearise(found.points[k].reshape(shape)):
            rates[k + 1] = linear.rates(times)
    if not rates:
        return {}
    axes = dict(zip(evaluator.axes, shape, strict=True))
    return {"rates": describe_rates(rates, times, axes).assign_coords(evaluator.blank().coords)}


def describe_rates(
    rates: Mapping[int, Rates], times: Indexes, axes: Mapping[str, int]
) -> xr.Dataset:
    """The rates by the point's number. A covariance's entries are those of `axes`, flattened."""
    each = rates.values()
    variances = np.array([np.einsum("tkk->tk", rate.covariances) for rate in each])
    deviation = np.sqrt(np.maximum(variances, 0)).reshape(len(rates), len(times), *axes.values())
    square = ("point", "entry", "other_entry")
    variables = {
        "decay_rate": ("point", [rate.decay for rate in each]),
        "steps_too_small": ("point", [rate.steps_too_small for rate in each]),
        "still_repels": ("point", [rate.repels for rate in each]),
        "deviation": (("point", "period", *axes), deviation),
        "covariance": (square, [rate.covariances[-1] for rate in each]),
        "asymptotic_covariance": (square, [rate.asymptotic for rate in each]),
    }
    return xr.Dataset(variables, {"point": [*rates], "period": times})
