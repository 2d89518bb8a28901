"""The dataset of `simulate`."""

import numpy as np
import xarray as xr

from restpoint.api.describe import POLICY, Appraiser
from restpoint.api.progress import progress_bar
from restpoint.core.errors import InputError
from restpoint.core.settings import inside
from restpoint.engine.continuous import continuous_arena
from restpoint.engine.driver import check_fits, play
from restpoint.engine.kernel import Table
from restpoint.engine.parts import Status
from restpoint.study.study import Study


class Simulator:
    """Refuses a job that cannot run when it is made, before anything slow has started."""

    def __init__(self, study: Study, workers: int | None, device: str) -> None:
        if device != "cpu":
            raise InputError("device", 'is not available in this version. Use "cpu".', device)
        if workers is not None and workers < 1:
            raise InputError(
                "workers", "should be at least 1. Leave it out for all cores.", workers
            )
        model, self._settings, self._workers = study.game.model, study.simulation, workers
        programs = [
            it.program(model, i, self._settings.periods) for i, it in enumerate(study.seats)
        ]
        self._table = Table(continuous_arena(model), programs)
        with inside("simulation"):
            check_fits(self._table, self._settings.runs, self._settings.periods)

    def runs(self, appraiser: Appraiser) -> xr.Dataset:
        settings = self._settings
        with progress_bar(f"Playing {settings.runs:,} runs") as progress:
            played = play(
                self._table, settings.runs, settings.periods, settings.seed, self._workers, progress
            )
        # A run that broke off has no outcome to value; its path still shows where it was.
        completed = played.status == Status.COMPLETED
        final = played.paths[:, -1]
        dataset = appraiser.describe("run", np.where(completed[:, None, None], final, np.nan), 1)
        dataset = dataset.assign(
            policy=(("run", *POLICY), final),
            status=("run", np.array([status.label for status in Status])[played.status]),
            periods=("run", played.periods),
            path=(("run", "period", *POLICY), played.paths),
        )
        return dataset.assign_coords(period=played.times).assign_attrs(seconds=played.seconds)
