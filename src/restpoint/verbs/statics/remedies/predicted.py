"""What the learners' limit says of one variant."""

from typing import Any, cast

import numpy as np

from restpoint.dynamics.stability import Stability
from restpoint.results.facts import HIGH_GAIN
from restpoint.study.study import Study
from restpoint.verbs.predict.predictors import AnyPredictor, predictor_of
from restpoint.verbs.predict.unpredicted import Unpredicted
from restpoint.verbs.statics.basins import (
    MOST_VARIABLES,
    flow_from,
    has_field,
    uniform_starts,
    variable_count,
)
from restpoint.verbs.statics.mapping import learnable
from restpoint.verbs.statics.remedies.samples import Samples, audited

STARTS = 200
_LEAST_RESTING = 0.95  # of the starts, for their rest points to stand for the outcome
NOTHING_PREDICTED = {
    "reason": "",
    "rest_points": 0,
    "stable": 0,
    "unjudged": 0,
    "in_doubt": False,
    "share_cycling": 0.0,
}


def affordable_predictor(study: Study) -> AnyPredictor:
    """The study's predictor, or one that only says so if its ODE is too large to follow."""
    predictor = predictor_of(study)
    if has_field(predictor) and (size := variable_count(predictor)) > MOST_VARIABLES:
        reason = f"The learners' ODE has {size:,} variables, which is too many to follow."
        return cast(AnyPredictor, Unpredicted(study, study.evaluator(), reason))
    return predictor


def predicted(
    study: Study, workers: int | None, follows: bool = True
) -> tuple[dict[str, Any], Samples | None]:
    """A cell of the table of rest points, and the outcomes of its starts if those can be trusted.

    Q-learners have no such outcomes, since their usual steps are far from the limit. Starts are
    followed only if it `follows` them.
    """
    predictor: Any = affordable_predictor(study)
    if reason := predictor.system.why_none():
        return NOTHING_PREDICTED | {"reason": reason}, None
    if predictor.method != "field":
        return NOTHING_PREDICTED | (
            _of_inclusion(predictor) if predictor.can_be_varied else {}
        ), None
    found, evaluator = predictor.system.search(), predictor.evaluator
    cell = NOTHING_PREDICTED | learnable(evaluator, found.points, found.stability)
    cell["in_doubt"] = found.search.in_doubt
    if study.has_q_learner or not follows:
        return cell | {"share_cycling": np.nan}, None
    reached = flow_from(predictor, uniform_starts(predictor, STARTS), workers)
    rests = (reached > 0) & (reached <= len(found.sets))
    cell |= {
        "share_cycling": (reached > len(found.sets)).mean(),
        "share_unresolved": (reached == 0).mean(),
    }
    policies = found.points.reshape(-1, *evaluator.model.shape)
    if evaluator.benchmarks and rests.any():
        outcomes, rested = evaluator.outcomes(policies), reached[rests] - 1
        cell["share_high_gain"] = np.sum(outcomes["profit_gain"][rested] > HIGH_GAIN) / STARTS
        for name in {"profit_gain", "consumer_surplus"} & outcomes.keys():
            cell[f"mean_{name}"] = outcomes[name][rested].mean()
    if rests.mean() < _LEAST_RESTING:
        return cell, None
    used, rows = np.unique(reached[rests] - 1, return_inverse=True)
    runs = evaluator.describe_runs(policies[used], np.full(len(used), -1), {})
    if "earned_gain" in (points := predictor.datasets(brief=True)["rest_points"]):
        runs["earned_gain"] = "run", points["earned_gain"].values[used]
    by_start = np.full(STARTS, -1)
    by_start[rests] = rows
    return cell, audited(evaluator, runs, workers, "predicted").chosen(by_start)


def _of_inclusion(predictor: Any) -> dict[str, Any]:
    """What can be learnt with small steps: the strict points, and the sliding attractors."""
    system = predictor.limit
    verdicts = predictor.stability.tolist()
    cell: dict[str, Any] = {
        "rest_points": len(verdicts),
        "stable": verdicts.count(Stability.STABLE),
        "unjudged": verdicts.count(Stability.SET_VALUED),
        "in_doubt": not (system.strict.complete and predictor.is_followed),
    }
    gains = predictor.columns(system, system.strict.points).get("profit_gain", np.empty(0))
    if predictor.is_followed and "profit_gain" in (ends := predictor.attractors()):
        ends = ends.isel(attractor=(ends["kind"] != "unresolved").values)
        gains = np.append(gains, ends["profit_gain"])
        cell["share_unresolved"] = max(0.0, round(1 - ends["share"].sum().item(), 9))
        cell["share_high_gain"] = ends["share"][ends["profit_gain"] > HIGH_GAIN].sum().item()
    return cell | (
        {"profit_gain": gains.max(), "least_profit_gain": gains.min()} if len(gains) else {}
    )
