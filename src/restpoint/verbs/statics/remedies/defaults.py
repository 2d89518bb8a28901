"""The changes that are tried when a study lists none: those that fit its market and learners."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from restpoint.core.errors import InputError
from restpoint.learners.schedule import Schedule
from restpoint.study.files import load_study
from restpoint.study.statics import Remedies
from restpoint.study.study import Study

type Changes = dict[str, dict[str, Any]]

_MONITORING = ["regime-switching", "last-price", "trigger"]
_IMPATIENT, _LASTING = 0.5, 0.25
_DAY = 4  # periods
_STEERED, _CUSHION = 0.7, 0.25  # a share of buyers, and of the gap between the benchmark prices


def by_default(study: Study, given: Remedies) -> Remedies:
    """The given settings, with variants. A change that the study cannot take is left out."""
    has_public_signal = getattr(study.game, "monitoring", None) and study.game.continuous_model
    if has_public_signal and not study.has_q_learner:
        return given.model_copy(update={"monitoring": _MONITORING, "learners": ["best-response"]})
    changes: Changes = {}
    for name, change in (_for_market(study) | _for_learners(study)).items():
        with suppress(InputError):
            if change and load_study(study, change).model_dump() != study.model_dump():
                changes[name] = change
    if not changes:
        example = 'changes = { impatient = { "game.discount" = 0.5 } }'
        problem = "lists no change, and none fits this game by default."
        raise InputError("remedies", f"{problem} Add a [remedies] table with, say, {example}.")
    return given.model_copy(update={"changes": changes})


def _for_market(study: Study) -> Changes:
    game: Any = study.game
    found = study.evaluator().benchmarks
    if not (found and study.player_learners[0].is_tabular and hasattr(game, "market_rules")):
        return {}
    if game.noun == "bid":
        other = "second-price" if game.format == "first-price" else "first-price"
        reserve = float(f"{np.max(game.values) / 2:.3g}")
        return {
            f"a {other} auction": {"game.format": other},
            "feedback on what would have won": {"game.feedback": True},
            **(
                {f"a reserve of {reserve:g}": {"game.reserve": reserve}}
                if reserve > game.reserve
                else {}
            ),
        }
    prices = found.measures["price"][:, None] if game.noun == "output" else found.actions
    gap = float(np.abs(prices[1] - prices[0]).mean()) or 1.0
    digits = 1 - math.floor(math.log10(gap))
    caps = [round(cap, digits) for cap in prices.mean(axis=0).tolist()]
    cap = caps[0] if len({*caps}) == 1 else caps
    steering = {"share": _STEERED, "cushion": round(_CUSHION * gap, digits)}
    changes: Changes = {
        f"a cap of {cap:g}" if cap is not caps else "a cap on each firm": {"game.rules.cap": cap},
        f"one rise in {_DAY} periods": {"game.rules.rises_every": _DAY},
        "steering to the cheapest": {"game.rules.steering": _STEERED},
        "steering with a cushion": {"game.rules.steering": steering},
    }
    if game.memory and not game.observes and study.has_q_learner:
        sights = ["own" if learner.is_greedy else "all" for learner in study.player_learners]
        changes[f"no data on rivals' {game.noun}s"] = {"game.observes": sights}
    if np.any(game.market_rules.price_match):
        changes["no price matching"] = {"game.rules.price_match": False}
    return changes | ({"no common vendor": {"game.vendor": False}} if game.vendor else {})


def _for_learners(study: Study) -> Changes:
    """These answer the causes of high prices: punishment, coupling and early stopping."""
    model: Any = study.model
    changes = {"no memory": study.game.without_memory() if model.shape[1] > 1 else {}}
    if model.discount.min() > _IMPATIENT and (model.shape[1] > 1 or study.has_q_learner):
        changes["less patience"] = {"game.discount": _IMPATIENT}
    if not study.has_q_learner:
        return changes | _more_trying(study)
    learners = {
        "learner" if study.learner else f"learners.{number}": own
        for number, own in enumerate(study.player_learners, start=1)
        if own.is_greedy
    }
    if not hasattr(study.game, "feedback"):
        changes["feedback on every action"] = {f"{key}.update": "synchronous" for key in learners}
    if all(own.choice != "boltzmann" and own.exploration.decay for own in learners.values()):
        decay = _LASTING * min(own.exploration.decay for own in learners.values())
        changes["longer exploration"] = {f"{key}.exploration.decay": decay for key in learners}
    return changes


def _more_trying(study: Study) -> Changes:
    """Doubles what makes the learners try other actions, for those that have such a setting."""
    changes: Changes = {}
    for number, learner in enumerate(study.player_learners, start=1):
        for name in ("temperature", "noise"):
            if isinstance(schedule := getattr(learner, name, None), Schedule) and schedule.at(1):
                doubled = schedule.given() | {
                    "scale": 2 * schedule.scale,
                    "floor": 2 * schedule.floor,
                }
                changes.setdefault(f"twice the {name}", {})[f"learners.{number}.{name}"] = doubled
    return changes
