"""The datasets of `predict` for a continuous game, and the match of runs to them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Mask
from restpoint.dynamics.field import flow, width
from restpoint.dynamics.rates import Linearised
from restpoint.dynamics.rest_points import RestPoints
from restpoint.dynamics.search import Search
from restpoint.dynamics.stability import Timescales
from restpoint.evaluation.continuous import ContinuousEvaluator
from restpoint.evaluation.explicit import EQUAL
from restpoint.learners.continuous.actor import ContinuousLearner
from restpoint.learners.continuous.assumptions import Checklist
from restpoint.learners.continuous.linearised import linearise
from restpoint.learners.continuous.system import ContinuousSystem
from restpoint.solvers.continuous.field import ResponseField
from restpoint.verbs.predict.exploring import earned_payoffs, gain_in_narrower_bounds
from restpoint.verbs.predict.frozen import measured_noise
from restpoint.verbs.predict.points import describe_assumptions, describe_rest_points, without_field
from restpoint.verbs.predict.portrait import portrait
from restpoint.verbs.predict.predictor import Predictor
from restpoint.verbs.predict.rates import rates_of

_ONWARD_STEPS = np.full(150, 0.3)
_MOST_FOLLOWED = 1000


class ContinuousPredictor(Predictor[ContinuousEvaluator, ContinuousSystem]):
    tolerance = 1 / 60

    @property
    def learners(self) -> Sequence[ContinuousLearner]:
        return self.system.learners

    @cached_property
    def equilibria(self) -> RestPoints[ResponseField]:
        if self._is_biased or not self.rest_points:
            return self.evaluator.field.rest_points()
        return replace(
            self.rest_points, timescales=Timescales.single(self.rest_points.points.shape[1])
        )

    @property
    def rest_points(self) -> RestPoints[ResponseField] | None:
        return None if self.system.why_none() else self.system.search()

    @property
    def _is_biased(self) -> bool:
        return any(learner.is_biased() for learner in self.learners)

    def final_rates(self) -> Array:
        """[coordinate]: the players' steps in the last period, as shares of the largest."""
        steps = np.array(
            [learner.step.at(self.study.simulation.periods) for learner in self.learners]
        )
        speeds = self.rest_points.field.speeds if self.rest_points else 1.0
        rates = steps.repeat(len(self.evaluator.model.states)) * speeds
        return rates / (rates.max() or 1.0)

    def verdicts(self) -> dict[str, xr.Dataset]:
        checklist = Checklist(
            self.evaluator.model, self.learners, self.equilibria, self.rest_points
        )
        return {
            "rest_points": self._own_rest_points(),
            "equilibria": self._describe(self.equilibria),
            "assumptions": describe_assumptions(checklist.assumptions()),
        }

    def details(self) -> dict[str, xr.Dataset]:
        datasets = {}
        if self.rest_points and len(self.rest_points.field.lower) > 1:
            datasets["portrait"] = portrait(self.rest_points, self.final_rates())
        if self.rest_points:
            at_rest = partial(self._linearise, self.rest_points.field)
            datasets |= rates_of(
                self.evaluator, self.rest_points, self.study.simulation.periods, at_rest
            )
        return datasets

    def _linearise(self, field: ResponseField, policy: Array) -> Linearised | None:
        """The linearised learners; None on a bound, where noise is one-sided, or not modelled."""
        model, point = self.evaluator.model, policy.ravel()
        custom = np.repeat([learner.is_custom for learner in self.learners], len(model.states))
        known = np.array(
            [learner.noise_variance(model, i) for i, learner in enumerate(self.learners)], float
        )
        noise = np.diag(np.where(custom, 0.0, known.repeat(len(model.states))))
        if np.isnan(noise).any() or _on_bound(field, point):
            return None
        if custom.any():
            noise += measured_noise(self.study, policy) * np.outer(custom, custom)
        return linearise(field, self.learners, point, noise)

    def match(self, runs: xr.Dataset) -> dict[str, xr.Dataset]:
        if not (found := self.rest_points):
            return {}
        matcher = self.matcher()
        match = matcher.match(runs)
        if found.sets and (strays := matcher.strays(runs, match)[:_MOST_FOLLOWED]).size:
            final = runs["policy"].values[strays].reshape(len(strays), -1)
            rough = found.field.versions()[0]
            ends = flow(rough, final, rough.flow_steps(_ONWARD_STEPS), self.final_rates())[-1]
            match["heading"].values[strays] = matcher.locate(ends)[0]
        return {"match": match}

    def _own_rest_points(self) -> xr.Dataset:
        ours, theirs = self.rest_points, self.equilibria
        if ours is None:
            nothing = RestPoints(theirs.field, Search([], 0, True), theirs.timescales)
            reason = self.system.why_none()
            return without_field(self._describe(nothing), reason or "")
        dataset = self._describe(ours)
        if ours.sets and theirs.sets:
            nearest, members = theirs.nearest(ours.points)
            dataset["equilibrium"] = "point", nearest + 1
            dataset["bias"] = "point", np.abs(ours.points - members).max(axis=1)
            if "profit_gain" in dataset and self._is_biased:
                gains = self.evaluator.outcomes(members.reshape(-1, *ours.field.model.shape))
                dataset["unbiased_gain"] = "point", gains["profit_gain"]
        if "profit_gain" in dataset:
            dataset = dataset.assign(self._effects_of_exploring(dataset))
        levels = ours.timescales.levels.max() + 1
        if caveats := dict.fromkeys(filter(None, (learner.caveat() for learner in self.learners))):
            dataset.attrs["caveat"] = " ".join(caveats)
        return dataset.assign_attrs(biased=int(self._is_biased), timescales=levels)

    def _effects_of_exploring(self, points: xr.Dataset) -> dict[str, Any]:
        """A user's rule that chooses its own actions may explore in any way, and so has none."""
        if any(learner.chooses_actions for learner in self.learners):
            return {}
        if not any(chances := tuple(learner.lasting_exploration for learner in self.learners)):
            return {"earned_gain": points["profit_gain"]}
        evaluator, policies = self.evaluator, points["policy"].values
        assert evaluator.benchmarks
        earned = [earned_payoffs(evaluator.model, policy, chances) for policy in policies]
        gains = evaluator.benchmarks.gain_of(np.reshape(earned, policies.shape[:2]))
        found = {"earned_gain": ("point", gains)}
        if self._is_biased and (stable := points["stability"].values == "stable").any():
            best = np.where(stable, points["profit_gain"], -np.inf).argmax()
            narrowed = np.full(len(policies), np.nan)
            narrowed[best] = gain_in_narrower_bounds(evaluator, self.learners, policies[best])
            found["gain_in_narrower_bounds"] = "point", narrowed
        return found

    def _describe(self, found: RestPoints[ResponseField]) -> xr.Dataset:
        on_bound = _on_bound(found.field, found.points)
        return describe_rest_points(self.evaluator, found).assign(on_bound=("point", on_bound))


def _on_bound(field: ResponseField, points: Array) -> Mask:
    room = np.minimum(points - field.lower, field.upper - points) / width(field)
    return np.asarray((room < EQUAL).any(axis=-1))
