"""A cell of the remedy table for Q-learners, and the changes that are tried by default."""

from typing import Any

import numpy as np

from restpoint.dynamics.stability import Stability
from restpoint.results.facts import HIGH_GAIN
from restpoint.study.study import Study
from restpoint.verbs.predict.q_learning.ladder import simulated_within
from restpoint.verbs.statics.q_learning.simulated import SIMULATED_RUNS

_BUDGET = 0.15  # for one cell, as a share of the ladder's
_IMPATIENT, _LASTING = 0.5, 0.25


def default_changes(study: Study) -> dict[str, dict[str, Any]]:
    """Those that answer each cause of high prices, and that this study allows."""
    model: Any = study.model
    keys = (
        ["learner"]
        if study.learner
        else [f"learners.{i}" for i, own in enumerate(study.player_learners, 1) if own.is_greedy]
    )
    learners = [own for own in study.player_learners if own.is_greedy]
    changes = {"no memory": study.game.without_memory()}
    if model.discount.min() > _IMPATIENT:
        changes["less patience"] = {"game.discount": _IMPATIENT}
    if model.rules.next_value and any(own.update == "asynchronous" for own in learners):
        changes["feedback on every action"] = {f"{key}.update": "synchronous" for key in keys}
    if all(own.choice != "boltzmann" and own.exploration.decay for own in learners):
        decay = _LASTING * min(own.exploration.decay for own in learners)
        changes["longer exploration"] = {f"{key}.exploration.decay": decay for key in keys}
    return {name: own for name, own in changes.items() if own}


def simulated_cell(study: Study) -> dict[str, Any]:
    """What runs come to, at the learners' own steps."""
    found = simulated_within(study, _BUDGET, SIMULATED_RUNS)
    names = ("profit_gain", "standard_error", "consumer_surplus", "runs", "cut_off")
    return {f"simulated_{name}": found[name] for name in names if name in found}


def predicted_cell(predictor: Any) -> dict[str, Any]:
    """What can be learnt with small steps: the strict points, and the sliding attractors."""
    cell = {
        "reason": "",
        "rest_points": 0,
        "stable": 0,
        "unjudged": 0,
        "in_doubt": False,
        "share_cycling": 0.0,
    }
    if not predictor.can_be_varied:
        return cell
    system = predictor.limit
    verdicts = predictor.stability.tolist()
    cell |= {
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
