"""What the prediction has in common in continuous and finite games."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.core.progress import progress_bar
from restpoint.dynamics.cycles import SAMPLES, Cycle, beside_foci, find_cycles, may_cycle
from restpoint.dynamics.field import width
from restpoint.dynamics.orbits import Flows
from restpoint.evaluation.evaluator import AXES, Evaluator
from restpoint.evaluation.explicit import ExplicitEvaluator
from restpoint.learners.continuous.system import ContinuousSystem
from restpoint.learners.tabular.system import FiniteSystem
from restpoint.study.study import Study
from restpoint.verbs.predict.matching import Matcher

PATHS = 10  # from scattered starts, among which cycles are looked for


@dataclass(frozen=True)
class Predictor[A: ExplicitEvaluator[Any], S: ContinuousSystem | FiniteSystem](ABC):
    method: ClassVar[str] = "field"  # by which comparative statics choose theirs
    tolerance: ClassVar[float]  # of the match by default, as a share of each player's range

    study: Study
    evaluator: A
    system: S

    @abstractmethod
    def verdicts(self) -> dict[str, xr.Dataset]:
        """The rest points and the assumptions."""

    @abstractmethod
    def details(self) -> dict[str, xr.Dataset]:
        """The portrait and the rates."""

    @abstractmethod
    def match(self, runs: xr.Dataset) -> dict[str, xr.Dataset]: ...

    @property
    def run_evaluator(self) -> Evaluator[Any]:
        """The evaluator of the runs' policies."""
        return self.evaluator

    def ladder(
        self, runs: xr.Dataset | None = None, workers: int | None = None
    ) -> dict[str, xr.Dataset]:
        """The dataset `ladder`, which only Q-learners have."""
        return {}

    def scattered(self, random: np.random.Generator, count: int) -> Array:
        return self.system.motion.draw(random, count)

    @cached_property
    def flows(self) -> Flows:
        starts = [
            self.scattered(np.random.default_rng(0), PATHS),
            beside_foci(self.system.search()),
        ]
        return self.system.motion.flows(self.system.motion.lift(np.vstack(starts)))

    @cached_property
    def cycles(self) -> list[Cycle]:
        return find_cycles(self.system.motion, self.flows, width(self.system.fields[0]))

    def matcher(self) -> Matcher:
        found = self.system.search()
        return Matcher(found, self.cycles, self.study.simulation.tolerance, self.tolerance)

    @progress_bar("Searching for rest points")
    def datasets(self, brief: bool = False) -> dict[str, xr.Dataset]:
        """`brief` leaves out the details, and looks for cycles only if the verdicts suggest one."""
        datasets = self.verdicts() | ({} if brief else self.details())
        if not self.system.why_none() and (not brief or may_cycle(self.system.search().verdicts)):
            fates = "line", [str(ending.fate) for ending in self.flows.endings[:PATHS]]
            datasets["cycles"] = describe_cycles(self.evaluator, self.cycles).assign(fate=fates)
        return datasets | self.evaluator.market()


def describe_cycles(evaluator: ExplicitEvaluator[Any], cycles: Sequence[Cycle]) -> xr.Dataset:
    """The cycles along the axis `cycle`, with the outcome of each policy on the way round."""
    multipliers = np.full(
        (len(cycles), max([1, *(len(cycle.start) for cycle in cycles)])), np.nan * 1j
    )
    for row, cycle in zip(multipliers, cycles, strict=True):
        row[: len(cycle.multipliers)] = cycle.multipliers
    loops = np.reshape([cycle.loop for cycle in cycles], (-1, SAMPLES, *evaluator.model.shape))
    variables: dict[str, Any] = {
        "policy": (("cycle", "step", *evaluator.axes), loops),
        "period": ("cycle", np.array([cycle.period for cycle in cycles], dtype=float)),
        "stability": ("cycle", np.array([cycle.stability for cycle in cycles], dtype=str)),
        "multiplier_real": (("cycle", "multiplier"), multipliers.real),
        "multiplier_imaginary": (("cycle", "multiplier"), multipliers.imag),
    }
    for name, outcome in evaluator.outcomes(np.concatenate(loops)).items() if cycles else ():
        by_step = outcome.reshape(len(cycles), SAMPLES, *outcome.shape[1:])
        variables[name] = ("cycle", "step", *AXES.get(name, ())), by_step
    return evaluator.blank().assign(variables).assign_coords(cycle=np.arange(1, len(cycles) + 1))
