from .api.results import PredictionResults, RunResults, SimulationResults, load_results, report
from .api.verbs import evaluate, predict, run, simulate
from .core.errors import InputError
from .games.continuous import ContinuousGame
from .games.markets import Cournot, DifferentiatedBertrand
from .learners.actor_critic_q import ActorCriticQ
from .learners.best_response import BestResponse
from .learners.schedule import Schedule
from .study.bundled import examples
from .study.files import load_study
from .study.study import Simulation, Study

__all__ = [
    "ActorCriticQ",
    "BestResponse",
    "ContinuousGame",
    "Cournot",
    "DifferentiatedBertrand",
    "InputError",
    "PredictionResults",
    "RunResults",
    "Schedule",
    "Simulation",
    "SimulationResults",
    "Study",
    "evaluate",
    "examples",
    "load_results",
    "load_study",
    "predict",
    "report",
    "run",
    "simulate",
]
