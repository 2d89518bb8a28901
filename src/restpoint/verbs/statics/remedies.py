"""The dataset `remedies`: variants of one market, each met by several learners."""

from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.errors import InputError, show
from restpoint.core.settings import inside
from restpoint.results.facts import HIGH_GAIN
from restpoint.study.files import load_study
from restpoint.study.statics import Remedies
from restpoint.study.study import Study
from restpoint.verbs.predict.predictors import AnyPredictor, predictor_of
from restpoint.verbs.statics.basins import check_basins, flow_from, uniform_starts
from restpoint.verbs.statics.mapping import gather, learnable
from restpoint.verbs.statics.q_learning.remedies import (
    default_changes,
    predicted_cell,
    simulated_cell,
)

STARTS = 200

_OWN = "as it is"
_RULES = ["regime-switching", "last-price", "trigger"]


class RemedyTable:
    """Refuses a variant that is no study when it is made, before anything slow has started."""

    def __init__(self, study: Study) -> None:
        wanted = study.remedies or _by_default(study)
        self._markets: dict[str, dict[str, Any]] = {_OWN: {}}
        for rule in wanted.monitoring:
            if rule != getattr(study.game, "monitoring", None):
                punishment = {} if rule == "trigger" else {"game.punishment": 1}
                self._markets[f"{rule} monitoring"] = {"game.monitoring": rule, **punishment}
        for name, changes in wanted.changes.items():
            if name in self._markets:
                raise InputError(f"remedies.changes.{name}", "is in use. Choose another name.")
            self._markets[name] = changes
        self._learners = {
            " against ".join(
                dict.fromkeys(learner.kind for learner in study.player_learners)
            ): study
        }
        for number, learner in enumerate(wanted.learners, start=1):
            key = "learner.kind" if isinstance(learner, str) else "learner"
            with inside(f"remedies.learners.{number}"):
                variant = load_study(study, {key: learner})
            if not any(
                variant.player_learners == other.player_learners
                for other in self._learners.values()
            ):
                self._learners[_name(variant, learner, self._learners)] = variant
        self._cells = []
        for name, changes in self._markets.items():
            for variant in self._learners.values():
                try:
                    self._cells.append(predictor_of(load_study(variant, changes)))
                except InputError as error:
                    raise InputError("remedies", f"cannot make {show(name)}: {error}") from None
                check_basins(self._cells[-1], STARTS)

    def datasets(self, workers: int | None) -> dict[str, xr.Dataset]:
        axes = {"market": [*self._markets], "learner": [*self._learners]}
        cells = [_cell(predictor, workers) for predictor in self._cells]
        return {"remedies": gather(cells, axes).assign_attrs(starts=STARTS)}


def _by_default(study: Study) -> Remedies:
    if study.has_q_learner and (changes := default_changes(study)):
        return Remedies(changes=changes)
    if getattr(study.game, "monitoring", None) is None:
        example = 'changes = { impatient = { "game.discount" = 0.5 } }'
        raise InputError("remedies", f"missing. Add a [remedies] table with, say, {example}.")
    return Remedies(monitoring=_RULES, learners=["best-response"])


def _name(study: Study, learner: Any, taken: dict[str, Study]) -> str:
    kind, given = study.player_learners[0].kind, study.player_learners[0].given()
    settings = ", ".join(
        f"{key} {show(value)}" for key, value in given.items() if key not in ("kind", "code")
    )
    if isinstance(learner, str) or not settings:
        return f"{kind} (defaults)" if kind in taken else kind
    return f"{kind} ({settings})"


def _cell(predictor: AnyPredictor, workers: int | None) -> dict[str, Any]:
    """Q-learners are also simulated, since their usual steps are far from the limit."""
    found = (
        _summary(predictor, workers) if predictor.method == "field" else predicted_cell(predictor)
    )
    return found | (simulated_cell(predictor.study) if predictor.study.has_q_learner else {})


def _summary(predictor: AnyPredictor, workers: int | None) -> dict[str, Any]:
    if reason := predictor.system.why_none():
        return {"reason": reason, "rest_points": 0, "stable": 0, "unjudged": 0}
    found, evaluator = predictor.system.search(), predictor.evaluator
    reached = flow_from(predictor, uniform_starts(predictor, STARTS), workers)
    summary = learnable(evaluator, found.points, found.stability) | {
        "reason": "",
        "in_doubt": found.search.in_doubt,
        "share_cycling": (reached > len(found.sets)).mean(),
        "share_unresolved": (reached == 0).mean(),
    }
    if (
        evaluator.benchmarks
        and (rested := reached[(reached > 0) & (reached <= len(found.sets))]).size
    ):
        outcomes = evaluator.outcomes(found.points.reshape(-1, *evaluator.model.shape))
        summary["share_high_gain"] = (
            np.sum(outcomes["profit_gain"][rested - 1] > HIGH_GAIN) / STARTS
        )
        for name in {"profit_gain", "consumer_surplus"} & outcomes.keys():
            summary[f"mean_{name}"] = outcomes[name][rested - 1].mean()
    return summary
