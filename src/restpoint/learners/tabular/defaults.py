"""Default temperatures and steps that follow a finite game's units of payoff and its discount."""

import numpy as np

from restpoint.games.tabular.model import TabularGame
from restpoint.learners.schedule import Schedule, without_rounding

_TEMPERATURE_SHARE = 1 / 15  # of what a player's own action can change
_COLDEST_SHARE = 0.0005
_LATEST_OFFSET = 100_000


def exploring_temperature(model: TabularGame, player: int) -> Schedule:
    """The temperature of a learner that must try its actions, and not stop at one bad payoff."""
    return Schedule().scaled(_TEMPERATURE_SHARE * _own_effect(model, player))


def informed_temperature(model: TabularGame, player: int) -> Schedule:
    """The temperature of a learner that knows its payoffs: cold enough to tell its best action.

    The best two actions are close in payoff on a fine grid. With a long future they can be far
    closer in value than in payoff. A temperature above that gap would decide the outcome.
    """
    effect, leads = _own_effect(model, player), []
    for stage in model.stage_games:
        table = np.moveaxis(stage[player], player, 0)
        if len(table) > 1:
            second, best = np.sort(table, axis=0)[-2:]
            leads.append((best - second).mean())
    temperature = min(_TEMPERATURE_SHARE * effect, np.mean(leads or [effect]) / 2)
    if _has_future(model):
        temperature *= (1 - model.discount[player]) ** 2
    return Schedule().scaled(max(temperature, _COLDEST_SHARE * effect))


def for_horizon(step: Schedule, model: TabularGame, player: int, suffices: float = 5) -> Schedule:
    """The step, falling slowly enough for values to arrive. As given it `suffices` for a horizon.

    An error in the values shrinks at (1 - discount) times the step. So the sum of the steps must
    grow with the horizon, 1 / (1 - discount). The first step is kept as it is.
    """
    horizon = 1 / (1 - model.discount[player])
    if horizon <= suffices:
        return step
    return step.stretched((horizon / suffices) ** (1 / step.power))


def for_temperature(
    step: Schedule, model: TabularGame, player: int, temperature: float
) -> Schedule:
    """The step, starting so small that one bad payoff does not make a learner drop an action."""
    coldness = model.payoff_range[player] / temperature if temperature else np.inf
    offset = max(step.offset, min(coldness, _LATEST_OFFSET ** (1 / 3)) ** 3)
    return Schedule(**step.given() | {"offset": without_rounding(offset)})


def _has_future(model: TabularGame) -> bool:
    """Whether an action can change what comes after this period."""
    return model.state_count > 1 or model.lasts_by_chance


def _own_effect(model: TabularGame, player: int) -> float:
    """The most by which the player's own action changes its payoff, now or in the next period."""
    now = model.immediate_stakes[player]
    return float(now if now and not _has_future(model) else model.stakes[player])
