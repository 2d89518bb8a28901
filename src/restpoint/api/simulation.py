"""The datasets of `simulate`."""

from typing import Any, cast

import numpy as np
import xarray as xr

from restpoint.api.describe import BY_STATE, Appraiser, ContinuousAppraiser
from restpoint.api.finite.learning import learning as finite_learning
from restpoint.api.learning import learning
from restpoint.api.progress import progress_bar
from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import inside
from restpoint.engine.continuous import continuous_arena
from restpoint.engine.driver import Played, check_fits, play
from restpoint.engine.finite import finite_arena
from restpoint.engine.kernel import Table
from restpoint.engine.parts import Status
from restpoint.games.finite.model import FiniteModel
from restpoint.learners.custom import explaining_rules
from restpoint.learners.finite.frequencies import with_frequencies
from restpoint.study.study import Study


def seat(study: Study, periods: int) -> Table:
    """The study's game, with its learners ready to play."""
    model, learners = study.game.model, cast(list[Any], study.seats)
    programs = [it.program(model, i, periods) for i, it in enumerate(learners)]
    if isinstance(model, FiniteModel):
        return Table(with_frequencies(finite_arena(model), model, learners), programs)
    return Table(continuous_arena(model), programs)


def check_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise InputError("workers", "should be at least 1. Leave it out for all cores.", workers)


class Simulator:
    """Refuses a job that cannot run when it is made, before anything slow has started."""

    def __init__(self, study: Study, workers: int | None, device: str) -> None:
        if device != "cpu":
            raise InputError("device", 'is not available in this version. Use "cpu".', device)
        check_workers(workers)
        self._study, self._workers, self._table = (
            study,
            workers,
            seat(study, study.simulation.periods),
        )
        with inside("simulation"):
            check_fits(self._table, study.simulation.runs, study.simulation.periods)

    def _play(self) -> Played:
        settings = self._study.simulation
        with (
            progress_bar(f"Playing {settings.runs:,} runs") as progress,
            explaining_rules(self._study.seats),
        ):
            return play(
                self._table, settings.runs, settings.periods, settings.seed, self._workers, progress
            )

    def outcomes(self) -> Array:
        """Only the final policies."""
        return _outcomes(self._play())

    def datasets(self, appraiser: Appraiser[Any]) -> dict[str, xr.Dataset]:
        played = self._play()
        runs = appraiser.describe("run", _outcomes(played), rough=True).assign(
            policy=(("run", *appraiser.axes), played.paths[:, -1]),
            status=("run", Status.labels(played.status)),
            periods=("run", played.periods),
            path=(("run", "period", *appraiser.axes), played.paths),
        )
        runs = runs.assign_coords(period=played.times).assign_attrs(seconds=played.seconds)
        if isinstance(appraiser, ContinuousAppraiser):
            return {"runs": runs, **learning(appraiser, played)}
        if (estimated := played.of_players("value")) is not None:
            runs["estimate"] = ("run", *BY_STATE), estimated[:, -1]
        inside_learners = finite_learning(
            appraiser.model, cast(list[Any], self._study.seats), played
        )
        return {"runs": runs, "learning": inside_learners}


def _outcomes(played: Played) -> Array:
    """A run that broke off has no outcome to value; its path still shows where it was."""
    return np.where(played.status == Status.COMPLETED, played.paths[:, -1].T, np.nan).T
