"""The kinds of game and of learner that a study can name. A new one needs a line here."""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from restpoint.core.errors import InputError
from restpoint.core.settings import Settings, choose_kind, inside
from restpoint.games.continuous.game import ContinuousGame
from restpoint.games.files import sources
from restpoint.games.game import AnyModel, Game
from restpoint.games.tabular.classic import ClassicGame, RandomGame
from restpoint.games.tabular.finite import FiniteGame
from restpoint.games.tabular.grid_formulas import GridGame
from restpoint.learners.continuous.actor_critic_q import ActorCriticQ
from restpoint.learners.continuous.best_response import BestResponse
from restpoint.learners.continuous.deep import DeepActorCritic
from restpoint.learners.continuous.gradient import Gradient, SmoothedGradient
from restpoint.learners.custom import RULES
from restpoint.learners.learner import Learner
from restpoint.learners.tabular.actor_critic import ActorCritic
from restpoint.learners.tabular.exp3 import Exp3
from restpoint.learners.tabular.fictitious import (
    FictitiousPlay,
    MarkovFictitiousPlay,
    StochasticFictitiousPlay,
)
from restpoint.learners.tabular.fixed import Fixed
from restpoint.learners.tabular.q_learning import QLearning
from restpoint.learners.tabular.repricer import Repricer
from restpoint.learners.tabular.softmax_q import DecentralisedQ, IndividualQ
from restpoint.learners.tabular.ucb import UCB
from restpoint.markets.auction import Auction
from restpoint.markets.bertrand import Bertrand
from restpoint.markets.cournot import Cournot, GridCournot
from restpoint.markets.differentiated import DifferentiatedBertrand
from restpoint.markets.logit import LogitBertrand
from restpoint.markets.products import LogitProducts


def _by_kind[S: Settings](*classes: type[S]) -> dict[str, type[S]]:
    return {settings.model_fields["kind"].default: settings for settings in classes}


GAMES: dict[str, type[Game]] = _by_kind(
    ContinuousGame,
    Cournot,
    DifferentiatedBertrand,
    FiniteGame,
    ClassicGame,
    RandomGame,
    LogitBertrand,
    Bertrand,
    GridCournot,
    GridGame,
    Auction,
    LogitProducts,
)


BUILT_IN: dict[str, type[Learner]] = _by_kind(
    BestResponse,
    ActorCriticQ,
    DeepActorCritic,
    Gradient,
    SmoothedGradient,
    FictitiousPlay,
    StochasticFictitiousPlay,
    MarkovFictitiousPlay,
    IndividualQ,
    ActorCritic,
    DecentralisedQ,
    Fixed,
    QLearning,
    UCB,
    Exp3,
    Repricer,
)


LEARNERS = ChainMap(BUILT_IN, RULES)


def from_table(kinds: Mapping[str, type[Settings]], value: Any) -> Any:
    if isinstance(value, Settings):
        return value
    if not isinstance(value, Mapping):
        raise InputError("", f'is not a table. Give one with kind = "{next(iter(kinds))}".', value)
    return choose_kind(value.get("kind"), kinds)(**value)


def as_game(value: Any) -> Game:
    """A game from its settings, a table of them, or another library's game."""
    return FiniteGame.convert(value) if sources.is_foreign(value) else from_table(GAMES, value)


def checked_model(value: Any) -> AnyModel:
    """A game is built anew, since its lists and arrays can have been edited."""
    with inside("game"):
        return as_game(value.given() if isinstance(value, Game) else value).model
