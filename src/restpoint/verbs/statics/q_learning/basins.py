"""The dataset `basins` for epsilon-greedy Q-learners, over uniformly drawn first values of Q."""

import math

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Indexes
from restpoint.core.progress import progress_bar
from restpoint.evaluation.evaluator import BY_ACTION
from restpoint.learners.tabular.greedy.attractors import apart, nearest_attractor
from restpoint.learners.tabular.greedy.flows import Ending, most_steps, work_per_step
from restpoint.learners.tabular.greedy.starts import jittered, scattered_q, value_range
from restpoint.learners.tabular.greedy.system import GreedySystem
from restpoint.results.finite_facts import FiniteFacts
from restpoint.verbs.predict.matching import shares_of
from restpoint.verbs.predict.q_learning.greedy import GreedyPredictor

_MOST_WORK = 2.5e10  # operations, over all paths
_SIDE, _CHUNK = 24, 256


def describe_greedy_basins(
    predictor: GreedyPredictor, starts: int, workers: int | None
) -> xr.Dataset:
    """Outcomes are numbered from 1: the rest points, and after them the attractors.

    Fewer `starts` are followed if so many would take too long.
    """
    system = predictor.held
    shape, random = system.model.shape, np.random.default_rng(predictor.study.simulation.seed)
    affordable = int(_MOST_WORK / (most_steps(shape) * work_per_step(shape)))
    drawn = scattered_q(system.game, random, min(starts, affordable))
    picture, pictured = _slice(system, min(_SIDE, math.isqrt(affordable // 2)))
    every = np.concatenate([drawn, jittered(system.game, random, pictured)])
    ends = []
    with progress_bar(f"Following {len(every):,} starts") as progress:
        for first in range(0, len(every), _CHUNK):
            ends.append(
                _outcomes(predictor, system.flow.endings(every[first : first + _CHUNK], workers))
            )
            progress(min(1, (first + _CHUNK) / len(every)))
    reached, shown = np.split(np.concatenate(ends), [len(drawn)])
    points = len(predictor.limit.points)
    numbers = np.arange(1 + points + len(predictor.listed_attractors[0]))
    first_q = system.rows.by_observation(drawn + system.game.levels[:, None, None])
    dataset = picture.assign(
        rest_point=("outcome", numbers * (numbers <= points)),
        attractor=("outcome", np.maximum(numbers - points, 0)),
        **shares_of(reached, len(numbers)),
        start=(("sample", *BY_ACTION), first_q),
        reached=("sample", reached),
        slice=(("y", "x"), shown.reshape(picture.sizes["y"], -1)),
    )
    return dataset.assign_coords(predictor.evaluator.blank().coords).assign_coords(outcome=numbers)


def _outcomes(predictor: GreedyPredictor, endings: list[Ending]) -> Indexes:
    system, limit = predictor.held, predictor.limit
    shares, rests = np.array([end.shares for end in endings]), [end.rests for end in endings]
    at = np.zeros(len(endings), dtype=np.intp)
    for number, own in enumerate(limit.shares(limit.strict.points), start=1):
        at[apart(system.game, shares, own) == 0] = number
    attractors, numbers = predictor.listed_attractors
    numbers = np.where(numbers > 0, numbers, len(limit.points) + np.arange(1, len(numbers) + 1))
    about = nearest_attractor(system.game, attractors, shares)
    return np.where(rests, at, np.append(numbers, 0)[about])


def _slice(system: GreedySystem, side: int) -> tuple[xr.Dataset, Array]:
    """Every learner gives its first action one Q and its other actions another, in every state."""
    player, (low, high) = system.game.learners[0], value_range(system.game)
    middles = (np.arange(side) + 0.5) / side
    across, up = (own.reshape(-1, 1, 1, 1) for own in np.meshgrid(middles, middles))
    unit = np.broadcast_to(
        np.where(np.arange(system.model.shape[-1]) == 0, across, up), (side**2, *system.model.shape)
    )
    names = max(system.model.actions[player], key=len)
    others = FiniteFacts.label([*names], 1) if len(names) == 2 else "the other actions"
    labels = [f"first Q of {name}" for name in (FiniteFacts.label([*names], 0), others)]
    values = system.game.levels[player] + low[player] + middles * (high - low)[player]
    axes = {
        name: (name, values, {"label": label}) for name, label in zip("xy", labels, strict=True)
    }
    return xr.Dataset(coords=axes, attrs={"form": "q"}), low[:, None, None] + unit * (high - low)[
        :, None, None
    ]
