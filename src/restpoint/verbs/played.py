"""What played runs came to: their last policies, and what those are worth."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.engine.orders import Played
from restpoint.engine.parts import Status
from restpoint.evaluation.evaluator import Evaluator, along
from restpoint.study.study import Study


def describe_played(study: Study, evaluator: Evaluator[Any], played: Played) -> xr.Dataset:
    """How each run ended, and what its last policy is worth."""
    runs = evaluator.describe_runs(last_policies(played), _starts(study, played), played.mixed)
    found = {"status": Status.labels(played.status), "periods": played.periods}
    runs = runs.assign(along("run", found | dict(_gains(evaluator, played))))
    return runs.assign(policy=(("run", *evaluator.axes), played.paths[:, -1]))


def figures_of(study: Study, evaluator: Evaluator[Any], played: Played) -> dict[Any, Any]:
    """The numbers of `describe_played`. For a few runs on a grid, naming axes is most of that."""
    figures = evaluator.figures(last_policies(played), _starts(study, played), played.mixed)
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


def last_policies(played: Played) -> Any:
    """The last policies. A run that broke off has none to value, if it can be left blank."""
    last = played.paths[:, -1]
    return last if last.dtype.kind == "i" else np.where(played.is_sound, last.T, np.nan).T
