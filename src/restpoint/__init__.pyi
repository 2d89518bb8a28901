from .api.finite.solutions import auxiliary_games, best_response_dynamics, logit_equilibria, minimax
from .api.results import PredictionResults, RunResults, SimulationResults, load_results, report
from .api.verbs import evaluate, predict, run, simulate
from .core.errors import InputError
from .games.continuous import ContinuousGame
from .games.finite.game import FiniteGame
from .games.finite.library import ClassicGame, RandomGame
from .games.markets import Cournot, DifferentiatedBertrand
from .learners.actor_critic_q import ActorCriticQ
from .learners.best_response import BestResponse
from .learners.finite.actor_critic import ActorCritic
from .learners.finite.fictitious import (
    FictitiousPlay,
    MarkovFictitiousPlay,
    StochasticFictitiousPlay,
)
from .learners.finite.fixed import Fixed
from .learners.finite.q_learning import DecentralisedQ, IndividualQ
from .learners.schedule import Schedule
from .study.bundled import examples
from .study.files import load_study
from .study.study import Simulation, Study

__all__ = [
    "ActorCritic",
    "ActorCriticQ",
    "BestResponse",
    "ClassicGame",
    "ContinuousGame",
    "Cournot",
    "DecentralisedQ",
    "DifferentiatedBertrand",
    "FictitiousPlay",
    "FiniteGame",
    "Fixed",
    "IndividualQ",
    "InputError",
    "MarkovFictitiousPlay",
    "PredictionResults",
    "RandomGame",
    "RunResults",
    "Schedule",
    "Simulation",
    "SimulationResults",
    "StochasticFictitiousPlay",
    "Study",
    "auxiliary_games",
    "best_response_dynamics",
    "evaluate",
    "examples",
    "load_results",
    "load_study",
    "logit_equilibria",
    "minimax",
    "predict",
    "report",
    "run",
    "simulate",
]
