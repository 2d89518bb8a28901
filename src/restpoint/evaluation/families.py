"""The evaluator that suits a game's model."""

from typing import Any

from restpoint.evaluation.continuous import ContinuousEvaluator
from restpoint.evaluation.dense import DenseEvaluator
from restpoint.evaluation.evaluator import Evaluator
from restpoint.evaluation.repeated import RepeatedEvaluator
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.game import AnyModel
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.repeated import RepeatedGame

_EVALUATORS: dict[type, type[Evaluator[Any]]] = {
    ContinuousModel: ContinuousEvaluator,
    DenseGame: DenseEvaluator,
    RepeatedGame: RepeatedEvaluator,
}


def evaluator_of(model: AnyModel, **options: Any) -> Evaluator[Any]:
    """It computes nothing until it is asked."""
    return _EVALUATORS[type(model)](model, **options)
