"""The appraiser and the predictor that suit a study. Neither computes anything until asked."""

from typing import Any, cast

from restpoint.api.describe import ContinuousAppraiser, FiniteAppraiser
from restpoint.api.finite.prediction import FinitePredictor
from restpoint.api.grid.describe import GridAppraiser
from restpoint.api.prediction import ContinuousPredictor
from restpoint.api.predictor import Predictor, system_of
from restpoint.api.unpredicted import Unpredicted
from restpoint.games.finite.model import FiniteModel
from restpoint.games.grid.model import GridModel
from restpoint.games.model import ContinuousModel
from restpoint.learners.q_learning import QLearning
from restpoint.study.study import Study

AnyPredictor = Predictor[Any, Any]

_APPRAISERS = {
    ContinuousModel: ContinuousAppraiser,
    FiniteModel: FiniteAppraiser,
    GridModel: GridAppraiser,
}


def appraiser_of(model: Any) -> Any:
    return _APPRAISERS[type(model)](model)


def predictor_of(study: Study) -> AnyPredictor:
    appraiser = appraiser_of(study.model)
    if any(isinstance(it, QLearning) for it in study.seats):
        return cast(AnyPredictor, Unpredicted(study, appraiser))
    kind: Any = FinitePredictor if isinstance(study.model, FiniteModel) else ContinuousPredictor
    return kind(study, appraiser, system_of(study))
