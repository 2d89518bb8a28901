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
    reason: str = ""  # if it is not one of the learners' or the game's own

    @property
    def system(self) -> Unpredicted:
        return self

    def why_none(self) -> str:
        model: Any = self.study.model
        if reason := self.reason or why_no_field(model, self.study.player_learners):
            return reason
        if all(learner.is_fixed for learner in self.study.player_learners):
            return (
                "No firm learns, so there is no limiting ODE: each run ends where its rules lead."
            )
        return f"These learners have no limiting ODE here, since {model.why_unlisted}."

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
