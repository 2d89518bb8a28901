"""The dataset `basins`: the share of starting policies that flows to each attractor."""

from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Indexes
from restpoint.core.errors import InputError
from restpoint.core.progress import progress_bar
from restpoint.dynamics.basins import Attractors, destinations
from restpoint.dynamics.field import width
from restpoint.dynamics.stability import Stability
from restpoint.verbs.predict.matching import shares_of
from restpoint.verbs.predict.portrait import parting_plane, spread_over
from restpoint.verbs.predict.predictors import AnyPredictor
from restpoint.verbs.statics.q_learning.basins import describe_greedy_basins

MOST_STARTS = 1_000_000
MOST_VARIABLES = 120

_JITTER = 1e-3  # a slice may lie in a symmetric subspace, in which a saddle attracts


def check_basins(predictor: AnyPredictor, starts: int) -> None:
    if not (isinstance(starts, int | np.integer) and 1 <= starts <= MOST_STARTS):
        raise InputError("starts", f"should be a whole number from 1 to {MOST_STARTS:,}.", starts)
    if has_field(predictor) and (size := variable_count(predictor)) > MOST_VARIABLES:
        problem = f"gives an ODE of {size:,} variables, and the limit for basins is"
        raise InputError("game", f"{problem} {MOST_VARIABLES}.")


def has_rival_attractors(predictor: AnyPredictor) -> bool:
    """Whether the ODE is small, and where it leads depends on the start."""
    if not has_field(predictor) or variable_count(predictor) > MOST_VARIABLES / 4:
        return False
    return (
        Attractors(predictor.system.search(), predictor.cycles).stability.count(Stability.STABLE)
        > 1
    )


def has_field(predictor: AnyPredictor) -> bool:
    """Whether its learners have an ODE that Newton's method and the usual integrators can take."""
    return predictor.method == "field" and not predictor.system.why_none()


def variable_count(predictor: AnyPredictor) -> int:
    return len(predictor.system.timescales.levels)


def flow_from(predictor: AnyPredictor, policies: Array, workers: int | None) -> Indexes:
    """The attractor of each: a rest point's number, a cycle's after those, or 0 for none."""
    attractors = Attractors(predictor.system.search(), predictor.cycles)
    with progress_bar(f"Following {len(policies):,} starts") as progress:
        return destinations(predictor.system.motion, attractors, policies, workers, progress)


def uniform_starts(predictor: AnyPredictor, count: int) -> Array:
    random = np.random.default_rng(predictor.study.simulation.seed)
    return predictor.system.motion.draw(random, count)


def describe_basins(
    predictor: AnyPredictor, starts: int, workers: int | None
) -> dict[str, xr.Dataset]:
    if not has_field(predictor):
        greedy: Any = predictor
        if predictor.method == "field" or not greedy.can_be_followed:
            return predictor.ladder(workers=workers)
        basins = describe_greedy_basins(greedy, starts, workers)
        return {"attractors": greedy.attractors(), "basins": basins}
    points, cycles = len(predictor.system.search().sets), len(predictor.cycles)
    drawn, side = uniform_starts(predictor, starts), int(np.clip(np.sqrt(starts / 4), 24, 60))
    model = predictor.evaluator.model
    picture, policies = (_finite_slice if "action" in predictor.evaluator.axes else _slice)(
        predictor, side
    )
    inside = np.isfinite(policies).all(axis=1)
    jittered = policies[inside] + _JITTER * (
        uniform_starts(predictor, int(inside.sum())) - policies[inside]
    )
    reached, pictured = np.split(
        flow_from(predictor, np.vstack([drawn, jittered]), workers), [starts]
    )
    shown = np.full(len(policies), -1)
    shown[inside] = pictured
    numbers = np.arange(1 + points + cycles)
    dataset = picture.assign(
        rest_point=("outcome", numbers * (numbers <= points)),
        cycle=("outcome", np.maximum(numbers - points, 0)),
        **shares_of(reached, len(numbers)),
        start=(("sample", *predictor.evaluator.axes), drawn.reshape(-1, *model.shape)),
        reached=("sample", reached),
        slice=(("y", "x"), shown.reshape(picture.sizes["y"], -1)),
    )
    blank = predictor.evaluator.blank()
    return {"basins": dataset.assign_coords(blank.coords).assign_coords(outcome=numbers)}


def _grid(side: int, rows: int) -> tuple[Array, Array, Array]:
    """The middles of the cells along each axis, and [axis, cell] for all cells."""
    x, y = ((np.arange(count) + 0.5) / count for count in (side, rows))
    return x, y, np.reshape(np.meshgrid(x, y), (2, -1))


def _slice(predictor: AnyPredictor, side: int) -> tuple[xr.Dataset, Array]:
    """The plane of the portrait."""
    found, model = predictor.system.search(), predictor.evaluator.model
    field, is_line = found.field, len(found.field.lower) == 1
    x, y, cells = _grid(side, 1 if is_line else side)
    plane = [0, 0] if is_line else parting_plane(found)
    players, states = np.unravel_index(plane, model.shape)
    unit = cells[:1].T if is_line else spread_over(plane, model.shape, cells)
    axes: dict[str, Any] = {}
    for name, middles, k, i, s in zip("xy", (x, y), plane, players, states, strict=True):
        label = model.players[i] + (f" in {model.states[s]}" if len(model.states) > 1 else "")
        axes[name] = (
            name,
            field.lower[k] + middles * width(field)[k],
            {"label": label, "coordinate": k},
        )
    return xr.Dataset(coords=axes, attrs={"form": "square"}), field.lower + unit * width(field)


def _finite_slice(predictor: AnyPredictor, side: int) -> tuple[xr.Dataset, Array]:
    """The slice: player 1 against the others if there are two actions, else one mix for all."""
    model, (x, y, (across, up)) = predictor.evaluator.model, _grid(side, side)
    policy = np.zeros((len(across), *model.shape))
    if model.shape[-1] == 2:
        policy[:, :1, :, 0], policy[:, 1:, :, 0] = across[:, None, None], up[:, None, None]
        policy[..., 1] = 1 - policy[..., 0]
        others = model.players[-1] if len(model.players) == 2 else "the others"
        first = [model.actions[i][0][0] for i in (0, -1)]
        labels = [
            f"{who}: chance of {action}"
            for who, action in zip((model.players[0], others), first, strict=True)
        ]
        attrs: dict[str, Any] = {"form": "square"}
    else:
        favoured = (
            predictor.system.search().points.reshape(-1, model.shape[-1]).max(axis=0, initial=0)
        )
        chosen = np.sort(np.argsort(-favoured.round(2), kind="stable")[:3])
        mix = np.column_stack([up, 1 - across - up / 2, across - up / 2])
        policy[..., chosen] = np.where(mix.min(axis=1, keepdims=True) > 0, mix, np.nan)[
            :, None, None
        ]
        names = max((own for row in model.actions for own in row), key=len)
        labels, attrs = ["", ""], {"form": "triangle", "corners": [names[k] for k in chosen]}
    weights = (policy + 1e-9) * model.allowed
    axes = {
        n: (n, middles, {"label": label})
        for n, middles, label in zip("xy", (x, y), labels, strict=True)
    }
    policies = (weights / weights.sum(axis=-1, keepdims=True)).reshape(len(policy), -1)
    return xr.Dataset(coords=axes, attrs=attrs), policies
