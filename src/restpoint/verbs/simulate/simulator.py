"""The datasets of `simulate`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import xarray as xr

from restpoint.core.arrays import Array
from restpoint.core.settings import inside
from restpoint.engine.driver import Runs, check_fits, split, threads_for
from restpoint.engine.orders import Arrays, Order, Played
from restpoint.evaluation.evaluator import BY_STATE, Evaluator
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.repeated import RepeatedGame
from restpoint.jobs.executor import Executor
from restpoint.learners.custom import explaining_rules
from restpoint.learners.tabular.rematch import rematch
from restpoint.study.files import load_study
from restpoint.study.matchup import matchup_of
from restpoint.study.study import Study
from restpoint.verbs.played import describe_played, last_policies
from restpoint.verbs.simulate.continuous import critics_and_gradients
from restpoint.verbs.simulate.curves import learning_curves
from restpoint.verbs.simulate.inspection import inspected_arrays, inspected_variables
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
    inspects: bool

    def __reduce__(self) -> Any:
        return _StudyRuns, (portable(self.study), self.device, self.rematches, self.inspects)

    @cached_property
    def runs(self) -> Runs:
        settings = self.study.simulation
        matchup = matchup_of(self.study, settings.periods, self.device, self.inspects)
        runs = Runs.of(matchup, settings.runs, settings.periods, settings.seed)
        sequel = partial(rematch, self.study.player_learners) if self.rematches else None
        return Runs(replace(runs.order, sequel=sequel))

    def orders(self, chunk: range) -> list[Order]:
        return self.runs.orders(chunk)

    def digest(self, chunk: range, results: Iterable[Arrays]) -> Arrays:
        if self.inspects:
            times = self.runs.order.times
            results = (inspected_arrays(self.study, Played(times, own, 0)) for own in results)
        return self.runs.digest(chunk, results)


class Simulator:
    """Refuses a job that cannot run when it is made, before anything slow has started.

    Its chunks are kept under `name`, if it has one. With `rematches`, Q-learners go on to meet
    rivals that were trained apart, unless some player keeps a public record of play. With
    `inspects`, the runs also say how far their Q-learners are from rest.
    """

    def __init__(
        self,
        study: Study,
        executor: Executor,
        name: str = "",
        rematches: bool = False,
        inspects: bool = False,
    ) -> None:
        rematches = rematches and study.has_q_learner and not study.needs_dense
        self.study, self._executor = study, executor
        inspects = inspects and study.has_q_learner
        variant = "-rematched" if rematches else "-inspected" if inspects else ""
        self._name = name and name + variant
        self._job = _StudyRuns(study, executor.device, rematches, inspects)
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
        return last_policies(self._play())

    def datasets(self, evaluator: Evaluator[Any]) -> dict[str, xr.Dataset]:
        study, played = self.study, self._play()
        runs = describe_played(study, evaluator, played).assign_attrs(seconds=played.seconds)
        runs["settled"] = "run", settled(study, evaluator, played, runs.get("stationary"))
        runs = runs.assign(inspected_variables(played))
        if (estimated := _estimates(played)) is not None:
            runs["estimate"] = ("run", *BY_STATE), estimated
        if played.paths.shape[1] == len(played.times):
            runs = runs.assign(path=(("run", "period", *evaluator.axes), played.paths))
            runs = runs.assign_coords(period=played.times)
        return {"runs": runs, **_LEARNING[type(study.model)](study, evaluator, played, runs)}


def _estimates(played: Played) -> Array | None:
    """[run, player, state]: the learners' own last values, where they keep any."""
    recorded = {key: values[:, -1] for key, values in played.records.items()}
    return played.by_player(recorded | dict(played.kept), "value", axis=1)
