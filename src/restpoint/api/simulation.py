"""The datasets of `simulate`."""

from typing import Any, cast

import numpy as np
import xarray as xr

from restpoint.api.describe import BY_STATE, ContinuousAppraiser
from restpoint.api.finite.learning import learning as finite_learning
from restpoint.api.grid.describe import GridAppraiser
from restpoint.api.learning import learning
from restpoint.api.progress import progress_bar
from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import inside
from restpoint.engine.continuous import continuous_arena
from restpoint.engine.driver import Played, Sequel, check_fits, play
from restpoint.engine.finite import finite_arena
from restpoint.engine.grid import grid_arena
from restpoint.engine.kernel import Table
from restpoint.engine.parts import Status
from restpoint.games.finite.model import FiniteModel
from restpoint.games.grid.model import GridModel
from restpoint.learners.custom import explaining_rules
from restpoint.learners.finite.frequencies import with_frequencies
from restpoint.study.study import Study


def seat(study: Study, periods: int) -> Table:
    """The study's game, with its learners ready to play."""
    model, learners = study.model, cast(list[Any], study.seats)
    programs = [it.program(model, i, periods) for i, it in enumerate(learners)]
    if isinstance(model, FiniteModel):
        source = model.gridded and model.gridded.source
        arena = (
            grid_arena(source, written_out=True)
            if isinstance(source, GridModel)
            else finite_arena(model)
        )
        arena = with_frequencies(arena, model, learners)
    else:
        arena = grid_arena(model) if isinstance(model, GridModel) else continuous_arena(model)
    return Table(arena, programs, study.simulation.stop_when_unchanged_for)


def check_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise InputError("workers", "should be at least 1. Leave it out for all cores.", workers)


class Simulator:
    """Refuses a job that cannot run when it is made, before anything slow has started."""

    def __init__(self, study: Study, workers: int | None, device: str) -> None:
        if device != "cpu":
            raise InputError("device", 'is not available in this version. Use "cpu".', device)
        check_workers(workers)
        self.study, self._workers, self.table = (
            study,
            workers,
            seat(study, study.simulation.periods),
        )
        with inside("simulation"):
            check_fits(self.table, study.simulation.runs, study.simulation.periods)

    def _play(self, sequel: Sequel | None = None) -> Played:
        settings = self.study.simulation
        with (
            progress_bar(f"Playing {settings.runs:,} runs") as progress,
            explaining_rules(self.study.seats),
        ):
            return play(
                self.table,
                settings.runs,
                settings.periods,
                settings.seed,
                self._workers,
                progress,
                sequel,
            )

    def outcomes(self) -> Array:
        """Only the final policies."""
        return _outcomes(self._play())

    def datasets(self, appraiser: Any, sequel: Sequel | None = None) -> dict[str, xr.Dataset]:
        played = self._play(sequel)
        if isinstance(appraiser, GridAppraiser):
            runs = appraiser.describe(
                cast(Any, played.paths[:, -1]), cast(Any, played.kept["world", "state"])
            )
            inside_learners = {"learning": appraiser.curves(played, runs)}
        else:
            runs = (
                appraiser.describe("run", _outcomes(played), rough=True)
                .assign(
                    policy=(("run", *appraiser.axes), played.paths[:, -1]),
                    path=(("run", "period", *appraiser.axes), played.paths),
                )
                .assign_coords(period=played.times)
            )
            inside_learners = (
                learning(appraiser, played)
                if isinstance(appraiser, ContinuousAppraiser)
                else {
                    "learning": finite_learning(
                        appraiser.model, cast(list[Any], self.study.seats), played
                    )
                }
            )
        runs = runs.assign(
            status=("run", Status.labels(played.status)), periods=("run", played.periods)
        )
        if (estimated := _estimates(played)) is not None:
            runs["estimate"] = ("run", *BY_STATE), estimated
        if appraiser.benchmarks:
            earned = played.kept["world", "earned"] / np.maximum(played.periods, 1)[:, None]
            runs["learning_gain"] = (
                "run",
                np.where(played.is_sound, appraiser.benchmarks.gain_of(earned), np.nan),
            )
        return {"runs": runs.assign_attrs(seconds=played.seconds), **inside_learners}


def _estimates(played: Played) -> Array | None:
    """[run, player, state]: the learners' own last values, where they keep any."""
    kept = [played.kept.get((f"player{i}", "top")) for i in range(played.paths.shape[2])]
    if all(it is not None for it in kept):
        return np.stack(cast(list[Array], kept), axis=1)
    recorded = played.of_players("value")
    return None if recorded is None else recorded[:, -1]


def _outcomes(played: Played) -> Array:
    """A run that broke off has no outcome to value; its path still shows where it was."""
    return np.where(played.is_sound, played.paths[:, -1].T, np.nan).T
