"""What every prediction with a Q-learner has, whichever method the game's size allows."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from restpoint.evaluation.evaluator import BY_ACTION, Evaluator
from restpoint.study.study import Study
from restpoint.verbs.predict.points import describe_assumptions
from restpoint.verbs.predict.q_learning.ladder import describe_ladder, first_step
from restpoint.verbs.predict.q_learning.match import Located, describe_match


@dataclass(frozen=True)
class QPredictor:
    """By itself it predicts by the ladder alone. Like `Unpredicted`, it is its own system."""

    method: ClassVar[str] = "simulation"

    study: Study
    run_evaluator: Evaluator[Any]
    why_simulated: str = ""

    @property
    def system(self) -> Any:
        return self

    def why_none(self) -> None:
        return None

    @property
    def can_be_varied(self) -> bool:
        return False

    @property
    def can_be_followed(self) -> bool:
        return False

    @property
    def needs_ladder(self) -> bool:
        return True

    def ladder(
        self, runs: xr.Dataset | None = None, workers: int | None = None
    ) -> dict[str, xr.Dataset]:
        return ladder_if_wanted(self.study, self.run_evaluator, self.needs_ladder, runs, workers)

    def datasets(self, brief: bool = False) -> dict[str, xr.Dataset]:
        by_action = ("point", *BY_ACTION), np.empty((0, *self.study.model.shape))
        words = dict.fromkeys(("kind", "name", "stability"), ("point", np.empty(0, dtype=str)))
        points = self.run_evaluator.blank().assign({"policy": by_action, "q": by_action, **words})
        return self._with_market(points.assign_attrs(search=self.why_simulated, search_complete=0))

    def _with_market(self, points: xr.Dataset) -> dict[str, xr.Dataset]:
        return {
            "rest_points": points.assign_attrs(method=self.method, step=first_step(self.study)),
            "assumptions": describe_assumptions([]),
            **self.run_evaluator.minimax(),
            **self.run_evaluator.market(),
        }

    def match(self, runs: xr.Dataset) -> dict[str, xr.Dataset]:
        return {"match": describe_match(self.study, runs, Located.nowhere(runs.sizes["run"], 0))}


def ladder_if_wanted(
    study: Study,
    evaluator: Evaluator[Any],
    by_default: bool,
    runs: xr.Dataset | None,
    workers: int | None,
) -> dict[str, xr.Dataset]:
    wanted = by_default if study.simulation.ladder is None else study.simulation.ladder
    return {"ladder": describe_ladder(study, evaluator, runs, workers)} if wanted else {}
