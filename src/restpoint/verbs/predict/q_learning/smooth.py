"""The prediction for Boltzmann Q-learners, or for any Q-learner beside another adaptive rule.

Their rest points are logit equilibria, so the search, the verdicts and the paths are those of every
other finite game. This adds the points' `kind` and `q`.
"""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from restpoint.core.arrays import Array
from restpoint.dynamics.orbits import Fate
from restpoint.dynamics.stability import Stability
from restpoint.evaluation.evaluator import Evaluator, along
from restpoint.verbs.predict.predictor import PATHS
from restpoint.verbs.predict.q_learning.base import ladder_if_wanted
from restpoint.verbs.predict.q_learning.cooling import describe_cooling
from restpoint.verbs.predict.q_learning.match import Located, describe_match
from restpoint.verbs.predict.tabular import FinitePredictor


class SmoothPredictor(FinitePredictor):
    @cached_property
    def run_evaluator(self) -> Evaluator[Any]:
        return self.study.evaluator()

    def ladder(
        self, runs: xr.Dataset | None = None, workers: int | None = None
    ) -> dict[str, xr.Dataset]:
        return ladder_if_wanted(self.study, self.run_evaluator, False, runs, workers)

    def verdicts(self) -> dict[str, xr.Dataset]:
        datasets, ode, model = super().verdicts(), self.ode, self.evaluator.model
        points = datasets["rest_points"]
        chances = points["policy"].values
        q = np.full(chances.shape, np.nan)
        variables = ode.unpack(ode.lift(chances, at_rest=True)) if len(chances) else {}
        levels = (model.middle / (1 - model.discount)) * (ode.model is not model)
        for (player, name), entries in variables.items():
            if name == "q":
                q[:, player] = np.where(model.allowed[player], entries + levels[player], np.nan)
        points["q"], points["kind"] = (points["policy"].dims, q), ("point", self._kinds)
        for name in ("policy", "member_policy"):
            points[name] = points[name].copy(data=self._without_exploration(points[name].values))
        if self._explorations.any() and len(chances):
            points.update(along("point", self.evaluator.outcomes(points["policy"].values)))
        points.attrs["stalled_paths"] = self._stalled_paths
        if {Stability.STABLE, Stability.UNSTABLE} & {*self.rest_points.stability}:
            points.attrs["unsmoothed"] = 0
        return datasets

    def details(self) -> dict[str, xr.Dataset]:
        """Rates of convergence are left out, since they are of schedules that count visits."""
        return {"portrait": self._portrait()} | describe_cooling(self.study, self.evaluator)

    @property
    def _stalled_paths(self) -> int:
        ends = [end.loop[-1] for end in self.flows.endings[:PATHS] if end.fate == Fate.RESTS]
        return int((self.matcher().locate(np.array(ends))[0] == 0).sum())

    @cached_property
    def _explorations(self) -> Array:
        """[player, 1, 1]: the chance of a Q-learner's uniform draw, in the limit."""
        chances = [
            own.exploration_at(None) if own.is_greedy else 0.0 for own in self.study.player_learners
        ]
        return np.array(chances)[:, None, None]

    def _without_exploration(self, chances: Array) -> Array:
        chosen = chances - self._explorations * self.ode.model.uniform
        return np.clip(chosen / np.maximum(1 - self._explorations, 1e-12), 0, 1)

    @cached_property
    def _kinds(self) -> NDArray[np.str_]:
        jumps = [own.is_greedy and not own.is_smooth for own in self.study.player_learners]
        shares = self._without_exploration(
            self.rest_points.points.reshape(-1, *self.ode.model.shape)
        )
        is_pure = (shares[:, jumps].max(axis=-1) > 1 - 1e-7).all(axis=(1, 2))
        return np.where(is_pure, "strict" if any(jumps) else "smooth", "sliding")

    def match(self, runs: xr.Dataset) -> dict[str, xr.Dataset]:
        located = Located.nowhere(runs.sizes["run"], len(self._kinds))
        if "late_policy" in runs:
            late = np.nan_to_num(runs["late_policy"].values)
            chances = (1 - self._explorations) * late + self._explorations * self.ode.model.uniform
            at, distance = self.matcher().locate(chances.reshape(len(late), -1))
            located = located._replace(
                kind=np.append("", self._kinds)[at], rest_point=at, distance=distance
            )
        return {"match": describe_match(self.study, runs, located)}
