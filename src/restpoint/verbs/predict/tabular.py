"""The datasets of `predict` for a finite game, and the match of runs to them."""

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Mask
from restpoint.dynamics.cycles import SAMPLES
from restpoint.dynamics.orbits import Fate, resample
from restpoint.dynamics.rates import Linearised
from restpoint.evaluation.dense import DenseEvaluator
from restpoint.learners.tabular.assumptions import assumptions
from restpoint.learners.tabular.flows import flows
from restpoint.learners.tabular.linearised import linearise
from restpoint.learners.tabular.ode import LearningODE
from restpoint.learners.tabular.system import FiniteSystem, LearnersRestPoints
from restpoint.solvers.tabular.choice import logit
from restpoint.solvers.tabular.decisions import auxiliary_games, own_payoffs
from restpoint.solvers.values import values
from restpoint.verbs.predict.frozen import measured_noise
from restpoint.verbs.predict.points import describe_assumptions, describe_rest_points, without_field
from restpoint.verbs.predict.predictor import PATHS, Predictor
from restpoint.verbs.predict.rates import rates_of

_HARDLY = 1e-5
_MOST_OUTCOMES = 100_000  # over which the noise is summed
_MOST_MEASURED = 2000  # each of thousands of runs has its own copy of the game
_LINE_LENGTH = 2.0  # how much of each path is drawn
_DRAWN_STATES = 3
_MOST_FOLLOWED = 24


class FinitePredictor(Predictor[DenseEvaluator, FiniteSystem]):
    tolerance = 0.05

    @property
    def ode(self) -> LearningODE:
        return self.system.ode

    @property
    def rest_points(self) -> LearnersRestPoints:
        return self.system.search()

    def scattered(self, random: np.random.Generator, count: int) -> Array:
        return self.ode.equilibria.draw(random, count, 0.6).reshape(count, -1)

    def verdicts(self) -> dict[str, xr.Dataset]:
        found, ode = self.rest_points, self.ode
        points = describe_rest_points(self.evaluator, found)
        solved = self.evaluator.minimax()
        if reason := ode.why_none():
            points = without_field(points, reason)
            return {"rest_points": points, "assumptions": describe_assumptions([]), **solved}
        if "profit_gain" in points:  # a mixed action includes the learner's exploration
            points["earned_gain"] = points["profit_gain"]
        if found.sets and not ode.unsmoothed.any():
            points["timescale"] = "point", [verdict.level + 1 for verdict in found.verdicts]
        exact = [
            not (chooser.temperature or np.any(chooser.given))
            for chooser in ode.equilibria.choosers
        ]
        return {
            "rest_points": points.assign_attrs(
                biased=0,
                timescales=ode.timescales.levels.max() + 1,
                unsmoothed=int(ode.unsmoothed.any()),
                nash=int(all(exact)),
            ),
            "assumptions": describe_assumptions(assumptions(found, self.study.simulation.periods)),
            **solved,
        }

    def details(self) -> dict[str, xr.Dataset]:
        if self.ode.why_none():
            return {}
        periods = self.study.simulation.periods
        rates = rates_of(self.evaluator, self.rest_points, periods, self._linearise)
        return {"portrait": self._portrait(), **rates}

    def match(self, runs: xr.Dataset) -> dict[str, xr.Dataset]:
        """Adds what became of the runs that are at no rest point."""
        if self.ode.why_none():
            return {}
        model, matcher = self.evaluator.model, self.matcher()
        final = runs["policy"].values.reshape(runs.sizes["run"], -1)
        match = matcher.match(runs)
        strays, on_cycle = matcher.strays(runs, match), match["on_cycle"].values
        fates = np.full(len(final), "", dtype="U10")
        if (followed := strays[~on_cycle[strays]][:_MOST_FOLLOWED]).size:
            endings = flows(self.ode, self.ode.lift(runs["policy"].values[followed])).endings
            fates[followed] = [ending.fate for ending in endings]
            ends = np.array([ending.loop[-1] for ending in endings])
            match["heading"].values[followed] = matcher.locate(ends)[0] * (
                fates[followed] == Fate.RESTS
            )
        neglect = np.zeros(len(final), dtype=bool)
        neglect[strays] = self._neglects(runs["policy"].values[strays])
        match = match.assign(fate=("run", fates), neglect=("run", neglect))
        if "estimate" in runs and model.discount.any() and self.rest_points.sets:
            predicted = values(
                model, self.rest_points.nearest(np.nan_to_num(final))[1].reshape(-1, *model.shape)
            )
            errors = abs(runs["estimate"] - predicted).max(("player", "state"))
            match["estimate_error"] = errors.assign_attrs(tolerance=0.01 * model.stakes.max())
        return {"match": match}

    def _linearise(self, policy: Array) -> Linearised | None:
        measured = bool(self.ode.equilibria.rules)
        if self.ode.model.transitions.size > (_MOST_MEASURED if measured else _MOST_OUTCOMES):
            return None
        noise = measured_noise(self.study, policy) if measured else None
        return linearise(self.ode, policy, noise)

    def _neglects(self, policy: Array) -> Mask:
        """[batch]: whether a learner that must try an action to know it hardly plays a good one."""
        model, blind = self.ode.model, [learner.must_try_actions for learner in self.ode.learners]
        q = own_payoffs(auxiliary_games(model, self.ode.equilibria.continuation(policy)[0]), policy)
        deserved = logit(q, self.ode.temperatures[:, None, None], model.allowed)
        return np.asarray(
            ((policy < _HARDLY) & (deserved > self.tolerance))[:, blind].any(axis=(1, 2, 3))
        )

    def _portrait(self) -> xr.Dataset:
        shape, axes = (-1, SAMPLES, *self.ode.model.shape), self.evaluator.axes
        paths = self.flows.paths.swapaxes(0, 1)[:PATHS]
        longest = _LINE_LENGTH * np.sqrt(len(self.ode.model.states))
        portrait = self.evaluator.blank().assign(
            path=(
                ("line", "step", *axes),
                np.reshape([resample(path, SAMPLES, longest) for path in paths], shape),
            ),
            fate=("line", [str(ending.fate) for ending in self.flows.endings[:PATHS]]),
            cycle_path=(
                ("cycle", "step", *axes),
                np.reshape([cycle.loop for cycle in self.cycles], shape),
            ),
        )
        return portrait.isel(state=slice(_DRAWN_STATES))
