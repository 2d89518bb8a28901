"""The prediction for learners that have no limiting ODE: no rest points, and why."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from restpoint.evaluation.evaluator import Evaluator
from restpoint.learners.limit import why_no_field
from restpoint.study.study import Study
from restpoint.verbs.predict.points import describe_assumptions, without_field


@dataclass(frozen=True)
class Unpredicted:
    """It stands for both the predictor and its system, of which only the reason is ever asked."""

    method: ClassVar[str] = "field"

    study: Study
    run_evaluator: Evaluator[Any]

    @property
    def system(self) -> Unpredicted:
        return self

    def why_none(self) -> str:
        hidden = "The firms do not see the state, so their learning has no limiting ODE here."
        return why_no_field(self.study.model, self.study.player_learners) or hidden

    def datasets(self, brief: bool = False) -> dict[str, xr.Dataset]:
        blank, axes = self.run_evaluator.blank(), self.run_evaluator.axes
        nothing = blank.assign(
            policy=(("point", *axes), np.empty((0, *(blank.sizes[axis] for axis in axes)))),
            stability=("point", np.empty(0, dtype=str)),
        )
        return {
            "rest_points": without_field(nothing, self.why_none()),
            "assumptions": describe_assumptions([]),
            **self.run_evaluator.minimax(),
            **self.run_evaluator.market(),
        }

    def ladder(
        self, runs: xr.Dataset | None = None, workers: int | None = None
    ) -> dict[str, xr.Dataset]:
        return {}

    def match(self, runs: xr.Dataset) -> dict[str, xr.Dataset]:
        return {}
