"""The predictor that suits a study. It computes nothing until it is asked."""

import math
from typing import Any, cast

from restpoint.evaluation.written_out import written_out
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.tabular.dense import DenseGame
from restpoint.learners.continuous.system import ContinuousSystem
from restpoint.learners.limit import why_no_field
from restpoint.learners.tabular.greedy.system import are_greedy
from restpoint.learners.tabular.system import FiniteSystem
from restpoint.results.wording import count
from restpoint.study.study import Study
from restpoint.verbs.predict.continuous import ContinuousPredictor
from restpoint.verbs.predict.predictor import Predictor
from restpoint.verbs.predict.q_learning.base import QPredictor
from restpoint.verbs.predict.q_learning.greedy import GreedyPredictor
from restpoint.verbs.predict.q_learning.smooth import SmoothPredictor
from restpoint.verbs.predict.tabular import FinitePredictor
from restpoint.verbs.predict.unpredicted import Unpredicted

type AnyPredictor = Predictor[Any, Any]

_PREDICTORS: dict[type, Any] = {
    ContinuousModel: (ContinuousPredictor, ContinuousSystem),
    DenseGame: (FinitePredictor, FiniteSystem),
}
_MOST_LISTED = 1_200_000  # entries of a game's transitions and payoffs, for Q-learners
_MOST_SMOOTH = 120  # players x states x actions, where Q-learners need Newton's method


def predictor_of(study: Study) -> AnyPredictor:
    if study.has_q_learner and not why_no_field(study.model, study.player_learners):
        return cast(AnyPredictor, _with_q_learners(study))
    can_rest = all(learner.has_rest_points for learner in study.player_learners)
    if study.has_q_learner or not can_rest or type(study.model) not in _PREDICTORS:
        return cast(AnyPredictor, Unpredicted(study, study.evaluator()))
    predictor, system = _PREDICTORS[type(study.model)]
    return predictor(study, study.evaluator(), system(study.model, study.player_learners))


def _with_q_learners(study: Study) -> QPredictor | SmoothPredictor:
    """The most exact method that the game's size allows."""
    model: Any = study.model
    learners, evaluator = study.player_learners, study.evaluator()
    states, profiles = model.state_count, math.prod(model.sizes)
    too_large = (
        f"With {count(states, 'state')} and {count(profiles, 'joint action')}, the game is too "
        "large to search for these learners' rest points."
    )
    if reason := model.why_unlisted:
        return QPredictor(study, evaluator, f"No rest point is sought, since {reason}.")
    if states * profiles * (states + len(learners)) > _MOST_LISTED:
        return QPredictor(study, evaluator, too_large)
    if are_greedy(learners):
        return GreedyPredictor(study, evaluator)
    if math.prod(model.shape) > _MOST_SMOOTH:
        return QPredictor(study, evaluator, too_large)
    if model.rules.takes_turns:
        turns = "Where firms take turns, rest points are sought only for epsilon-greedy Q-learners."
        return QPredictor(study, evaluator, turns)
    return SmoothPredictor(study, written_out(evaluator), FiniteSystem(model.dense, learners))
