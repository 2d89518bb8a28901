"""The predictor that suits a study."""

from typing import Any

from restpoint.api.describe import appraiser_of
from restpoint.api.finite.prediction import FinitePredictor
from restpoint.api.prediction import ContinuousPredictor
from restpoint.api.predictor import Predictor, system_of
from restpoint.learners.finite.system import FiniteSystem
from restpoint.study.study import Study

AnyPredictor = Predictor[Any, Any]


def predictor_of(study: Study) -> AnyPredictor:
    """It computes nothing until it is asked."""
    system = system_of(study)
    kind: Any = FinitePredictor if isinstance(system, FiniteSystem) else ContinuousPredictor
    return kind(study, appraiser_of(study.game.model), system)
