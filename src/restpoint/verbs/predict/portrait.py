"""The data of a phase portrait: paths of the ODE, in the plane that best parts its rest points."""

from itertools import combinations

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.dynamics.field import confine, flow, width
from restpoint.dynamics.rest_points import RestPoints
from restpoint.solvers.continuous.field import ResponseField

_STEPS = np.geomspace(0.05, 0.2, 40)
_PER_SIDE = 5


def portrait(found: RestPoints[ResponseField], rates: Array) -> xr.Dataset:
    """The ODE's paths in two views: the whole box, and the neighbourhood of the rest points."""
    field, model = found.field.versions()[0], found.field.model
    plane = parting_plane(found)
    players, states = np.unravel_index(plane, model.shape)
    anchors = np.vstack([rest.members for rest in found.sets] or [field.lower, field.upper])
    margin = np.maximum(0.4 * np.ptp(anchors, axis=0), 0.05 * width(field))
    close = confine(field, np.array([anchors.min(axis=0) - margin, anchors.max(axis=0) + margin]))
    windows = np.array([[field.lower, field.upper], close])

    side = np.linspace(0, 1, _PER_SIDE, endpoint=False) + 0.3 / _PER_SIDE
    flat = np.zeros_like(side)
    edge = np.hstack([[side, flat], [flat + 1, side], [1 - side, flat + 1], [flat, 1 - side]])
    unit = spread_over(plane, model.shape, edge)
    starts = windows[:, :1] + unit * (windows[:, 1:] - windows[:, :1])
    paths = flow(field, starts.reshape(-1, unit.shape[1]), field.flow_steps(_STEPS), rates)[
        ..., plane
    ]
    return xr.Dataset(
        {
            "path": (("step", "view", "line", "axis"), paths.reshape(len(paths), 2, -1, 2)),
            "window": (("view", "end", "axis"), windows[..., plane]),
            "axis_player": ("axis", np.array(model.players)[players]),
            "axis_state": ("axis", np.array(model.states)[states]),
        },
        coords={"view": ["whole", "close"]},
    )


def spread_over(plane: list[int], shape: tuple[int, int], positions: Array) -> Array:
    """Points of the unit box, from their `positions` in the plane, [axis, point].

    Coordinates outside the plane follow the axis that they resemble, so that in a symmetric game
    paths stay in the plane. The rest are in the middle.
    """
    players, _ = np.unravel_index(plane, shape)
    label = np.indices(shape)[int(players[0] == players[1])].ravel()
    unit = np.full((positions.shape[1], len(label)), 0.5)
    for coordinate, position in zip(plane, positions, strict=True):
        unit[:, label == label[coordinate]] = position[:, None]
    return unit


def parting_plane(found: RestPoints[ResponseField]) -> list[int]:
    """Two coordinates that keep the most pairs of rest points apart; the first such, on a tie."""
    unit = (found.points / width(found.field))[:40]
    gaps = np.abs(unit[:, None] - unit).round(5)

    def parted(pair: tuple[int, int]) -> float:
        return float(np.sqrt(gaps[..., pair].max(axis=-1)).sum().round(2))

    return list(max(combinations(range(min(unit.shape[1], 64)), 2), key=parted))
