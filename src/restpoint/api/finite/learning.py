"""The dataset `learning`: what went on inside the learners, along the first runs."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from restpoint.api.describe import BY_STATE, FiniteAppraiser
from restpoint.core.arrays import Array
from restpoint.engine.driver import Played
from restpoint.equilibrium.values import values
from restpoint.learners.finite.base import FiniteLearner
from restpoint.learners.finite.fixed import Fixed
from restpoint.learners.finite.lyapunov import lyapunov
from restpoint.learners.finite.ode import LearningODE

_MOST_RUNS = 100
_WORK = 1e8  # entries of the game's tables to visit, over all runs and snapshots


def estimates(played: Played) -> Array | None:
    """[run, time, player, state]: the learners' own V; NaN for one that keeps none."""
    missing = np.full(played.paths.shape[:2] + played.paths.shape[3:4], np.nan)
    own = [
        played.records.get((f"player{i}", "value"), missing) for i in range(played.paths.shape[2])
    ]
    return None if all(it is missing for it in own) else np.stack(own, axis=2)


def learning(
    appraiser: FiniteAppraiser, learners: Sequence[FiniteLearner], played: Played
) -> xr.Dataset:
    model = appraiser.model
    work = len(played.times) * (model.payoffs.size + model.transitions.size)
    count = min(len(played.paths), int(np.clip(_WORK // work, 1, _MOST_RUNS)))
    policy, along = played.paths[:count], ("run", "period")
    records = {key: record[:count] for key, record in played.records.items()}
    # Each variable, [run, time, ...], by player and name.
    variables = {
        (i, name): record
        for (owner, name), record in records.items()
        for i in range(len(learners))
        if owner == f"player{i}"
    }
    for i in range(len(learners)):
        variables[i, "policy"] = policy[:, :, i]
        if ("world", "frequency") in records:
            variables[i, "frequency"] = records["world", "frequency"][:, :, i]

    dataset = xr.Dataset(
        coords={
            "run": np.arange(1, count + 1),
            "period": played.times,
            "player": [*model.players],
            "state": [*model.states],
        }
    )
    dataset["value"] = (*along, *BY_STATE), values(model, policy)
    if (estimated := estimates(played)) is not None:
        dataset["estimate"] = (*along, *BY_STATE), estimated[:count]
    ode = LearningODE(model, learners)
    if not ode.why_none():
        points = ode.pack({key: it.reshape(-1, *it.shape[2:]) for key, it in variables.items()})
        squares = (ode.gaps(points) ** 2).reshape(count, len(played.times), -1)
        blocks = [block for block in ode.blocks if block.kept.any()]
        gaps = [np.sqrt(squares[..., block.place].mean(axis=-1)) for block in blocks]
        dataset["gap"] = (*along, "variable"), np.stack(gaps, axis=-1)
        dataset = dataset.assign_coords(
            variable=[ode.name(block) for block in blocks],
            timescale=(
                "variable",
                [ode.timescales.levels[block.place.start] + 1 for block in blocks],
            ),
        )
    if (
        model.is_zero_sum
        and learners[0].kind == learners[1].kind
        and not isinstance(learners[0], Fixed)
    ):

        def both(name: str) -> Array | None:
            return (
                np.stack([variables[0, name], variables[1, name]], axis=2)
                if (0, name) in variables
                else None
            )

        average, worth = both("average"), both("value")
        visits = np.maximum(played.times / len(model.states), 1)
        temperature = np.array(
            [[[it.schedules["temperature"].at(n)] for it in learners] for n in visits]
        )
        worth = dataset["value"].values if worth is None else worth
        found = lyapunov(
            model, both("q"), policy if average is None else average, worth, temperature
        )
        dataset["lyapunov"] = (*along, "state"), found
    return dataset
