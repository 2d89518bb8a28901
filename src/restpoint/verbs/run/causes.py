"""The dataset `causes`: why the prices of each run of Q-learners are high.

A run takes the first of these that applies:

    competitive   its profit gain is at most 5%, or no firm could earn more at once
    rules         the market's rules leave no firm anything to gain by deviating
    punishment    the audit finds collusion
    commitment    a rival keeps to a rule that reacts, and deters every learner that is tempted
    coupling      it slides, among at least two asynchronous epsilon-greedy learners; or it froze,
                  but would slide with at least half its gain if exploration had gone on
    stopped       it froze, or it was cut off while its exploration was still dying out
    other         none of those

The gain of a run that keeps switching is that of its late shares of time, where those are known.
"""

from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Mask
from restpoint.learners.tabular.greedy.attractors import kind_of
from restpoint.learners.tabular.greedy.flows import most_steps, work_per_step
from restpoint.study.study import Study
from restpoint.verbs.audit.verdict import LEAST_GAIN, Verdict, is_deterred
from restpoint.verbs.predict.matching import shares_of
from restpoint.verbs.predict.q_learning.outcomes import path_outcomes

CAUSES = ("competitive", "rules", "punishment", "commitment", "coupling", "stopped", "other")

_MOST_WORK = 3e9  # operations, to follow frozen runs on


def describe_causes(
    predictor: Any, runs: xr.Dataset, match: xr.Dataset, audit: xr.Dataset
) -> xr.Dataset:
    runs, kinds = runs.sel(run=audit["run"]), match["kind"].sel(run=audit["run"]).values
    verdicts, gains = audit["verdict"].values, runs["profit_gain"].values.copy()
    learners = [own for own in predictor.study.player_learners if own.is_greedy]
    switches = np.isin(kinds, ("sliding", "moving"))
    if predictor.method == "inclusion" and "late_policy" in runs and switches.any():
        late = predictor.limit.rows.in_every_state(runs["late_policy"].values[switches])
        gains[switches] = predictor.evaluator.outcomes(late, runs["last_state"].values[switches])[
            "profit_gain"
        ]
    can_couple = (
        sum(own.update == "asynchronous" and own.choice != "boltzmann" for own in learners) > 1
    )
    is_untempted = (verdicts == Verdict.COMPETITIVE) & (runs["profit_gain"].values > LEAST_GAIN)
    is_low = (gains <= LEAST_GAIN) | is_untempted
    punishes = np.isin(verdicts, (Verdict.COLLUSION, Verdict.COLLUSIVE_EQUILIBRIUM))
    couples, frozen = (kinds == "sliding") & can_couple, (kinds == "frozen") & ~is_low & ~punishes
    would_slide = _would_slide(predictor, runs.isel(run=frozen)) if can_couple else None
    couples[frozen] = False if would_slide is None else would_slide
    is_cut_off = (kinds == "moving") & any(not own.randomness.limit for own in learners)
    is_held = (verdicts != Verdict.COMPETITIVE) & ~(audit["temptation"].values > 0).any(axis=1)
    tests = [
        is_low,
        is_held,
        punishes,
        _commits(predictor.study, audit),
        couples,
        frozen | is_cut_off,
    ]
    positions = np.select(tests, range(len(tests)), len(tests))
    by_run = {"cause": ("run", np.array(CAUSES)[positions]), "profit_gain": ("run", gains)}
    return xr.Dataset(
        by_run | shares_of(positions, len(CAUSES)),
        {"run": audit["run"].values, "outcome": [*CAUSES]},
        {"coupling_untested": int(can_couple and would_slide is None)},
    )


def _commits(study: Study, audit: xr.Dataset) -> Mask:
    """[run]: whether a fixed rule's reaction is what keeps every learner from deviating."""
    learns = [not learner.is_fixed for learner in study.player_learners]
    own = audit.isel(player=learns)
    is_held = (is_deterred(own) | ~(own["temptation"] > 0)).all("player") & is_deterred(own).any(
        "player"
    )
    return np.asarray(is_held.values & (not all(learns)))


def _would_slide(predictor: Any, frozen: xr.Dataset) -> Mask | None:
    """[run]: judged by the ODE from one run's Q for each policy; None if that takes too long."""
    if not frozen.sizes["run"]:
        return np.zeros(0, dtype=bool)
    if predictor.method != "inclusion" or not predictor.held.can_be_followed or "q" not in frozen:
        return None
    system, policies = predictor.held, frozen["policy"].values.reshape(frozen.sizes["run"], -1)
    _, first, alike = np.unique(policies, axis=0, return_index=True, return_inverse=True)
    shape = system.model.shape
    if len(first) * most_steps(shape) * work_per_step(shape) > _MOST_WORK:
        return None
    q = np.nan_to_num(frozen["q"].values[first] - system.game.levels[:, None, None])
    endings = system.flow.endings(system.rows.in_every_state(q))
    gains = np.full(len(endings), -np.inf)
    for k, end in enumerate(endings):
        # With no memory there is no rare state, in which a path could take long to come to rest.
        if kind_of(system.game, end) == "sliding" or not (end.rests or shape[1] > 1):
            gains[k] = path_outcomes(predictor.evaluator, system.game, end.regimes)["profit_gain"]
    return gains[alike] >= frozen["profit_gain"].values / 2
