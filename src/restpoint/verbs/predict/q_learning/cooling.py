"""The dataset `cooling`: Boltzmann Q-learners' smooth rest points, as their temperature falls."""

import math
from typing import Any

import numpy as np
import xarray as xr

from restpoint.evaluation.dense import DenseEvaluator
from restpoint.evaluation.evaluator import BY_ACTION, along
from restpoint.learners.tabular.system import FiniteSystem
from restpoint.study.study import Study

_PERIODS = 6
_MOST_COORDINATES = 24


def describe_cooling(study: Study, evaluator: DenseEvaluator) -> dict[str, xr.Dataset]:
    """The rest points at even ratios of temperature, from the stakes down to where it has faded."""
    model: Any = study.model
    cooling = [
        (i, own)
        for i, own in enumerate(study.player_learners)
        if own.is_greedy
        and own.choice == "boltzmann"
        and own.temperature.at(1) > own.temperature.limit
    ]
    if not cooling or math.prod(model.shape) > _MOST_COORDINATES or model.rules.takes_turns:
        return {}
    player, first = cooling[0]
    lowest = max(10 * first.faded(model, player), first.temperature.limit)
    levels = np.geomspace(
        max(min(first.temperature.at(1), model.stakes[player]), lowest), lowest, _PERIODS
    )
    parts: list[dict[str, Any]] = []
    for period in dict.fromkeys(max(first.temperature.reaches(level), 1) for level in levels):
        learners = [own.held_at(period) if own.is_greedy else own for own in study.player_learners]
        found = FiniteSystem(evaluator.model, learners).search()
        policies = found.points.reshape(-1, *evaluator.model.shape)
        outcomes = evaluator.outcomes(policies)
        parts.append(
            {
                "policy": policies,
                "period": np.full(len(policies), period),
                "temperature": np.full(len(policies), first.temperature.at(period)),
                "stability": np.array(found.stability, dtype=str),
                **{
                    name: outcomes[name]
                    for name in ("mean_payoff", "profit_gain")
                    if name in outcomes
                },
            }
        )
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    policy = ("row", *BY_ACTION), columns.pop("policy")
    return {"cooling": evaluator.blank().assign(along("row", columns) | {"policy": policy})}
