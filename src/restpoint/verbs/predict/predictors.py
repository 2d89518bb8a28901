"""The predictor that suits a study. It computes nothing until it is asked."""

from typing import Any, cast

from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.tabular.dense import DenseGame
from restpoint.learners.continuous.system import ContinuousSystem
from restpoint.learners.tabular.system import FiniteSystem
from restpoint.study.study import Study
from restpoint.verbs.predict.continuous import ContinuousPredictor
from restpoint.verbs.predict.predictor import Predictor
from restpoint.verbs.predict.tabular import FinitePredictor
from restpoint.verbs.predict.unpredicted import Unpredicted

type AnyPredictor = Predictor[Any, Any]

_PREDICTORS: dict[type, Any] = {
    ContinuousModel: (ContinuousPredictor, ContinuousSystem),
    DenseGame: (FinitePredictor, FiniteSystem),
}


def predictor_of(study: Study) -> AnyPredictor:
    if study.has_q_learner or type(study.model) not in _PREDICTORS:
        return cast(AnyPredictor, Unpredicted(study, study.evaluator()))
    predictor, system = _PREDICTORS[type(study.model)]
    return predictor(study, study.evaluator(), system(study.model, study.player_learners))
