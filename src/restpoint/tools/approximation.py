"""The general tool: a stochastic approximation given by formulas, with no game involved."""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from restpoint.core.arrays import Array, Mask
from restpoint.core.errors import InputError
from restpoint.core.settings import Number, Settings, by_name
from restpoint.dynamics.field import scatter, width
from restpoint.dynamics.rest_points import RestPoints, fast_rest_points, unsettled_levels
from restpoint.dynamics.search import find_rest_points
from restpoint.dynamics.stability import Stability
from restpoint.engine.driver import play
from restpoint.engine.orders import snapshot_times
from restpoint.engine.parts import Status
from restpoint.formulas.codegen import evaluate
from restpoint.formulas.parsing import Formula
from restpoint.jobs.executor import check_workers
from restpoint.learners.approximation import Block, FormulaField
from restpoint.learners.limit import by_schedules
from restpoint.study.simulation import Simulation
from restpoint.verbs.predict.points import describe_verdicts
from restpoint.verbs.predict.rates import describe_rates

Values = Mapping[str, float]


class Approximation(Settings):
    """Blocks whose steps fall faster are on slower timescales. Points are values by name."""

    blocks: list[Block] = Field(min_length=1)
    parameters: dict[str, Number] = Field(default_factory=dict)
    define: dict[str, Formula] = Field(default_factory=dict)

    @cached_property
    def _field(self) -> FormulaField:
        return FormulaField.read(self.blocks, self.parameters, self.define)

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        _ = self._field
        return self

    def simulate(
        self,
        runs: int = 100,
        periods: int = 10**6,
        seed: int = 0,
        start: Values | None = None,
        workers: int | None = None,
    ) -> xr.Dataset:
        """Each run's `path`, last `value`, `status` and `periods`. Starts default to uniform."""
        settings, field = Simulation(runs=runs, periods=periods, seed=seed), self._field
        check_workers(workers)
        first = (
            None
            if start is None
            else np.array(
                [value for _, value in by_name("start", dict(start), field.names, "variable")],
                float,
            )
        )
        played = play(field.matchup(first), settings.runs, settings.periods, settings.seed, workers)
        variables = {
            "path": (("run", "period", "variable"), played.paths[:, :, 0]),
            "value": (("run", "variable"), played.paths[:, -1, 0]),
            "status": ("run", Status.labels(played.status)),
            "periods": ("run", played.periods),
        }
        axes = {
            "run": np.arange(1, settings.runs + 1),
            "period": played.times,
            "variable": field.names,
        }
        return xr.Dataset(variables, axes, {"seconds": played.seconds})

    def rest_points(self, periods: int = 10**6) -> xr.Dataset:
        """The rest points within the bounds, judged by the slowest ODE, with rates at `periods`.

        The attribute `one_fast_rest_point` is 0 if some faster ODE lacks a single attracting one.
        """
        field, times = self._field, snapshot_times(Simulation(periods=periods).periods)
        found, rates = RestPoints(field, find_rest_points([field]), field.timescales), {}
        for k in np.flatnonzero(np.array(found.stability) == Stability.STABLE).tolist():
            point = found.points[k : k + 1]
            noise = np.diag(evaluate(field.noises, point, field.parameters)[0] ** 2)
            jacobian, view = field.equations(point).jacobian[0], np.eye(len(noise))
            rates[k + 1] = by_schedules(jacobian, noise, field.steps, width(field), view).rates(
                times
            )
        anchors = [*found.points[:4], *scatter(field, np.random.default_rng(0), 4)]
        dataset = self._describe(found, found.points)
        if rates:
            dataset = dataset.merge(
                describe_rates(rates, times, {"variable": len(field.names)}), join="left"
            )
        return dataset.assign_attrs(
            one_fast_rest_point=int(not unsettled_levels(field, anchors, field.timescales))
        )

    def fast_rest_points(self, held: Values) -> xr.Dataset:
        """The rest points of the other variables' ODE, while these variables are held."""
        anchor, free = self._holding(held)
        found = fast_rest_points(self._field, anchor, free, self._field.timescales)
        points = np.tile(anchor, (len(found.sets), 1))
        points[:, free] = found.points
        return self._describe(found, points)

    def drift(self, held: Values) -> dict[str, float]:
        """The drift of these variables. Any others are at their one attracting rest point, making
        this the slow ODE.
        """
        point, free = self._holding(held, may_be_all=True)
        if free.any():
            fast = self.fast_rest_points(held)
            if (verdicts := fast["stability"].values.tolist()) != [Stability.STABLE]:
                found = f"their rest points are: {', '.join(verdicts) or 'none within the bounds'}"
                raise InputError(
                    "held",
                    f"gives the others no single attracting rest point; {found}.",
                    dict(held),
                )
            point = fast["value"].values[0]
        drifts = dict(zip(self._field.names, self._field.drift(point).tolist(), strict=True))
        return {name: drifts[name] for name in held}

    def _holding(self, held: Values, may_be_all: bool = False) -> tuple[Array, Mask]:
        names = self._field.names
        given = by_name("held", dict.fromkeys(names, 0.0) | dict(held), names, "variable")
        free = np.array([name not in held for name in names])
        if not (free.any() or may_be_all):
            raise InputError("held", "has every variable. Leave out the fast ones.")
        return np.array([value for _, value in given], dtype=float), free

    def _describe(self, found: RestPoints[FormulaField], points: Array) -> xr.Dataset:
        axes = {"point": np.arange(1, len(points) + 1), "variable": self._field.names}
        continuum = np.array([rest.is_continuum for rest in found.sets], dtype=bool)
        variables = {"value": (("point", "variable"), points), "continuum": ("point", continuum)}
        return xr.Dataset(
            variables | describe_verdicts(found),
            axes,
            {"search_in_doubt": int(not found.search.settled)},
        )
