"""The datasets of `predict` for a finite game, and the match of runs to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from restpoint.api.describe import FiniteAppraiser
from restpoint.api.finite.solutions import describe_minimax
from restpoint.api.frozen import measured_noise
from restpoint.api.matching import Matcher
from restpoint.api.points import describe_assumptions, describe_rest_points, without_field
from restpoint.api.progress import progress_bar
from restpoint.api.rates import rates_of
from restpoint.core.arrays import Array, Mask
from restpoint.dynamics.orbits import Ending, Fate, resample
from restpoint.dynamics.rates import Linearised
from restpoint.dynamics.search import Search
from restpoint.dynamics.stability import Timescales
from restpoint.equilibrium.finite.choice import logit
from restpoint.equilibrium.finite.decisions import auxiliary_games, own_payoffs
from restpoint.equilibrium.values import values
from restpoint.learners.custom import Custom
from restpoint.learners.finite.assumptions import assumptions
from restpoint.learners.finite.base import FiniteLearner
from restpoint.learners.finite.flows import Flows, flows
from restpoint.learners.finite.linearised import linearise
from restpoint.learners.finite.ode import LearningODE
from restpoint.learners.finite.q_learning import PayoffBased
from restpoint.learners.finite.rest_points import LearnersRestPoints
from restpoint.study.study import Study

_TOLERANCE = 0.05
_HARDLY = 1e-5
_MOST_OUTCOMES = 100_000  # over which the noise is summed
_MOST_MEASURED = 2000  # each of thousands of runs has its own copy of the game
_LINES = 10
_LINE_LENGTH = 2.0  # how much of each path is drawn
_SAMPLES = 200
_DRAWN_STATES = 3
_SAME_CYCLE = 0.03
_MOST_FOLLOWED = 24


@dataclass(frozen=True)
class FinitePredictor:
    appraiser: FiniteAppraiser
    learners: Sequence[FiniteLearner]
    study: Study

    @cached_property
    def ode(self) -> LearningODE:
        # To a user's rule, the level of payoffs may matter.
        model, custom = self.appraiser.model, any(isinstance(it, Custom) for it in self.learners)
        return LearningODE(model if custom else model.centred, self.learners)

    @cached_property
    def rest_points(self) -> LearnersRestPoints:
        if self.ode.why_none():
            return LearnersRestPoints(
                self.ode.equilibria, Search([], 0, True), Timescales.single(0), self.ode
            )
        return LearnersRestPoints.find(self.ode)

    @cached_property
    def flows(self) -> Flows:
        policies = self.ode.model.draw(np.random.default_rng(0), _LINES, 0.6)
        return flows(self.ode, self.ode.lift(policies))

    @cached_property
    def cycles(self) -> list[Ending]:
        """The distinct cycles that the flows approach, each as evenly spaced points."""
        found: list[Ending] = []
        for it in self.flows.endings:
            if it.fate == Fate.CYCLES and _distances(it.loop[-1:], found) > _SAME_CYCLE:
                found.append(it._replace(loop=resample(it.loop, _SAMPLES)))
        return found

    @progress_bar("Searching for rest points")
    def datasets(self) -> dict[str, xr.Dataset]:
        found, ode = self.rest_points, self.ode
        points = describe_rest_points(self.appraiser, found)
        solved = {"minimax": describe_minimax(self.appraiser)} if ode.model.is_zero_sum else {}
        if reason := ode.why_none():
            points = without_field(points, reason)
            return {"rest_points": points, "assumptions": describe_assumptions([]), **solved}
        if found.spectra:
            points["timescale"] = "point", [level + 1 for _, level in found.spectra]
        exact = [not (it.temperature or np.any(it.given)) for it in ode.equilibria.choosers]
        return {
            "rest_points": points.assign_attrs(
                biased=0,
                timescales=ode.timescales.levels.max() + 1,
                unsmoothed=int(ode.unsmoothed.any()),
                nash=int(all(exact)),
            ),
            "assumptions": describe_assumptions(assumptions(found, self.study.simulation.periods)),
            "portrait": self._portrait(),
            **rates_of(self.appraiser, found, self.study.simulation.periods, self._linearise),
            **solved,
        }

    def match(self, runs: xr.Dataset) -> dict[str, xr.Dataset]:
        """Adds what became of the runs that are at no rest point."""
        if self.ode.why_none():
            return {}
        model, tolerance = self.appraiser.model, self.study.simulation.tolerance
        matcher = Matcher(self.rest_points, tolerance, _TOLERANCE)
        final = runs["policy"].values.reshape(runs.sizes["run"], -1)
        from_cycle = _distances(final, self.cycles)
        match = matcher.match(runs, from_cycle)
        strays, on_cycle = matcher.strays(runs, match), np.zeros(len(final), dtype=bool)
        on_cycle[strays] = from_cycle[strays] <= (tolerance or _TOLERANCE)
        fates = np.full(len(final), "", dtype="U10")
        if (followed := strays[~on_cycle[strays]][:_MOST_FOLLOWED]).size:
            endings = flows(self.ode, self.ode.lift(runs["policy"].values[followed])).endings
            fates[followed] = [it.fate for it in endings]
            ends = np.array([it.loop[-1] for it in endings])
            match["heading"].values[followed] = matcher.locate(ends)[0] * (
                fates[followed] == Fate.RESTS
            )
        neglect = np.zeros(len(final), dtype=bool)
        neglect[strays] = self._neglects(runs["policy"].values[strays])
        match = match.assign(
            on_cycle=("run", on_cycle), fate=("run", fates), neglect=("run", neglect)
        )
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
        model, blind = self.ode.model, [isinstance(it, PayoffBased) for it in self.learners]
        q = own_payoffs(auxiliary_games(model, self.ode.equilibria.continuation(policy)[0]), policy)
        deserved = logit(q, self.ode.temperatures[:, None, None], model.allowed)
        return np.asarray(
            ((policy < _HARDLY) & (deserved > _TOLERANCE))[:, blind].any(axis=(1, 2, 3))
        )

    def _portrait(self) -> xr.Dataset:
        shape, axes = (-1, _SAMPLES, *self.ode.model.shape), self.appraiser.axes
        paths = self.flows.policies.swapaxes(0, 1).reshape(_LINES, len(self.flows.policies), -1)
        longest = _LINE_LENGTH * np.sqrt(len(self.ode.model.states))
        portrait = self.appraiser.blank().assign(
            path=(
                ("line", "step", *axes),
                np.reshape([resample(it, _SAMPLES, longest) for it in paths], shape),
            ),
            fate=("line", [str(it.fate) for it in self.flows.endings]),
            cycle_path=(
                ("cycle", "step", *axes),
                np.reshape([it.loop for it in self.cycles], shape),
            ),
        )
        return portrait.isel(state=slice(_DRAWN_STATES))


def _distances(points: Array, cycles: list[Ending]) -> Array:
    """From each point to the nearest cycle, in the coordinate that differs most."""
    nearest = np.full(len(points), np.inf)
    for cycle in cycles:
        for member in cycle.loop:
            nearest = np.minimum(nearest, np.abs(points - member).max(axis=1))
    return nearest
