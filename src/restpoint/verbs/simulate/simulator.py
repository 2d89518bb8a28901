"""The datasets of `simulate`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.core.settings import inside
from restpoint.engine.driver import Runs, check_fits, split, threads_for
from restpoint.engine.orders import Arrays, Order, Played
from restpoint.engine.parts import Status
from restpoint.evaluation.evaluator import BY_STATE, Evaluator, along
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.repeated import RepeatedGame
from restpoint.jobs.executor import Executor
from restpoint.learners.custom import explaining_rules
from restpoint.learners.tabular.rematch import rematch
from restpoint.study.files import load_study
from restpoint.study.matchup import matchup_of
from restpoint.study.study import Study
from restpoint.verbs.simulate.continuous import critics_and_gradients
from restpoint.verbs.simulate.curves import learning_curves
from restpoint.verbs.simulate.settling import settled
from restpoint.verbs.simulate.tabular import variables_and_values

_LEARNING: dict[type, Callable[..., dict[str, xr.Dataset]]] = {
    ContinuousModel: critics_and_gradients,
    DenseGame: variables_and_values,
    RepeatedGame: learning_curves,
}  # the makers of the dataset `learning`


def portable(study: Study) -> Study:
    """The study with any game in a file written out, for a worker on another machine."""
    if getattr(study.game, "file", None):
        return load_study(study, {"game": study.game.as_arrays()})
    return study


@dataclass(frozen=True)
class _StudyRuns:
    """A study's runs as a job that can be sent to a worker."""

    study: Study
    device: str
    rematches: bool

    def __reduce__(self) -> Any:
        return _StudyRuns, (portable(self.study), self.device, self.rematches)

    @cached_property
    def runs(self) -> Runs:
        settings = self.study.simulation
        matchup = matchup_of(self.study, settings.periods, self.device)
        runs = Runs.of(matchup, settings.runs, settings.periods, settings.seed)
        sequel = partial(rematch, self.study.player_learners) if self.rematches else None
        return Runs(replace(runs.order, sequel=sequel))

    def orders(self, chunk: range) -> list[Order]:
        return self.runs.orders(chunk)

    def digest(self, chunk: range, results: Iterable[Arrays]) -> Arrays:
        return self.runs.digest(chunk, results)


class Simulator:
    """Refuses a job that cannot run when it is made, before anything slow has started.

    Its chunks are kept under `name`, if it has one. With `rematches`, Q-learners go on to meet
    rivals that were trained apart, unless some player keeps a public record of play.
    """

    def __init__(
        self, study: Study, executor: Executor, name: str = "", rematches: bool = False
    ) -> None:
        is_fictitious = any(learner.needs_dense for learner in study.player_learners)
        rematches = rematches and study.has_q_learner and not is_fictitious
        self.study, self._executor = study, executor
        self._name = f"{name}-rematched" if rematches else name
        self._job = _StudyRuns(study, executor.device, rematches)
        with inside("simulation"):
            check_fits(
                self._job.runs.order.matchup, study.simulation.runs, study.simulation.periods
            )

    def _play(self) -> Played:
        runs, executor, total = self._job.runs, self._executor, self.study.simulation.runs
        matchup = runs.order.matchup
        with explaining_rules(self.study.player_learners):
            chunks = split(total, runs.chunk_size(threads_for(matchup, executor.workers)))
            executor.prepare(matchup, self.study.simulation.periods, {*map(len, chunks)})
            return runs.gather(
                executor.carry_out(self._job, matchup, total, runs.chunk_size, self._name)
            )

    def outcomes(self) -> Array:
        """Plays the runs, and gives only their final policies."""
        return _outcomes(self._play())

    def datasets(self, evaluator: Evaluator[Any]) -> dict[str, xr.Dataset]:
        study, played = self.study, self._play()
        runs = describe_played(study, evaluator, played).assign_attrs(seconds=played.seconds)
        runs["settled"] = "run", settled(study, evaluator, played, runs.get("stationary"))
        if (estimated := _estimates(played)) is not None:
            runs["estimate"] = ("run", *BY_STATE), estimated
        if played.paths.shape[1] == len(played.times):
            runs = runs.assign(path=(("run", "period", *evaluator.axes), played.paths))
            runs = runs.assign_coords(period=played.times)
        return {"runs": runs, **_LEARNING[type(study.model)](study, evaluator, played, runs)}


def describe_played(study: Study, evaluator: Evaluator[Any], played: Played) -> xr.Dataset:
    """How each run ended, and what its last policy is worth."""
    runs = evaluator.describe_runs(_outcomes(played), _starts(study, played), played.mixed)
    found = {"status": Status.labels(played.status), "periods": played.periods}
    runs = runs.assign(along("run", found | dict(_gains(evaluator, played))))
    return runs.assign(policy=(("run", *evaluator.axes), played.paths[:, -1]))


def figures_of(study: Study, evaluator: Evaluator[Any], played: Played) -> dict[Any, Any]:
    """The numbers of `describe_played`. For a few runs on a grid, naming axes is most of that."""
    figures = evaluator.figures(_outcomes(played), _starts(study, played), played.mixed)
    return {**figures, **dict(_gains(evaluator, played))}


def _starts(study: Study, played: Played) -> Any:
    """[run]: the state from which its long run is measured, or -1 for a uniformly drawn one.

    Q-learners stop exploring, and so where they have got to can decide what they earn.
    """
    if study.has_q_learner or played.paths.dtype.kind == "i":
        return played.kept["world", "state"]
    return np.full(len(played.paths), -1)


def _gains(evaluator: Evaluator[Any], played: Played) -> Iterator[tuple[str, Array]]:
    if benchmarks := evaluator.benchmarks:
        for name, key in (("earned_gain", "late payoffs"), ("learning_gain", "mean payoffs")):
            yield name, np.where(played.is_sound, benchmarks.gain_of(played.arrays[key]), np.nan)
        if ("world", "sequel") in played.kept:
            yield "rematched_gain", benchmarks.gain_of(played.kept["world", "sequel"])


def _estimates(played: Played) -> Array | None:
    """[run, player, state]: the learners' own last values, where they keep any."""
    recorded = {key: values[:, -1] for key, values in played.records.items()}
    return played.by_player(recorded | dict(played.kept), "value", axis=1)


def _outcomes(played: Played) -> Any:
    """The last policies. A run that broke off has none to value, if it can be left blank."""
    last = played.paths[:, -1]
    return last if last.dtype.kind == "i" else np.where(played.is_sound, last.T, np.nan).T
