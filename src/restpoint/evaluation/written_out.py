"""Policies in a market on a grid, which is written out only to find its Q-learners' limit."""

from dataclasses import dataclass
from typing import Any, cast

import xarray as xr

from restpoint.evaluation.dense import DenseEvaluator
from restpoint.evaluation.evaluator import Evaluator


@dataclass(frozen=True)
class WrittenOutEvaluator(DenseEvaluator):
    """Its datasets have the axes of the `played` market, as those of the runs do."""

    played: Any = None  # the market's own evaluator

    def blank(self) -> xr.Dataset:
        return self.played.blank()

    def market(self) -> dict[str, xr.Dataset]:
        return self.played.market()

    def minimax(self) -> dict[str, xr.Dataset]:
        return {}


def written_out(evaluator: Evaluator[Any]) -> DenseEvaluator:
    """The evaluator of a tabular game with every transition listed."""
    model = evaluator.model
    if model.dense is model:
        return cast(DenseEvaluator, evaluator)
    return WrittenOutEvaluator(model.dense, played=evaluator)
