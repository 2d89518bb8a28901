"""Whether a run's outcome had stopped moving by its end."""

from typing import Any

import numpy as np

from restpoint.core.arrays import Indexes, Mask
from restpoint.engine.orders import Played, snapshot_times
from restpoint.engine.parts import Status
from restpoint.evaluation.evaluator import Evaluator
from restpoint.study.study import Study

_LATE = 0.4  # of a run's length: policies are compared from here on
_UNCHANGED_FROM = 0.9  # of a run's length, for greedy policies


def late_times(periods: int) -> Indexes:
    """The periods of the snapshots that `settled` reads, which are at least two."""
    times = snapshot_times(periods)
    return times[min(np.searchsorted(times, _LATE * periods), len(times) - 2) :]


def can_settle(study: Study) -> bool:
    """Whether the runs are long enough for every learner to move."""
    periods, learners = study.simulation.periods, enumerate(study.player_learners)
    return all(learner.can_settle_in(study.model, i, periods) for i, learner in learners)


def settled(study: Study, evaluator: Evaluator[Any], played: Played, stationary: Any) -> Mask:
    """[run]: it converged, or its policies stayed put late in the run.

    Where a Q-learner plays, no policy may have changed in the last tenth. Otherwise policies must
    have stayed near their last values since four tenths of the run, on average over the
    `stationary` shares of the states. Near is twice the study's `tolerance`, if that is wider than
    the default.

    Standing still shows nothing in a run that was too short for some learner to move.
    """
    converged, tolerance = played.status == Status.CONVERGED, study.simulation.tolerance
    if not can_settle(study):
        return np.asarray(converged)
    if "last change" in played.arrays:
        still = played.arrays["last change"] <= _UNCHANGED_FROM * played.periods
    else:
        late = played.paths[:, np.isin(played.times, late_times(int(played.times[-1])))]
        with np.errstate(invalid="ignore"):  # a run that diverged has infinite policies
            moved = np.abs(late - late[:, -1:])
        moved = moved.reshape(*moved.shape[:4], -1).max(axis=-1)
        allowed = evaluator.settled_within * study.model.width
        moved = np.einsum("rtis,rs->rti", moved, np.asarray(stationary))
        still = (moved <= np.maximum(allowed, 2 * (tolerance or 0))).all(axis=(1, 2))
    return played.is_sound & (still | converged)
