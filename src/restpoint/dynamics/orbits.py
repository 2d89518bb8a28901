"""Long paths of a smooth ODE, stiff or not, and what becomes of them."""

import warnings
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple, Protocol

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.field import Drifting

DURATION = 150.0  # of a long path

_APART, _WIDEST = 1e5, 1e10  # the ratio of neighbouring timescales, and the most over all of them
_LARGEST_STIFF = 120  # coordinates; beyond this a Jacobian by differences costs too much
_LONG_ENOUGH = 10.0  # in less time, a path may seem still or restless only because it is slow
_SUSTAINED = 0.95  # the least share of its earlier reach that lasting motion keeps
_CLOSED = 0.02  # how nearly a cycle must close, as a share of its reach


class Fate(StrEnum):
    RESTS = "rests"
    CYCLES = "cycles"
    WANDERS = "wanders"  # keeps moving, and does not repeat itself
    UNRESOLVED = "unresolved"


class Ending(NamedTuple):
    fate: Fate
    loop: Array  # [step, coordinate]: one turn of a cycle, or else the last point
    turn: float = np.nan  # the time since it last passed near that point, in the same direction


class Flows(NamedTuple):
    paths: Array  # [time, path, coordinate], of policies
    endings: list[Ending]  # likewise
    last: Array  # [path, variable]
    still: float  # paths that rest nearer each other than this are at one place
    is_rough: bool = False  # whether the field is too sharp for any but fixed steps


class Motion(Drifting, Protocol):
    """An ODE with its timescales set far apart, in the time of the slowest.

    Its points are variables, from which flattened policies follow.
    """

    @property
    def speeds(self) -> Array:
        """[variable]: roughly how fast each closes in on its target."""

    @property
    def ranges(self) -> Array:
        """[variable]: a change this large changes the policy altogether."""

    def draw(self, random: np.random.Generator, count: int) -> Array:
        """Policies drawn uniformly, as those that runs start from."""

    def lift(self, policies: Array) -> Array: ...

    def policies(self, points: Array) -> Array: ...

    def flows(self, starts: Array) -> Flows:
        """Long paths from a few points."""


def far_apart(levels: Indexes) -> Array:
    """A factor on each variable's drift that parts the timescales. Below level 0 it is 0."""
    return (levels >= 0) * min(_APART, _WIDEST ** (1 / int(levels.max(initial=1)))) ** levels


def integrate(
    drift: Callable[[Array], Array],
    starts: Array,
    duration: float,
    most_steps: int,
    error: float = 1e-6,
) -> tuple[Array, Array]:
    """Times, and paths [time, batch, coordinate], until `duration` or for `most_steps` steps."""
    from scipy.integrate import LSODA, RK45

    def rates(_: float, flat: Array) -> Array:
        return drift(flat.reshape(starts.shape)).ravel()

    band = starts.shape[1] - 1  # the paths do not affect one another
    method, options = (
        (LSODA, {"lband": band, "uband": band}) if band < _LARGEST_STIFF else (RK45, {})
    )
    solver = method(rates, 0.0, starts.ravel(), duration, rtol=10 * error, atol=error, **options)
    times, path = [0.0], [starts.ravel()]
    with warnings.catch_warnings(action="ignore"):  # a failure only ends the paths early
        while solver.status == "running" and len(times) <= most_steps:
            solver.step()
            if solver.t > times[-1] and np.isfinite(solver.y).all():
                times.append(solver.t)
                path.append(solver.y.copy())
            else:
                break
    return np.array(times), np.reshape(path, (-1, *starts.shape))


def ending(times: Array, path: Array, still: float) -> Ending:
    """What one path, [time, coordinate], comes to. Moving less than `still` is resting."""
    early, late = (times >= 0.3 * times[-1]) & (times < 0.65 * times[-1]), times >= 0.65 * times[-1]
    reach = np.ptp(path[max(np.flatnonzero(late)[0] - 1, 0) :], axis=0).max()
    if reach < still:
        return Ending(Fate.RESTS if times[-1] > _LONG_ENOUGH else Fate.UNRESOLVED, path[-1:])
    travelled = np.abs(np.diff(path[early | late], axis=0)).max(axis=1, initial=0.0).sum()
    if not early.any() or travelled < 4 * reach:
        return Ending(Fate.UNRESOLVED, path[-1:])
    lasts, turn = reach >= _SUSTAINED * np.ptp(path[early], axis=0).max(), np.nan
    # Look back for a pass through the last point, in the same direction.
    ahead = (path - path[-1]) @ (path[-1] - path[-2])
    for k in np.flatnonzero((ahead[:-2] < 0) & (ahead[1:-1] >= 0) & (early | late)[:-2])[::-1]:
        share = ahead[k] / (ahead[k] - ahead[k + 1])
        miss = np.abs(path[k] + share * (path[k + 1] - path[k]) - path[-1]).max()
        since = times[-1] - times[k] - share * (times[k + 1] - times[k])
        if np.ptp(path[k:], axis=0).max() > reach / 2:
            if lasts and miss < _CLOSED * reach:
                return Ending(Fate.CYCLES, path[k:], since)
            turn = since if np.isnan(turn) and miss < reach / 4 else turn
    grows = reach > np.ptp(path[early], axis=0).max() / _SUSTAINED and np.isfinite(turn)
    wanders = lasts and not grows and times[-1] > _LONG_ENOUGH
    return Ending(Fate.WANDERS if wanders else Fate.UNRESOLVED, path[-1:], turn)


def resample(path: Array, count: int, longest: float = np.inf) -> Array:
    """[count, coordinate]: points evenly spaced along a path, or along its first stretch."""
    along = np.concatenate([[0], np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()])
    places = np.linspace(0, min(along[-1], longest), count)
    return np.column_stack([np.interp(places, along, column) for column in path.T])
