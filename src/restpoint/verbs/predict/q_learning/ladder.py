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


def describe_ladder(
    study: Study,
    evaluator: Evaluator[Any],
    runs: xr.Dataset | None = None,
    workers: int | None = None,
) -> xr.Dataset:
    """The first rung takes the study's own `runs`, if they are given and kept within its limit."""
    plan, rungs = _plan(study), []
    own = None if runs is None else runs.isel(run=slice(plan.runs[1]))
    if (
        own is not None
        and own.sizes["run"] == plan.runs[1]
        and own["periods"].max() <= plan.periods
    ):
        rungs.append(summary_of_runs(own) | {"cut_off": 0.0})
    with progress_bar("Simulating with smaller steps") as progress:
        for shrink, number in [*plan.runs.items()][len(rungs) :]:
            rungs.append(simulated(study, evaluator, number, plan.periods, shrink, workers))
            progress(len(rungs) / len(plan.runs))
    columns = {name: ("shrink", [rung[name] for rung in rungs]) for name in rungs[0]}
    ladder = xr.Dataset(columns, {"shrink": [*plan.runs]})
    ladder["step"] = first_step(study) / ladder["shrink"]
    return ladder.assign_attrs(levelled_off=_levelled_off(ladder))


def first_step(study: Study) -> float:
    """The largest step that any Q-learner starts with."""
    return float(max(own.step.at(1) for own in study.player_learners if own.is_greedy))


def simulated(
    study: Study,
    evaluator: Evaluator[Any],
    runs: int,
    periods: int,
    shrink: int = 1,
    workers: int | None = None,
) -> dict[str, Any]:
    """The summary of a rung's runs, which are played on threads. `periods` is as in `shrunk`.

    `cut_off` is the share of them that the study's own limit would have let play on.
    """
    rung = shrunk(study, shrink, periods)
    limit = rung.simulation.periods
    with explaining_rules(rung.player_learners):
        played = play(matchup_of(rung, limit), runs, limit, study.simulation.seed, workers)
    summary = summary_of_runs(figures_of(rung, evaluator, played) | {"periods": played.periods})
    is_cut_off = (played.periods == limit) & (periods < study.simulation.periods)
    return summary | {"cut_off": is_cut_off.mean()}


def simulated_within(study: Study, budget: float, runs: int) -> dict[str, Any]:
    """The summary of at most so many runs, within this share of the ladder's budget."""
    runs, periods = affordable(study, budget, min(runs, max(study.simulation.runs, 2)))
    return simulated(study, study.evaluator(), runs, periods)


def affordable(study: Study, budget: float, runs: int) -> tuple[int, int]:
    """How many of the runs fit in this share of the ladder's budget, and their limit in periods."""
    plan = _within(study, {1: runs}, budget * _BUDGET)
    return plan.runs[1], plan.periods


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
        exploring = max(settings.stop_no_earlier_than or 0, _exploring(study))
        limit = min(limit, 3 * (exploring + patience)) if budget < math.inf else limit
        usual = limit if _is_large(model) else min(limit, exploring + patience)
    periods = budget / _cost_per_period(study)
    share = min(1, periods / (usual * sum(shrink * number for shrink, number in runs.items())))
    runs = {
        shrink: max(int(share * number), min(number, _FEWEST_RUNS))
        for shrink, number in runs.items()
    }
    longest = 2 * periods / sum(shrink * number for shrink, number in runs.items())
    return Rungs(runs, limit if usual <= longest else max(int(longest), 1))


def _exploring(study: Study) -> int:
    """The periods until exploration has all but ended, or a usual number if it never does."""
    model: Any = study.model
    lengths = [0.0]
    for i, own in enumerate(study.player_learners):
        if own.is_greedy:
            fades = own.randomness.reaches(own.faded(model, i))
            lengths.append(fades if fades < math.inf else own.time_needed(model, i).exploring)
    return math.ceil(max(lengths))


def _is_large(model: Any) -> bool:
    return math.prod(model.shape) > _CACHED_ENTRIES


def _cost_per_period(study: Study) -> float:
    """Roughly, beside a period of two epsilon-greedy learners with 15 actions."""
    actions, total = study.model.shape[-1], 0.0
    for learner in study.player_learners:
        if learner.is_fixed:
            total += 0.25
        elif not learner.is_greedy or learner.choice == "boltzmann":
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
