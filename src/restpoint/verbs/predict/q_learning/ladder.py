"""The dataset `ladder`: simulated outcomes as the learners' steps shrink.

A rung divides every step by its `shrink`, and makes every schedule fall as many times more slowly.
That keeps the ODE's clock, so the rungs approach the ODE's own outcome.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from restpoint.core.progress import progress_bar
from restpoint.engine.driver import play
from restpoint.evaluation.evaluator import Evaluator
from restpoint.learners.custom import explaining_rules
from restpoint.study.matchup import matchup_of
from restpoint.study.study import Study
from restpoint.verbs.played import figures_of

_RUNGS = (1, 3, 10)
_FIRST_RUNS, _LATER_RUNS, _FEWEST_RUNS = 100, 40, 4
_BUDGET = 1.5e9  # periods of a small duopoly
_CACHED_ENTRIES = 100_000  # of Q; with more, a period takes longer
_LEVEL, _SURE = 0.05, 0.025  # a change in profit gain that counts as none, and its standard error


class Rungs(NamedTuple):
    runs: dict[int, int]  # by shrink
    periods: int  # the limit on the first rung
    is_cut: bool  # whether that limit is lower than the learners need


def describe_ladder(
    study: Study, evaluator: Evaluator[Any], runs: xr.Dataset | None = None
) -> xr.Dataset:
    """The first rung takes the study's own `runs`, if they are given and kept within its limit."""
    plan, rungs = _plan(study), []
    with progress_bar("Simulating with smaller steps") as progress:
        for shrink, number in plan.runs.items():
            own = None if runs is None or shrink > 1 else runs.isel(run=slice(number))
            if (
                own is not None
                and own.sizes["run"] == number
                and own["periods"].max() <= plan.periods
            ):
                rungs.append(summary_of_runs(own))
            else:
                rungs.append(simulated(shrunk(study, shrink, plan.periods), evaluator, number))
            progress(len(rungs) / len(plan.runs))
    columns = {name: ("shrink", [rung[name] for rung in rungs]) for name in rungs[0]}
    ladder = xr.Dataset(columns, {"shrink": [*plan.runs]})
    step = max(learner.step.at(1) for learner in study.player_learners if learner.is_greedy)
    ladder["step"] = step / ladder["shrink"]
    return ladder.assign_attrs(
        levelled_off=_levelled_off(ladder), cut_at=plan.periods * plan.is_cut
    )


def simulated(study: Study, evaluator: Evaluator[Any], runs: int) -> dict[str, Any]:
    """The summary of the study's first runs, which are played on threads."""
    settings = study.simulation
    with explaining_rules(study.player_learners):
        played = play(matchup_of(study, settings.periods), runs, settings.periods, settings.seed)
    return summary_of_runs(figures_of(study, evaluator, played) | {"periods": played.periods})


def affordable(study: Study, budget: float) -> tuple[Study, int]:
    """The study with a limit on its periods, and a number of runs, within a share of the budget."""
    plan = _within(study, {1: min(_FIRST_RUNS, max(study.simulation.runs, 2))}, budget * _BUDGET)
    return shrunk(study, 1, plan.periods), plan.runs[1]


def summary_of_runs(runs: Any) -> dict[str, Any]:
    """Means over the runs that did not break off. A `standard_error` is that of the profit gain."""
    payoffs = np.asarray(runs["mean_payoff"]).mean(axis=1)
    columns = {"mean_payoff": payoffs, "periods": np.asarray(runs["periods"])}
    for name in ("profit_gain", "earned_gain", "consumer_surplus"):
        columns |= {name: np.asarray(runs[name])} if name in runs else {}
    frame = pd.DataFrame(columns)[np.isfinite(payoffs)]
    errors = {"standard_error": frame["profit_gain"].sem()} if "profit_gain" in frame else {}
    return {
        **frame.mean(),
        **errors,
        "payoff_error": frame["mean_payoff"].sem(),
        "runs": len(frame),
    }


def shrunk(study: Study, shrink: int, periods: int) -> Study:
    """The study on one rung. `periods` is the limit on the first."""
    learners = []
    for learner in study.player_learners:
        changes = {}
        for name, schedule in learner.schedules.items() if shrink > 1 else ():
            changes[name] = schedule.stretched(shrink)
            if name.endswith("step"):
                smaller = changes[name].scaled(1 / shrink)
                changes[name] = smaller.model_copy(update={"floor": smaller.floor / shrink})
        learners.append(learner.model_copy(update=changes))
    settings = study.simulation
    lengths = {
        name: shrink * own
        for name in ("stop_when_unchanged_for", "stop_no_earlier_than")
        if (own := getattr(settings, name))
    }
    simulation = settings.model_copy(update=lengths | {"periods": shrink * periods})
    copy = study.model_copy(
        update={"learner": None, "learners": learners, "simulation": simulation}
    )
    vars(copy)["player_learners"] = learners  # in place of those that the original has cached
    return copy


def _plan(study: Study) -> Rungs:
    """Rungs that the user has listed are played in full, whatever that takes."""
    settings = study.simulation
    given = settings.ladder if isinstance(settings.ladder, list) else []
    most = max(settings.runs, 2)
    runs = {
        k: min(_FIRST_RUNS if k == 1 or given else _LATER_RUNS, most)
        for k in sorted({1, *(given or _RUNGS)})
    }
    return _within(study, runs, math.inf if given else _BUDGET)


def _within(study: Study, runs: dict[int, int], budget: float) -> Rungs:
    """Fewer runs if that keeps to the budget, and then shorter ones."""
    settings, model = study.simulation, study.model
    limit = usual = settings.periods
    if patience := settings.stop_when_unchanged_for:
        needs = (
            own.time_needed(model, i)
            for i, own in enumerate(study.player_learners)
            if own.is_greedy
        )
        exploring = max(settings.stop_no_earlier_than or 0, *(need.exploring for need in needs))
        limit = min(limit, 3 * (exploring + patience))
        usual = limit if _is_large(model) else min(limit, exploring + patience)
    periods = budget / _cost_per_period(study)
    share = min(1, periods / (usual * sum(shrink * number for shrink, number in runs.items())))
    runs = {
        shrink: max(int(share * number), min(number, _FEWEST_RUNS))
        for shrink, number in runs.items()
    }
    longest = 2 * periods / sum(shrink * number for shrink, number in runs.items())
    return (
        Rungs(runs, limit, False) if usual <= longest else Rungs(runs, max(int(longest), 1), True)
    )


def _is_large(model: Any) -> bool:
    return math.prod(model.shape) > _CACHED_ENTRIES


def _cost_per_period(study: Study) -> float:
    """Roughly, beside a period of two epsilon-greedy learners with 15 actions."""
    actions, total = study.model.shape[-1], 0.0
    for learner in study.player_learners:
        if not learner.is_greedy or learner.choice == "boltzmann":
            total += 0.5 + actions / 2
        else:
            total += (
                0.5 + actions / 10 if learner.update == "synchronous" else max(0.5, actions / 40)
            )
    return total * (2.5 if _is_large(study.model) else 1)


def _levelled_off(ladder: xr.Dataset) -> str:
    """Judged by the last two rungs: "yes", "no", or "unknown" if their errors are too large."""
    if "profit_gain" not in ladder or ladder.sizes["shrink"] < 2:
        return "unknown"
    change = abs(np.diff(ladder["profit_gain"].values[-2:])[0])
    error = np.hypot(*ladder["standard_error"].values[-2:])
    if change > max(_LEVEL, 2 * error):
        return "no"
    return "yes" if change <= _LEVEL and error <= _SURE else "unknown"
