"""The datasets of `simulate`."""

from typing import Any, cast

import numpy as np
import xarray as xr

from restpoint.api.describe import BY_STATE, Appraiser, FiniteAppraiser
from restpoint.api.finite.learning import estimates, learning
from restpoint.api.progress import progress_bar
from restpoint.core.errors import InputError
from restpoint.core.settings import inside
from restpoint.engine.continuous import continuous_arena
from restpoint.engine.driver import check_fits, play
from restpoint.engine.finite import finite_arena
from restpoint.engine.kernel import Table
from restpoint.engine.parts import Status
from restpoint.games.finite.model import FiniteModel
from restpoint.learners.finite.frequencies import with_frequencies
from restpoint.study.study import Study


def seat(study: Study) -> Table:
    """The study's game, with its learners ready to play."""
    model, learners = study.game.model, cast(list[Any], study.seats)
    programs = [it.program(model, i, study.simulation.periods) for i, it in enumerate(learners)]
    if isinstance(model, FiniteModel):
        return Table(with_frequencies(finite_arena(model), model, learners), programs)
    return Table(continuous_arena(model), programs)


class Simulator:
    """Refuses a job that cannot run when it is made, before anything slow has started."""

    def __init__(self, study: Study, workers: int | None, device: str) -> None:
        if device != "cpu":
            raise InputError("device", 'is not available in this version. Use "cpu".', device)
        if workers is not None and workers < 1:
            raise InputError(
                "workers", "should be at least 1. Leave it out for all cores.", workers
            )
        self._study, self._workers, self._table = study, workers, seat(study)
        with inside("simulation"):
            check_fits(self._table, study.simulation.runs, study.simulation.periods)

    def datasets(self, appraiser: Appraiser[Any]) -> dict[str, xr.Dataset]:
        settings = self._study.simulation
        with progress_bar(f"Playing {settings.runs:,} runs") as progress:
            played = play(
                self._table, settings.runs, settings.periods, settings.seed, self._workers, progress
            )
        # A run that broke off has no outcome to value; its path still shows where it was.
        final = played.paths[:, -1]
        outcomes = np.where(played.status == Status.COMPLETED, final.T, np.nan).T
        runs = appraiser.describe("run", outcomes, rough=True).assign(
            policy=(("run", *appraiser.axes), final),
            status=("run", np.array([status.label for status in Status])[played.status]),
            periods=("run", played.periods),
            path=(("run", "period", *appraiser.axes), played.paths),
        )
        runs = runs.assign_coords(period=played.times).assign_attrs(seconds=played.seconds)
        if not isinstance(appraiser, FiniteAppraiser):
            return {"runs": runs}
        if (estimated := estimates(played)) is not None:
            runs["estimate"] = ("run", *BY_STATE), estimated[:, -1]
        return {
            "runs": runs,
            "learning": learning(appraiser.model, cast(list[Any], self._study.seats), played),
        }
