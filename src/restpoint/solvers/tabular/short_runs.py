"""Short simulated runs of fictitious play, whose ends lie near the rest points that attract.

Every state is played in every period, so a few hundred periods do the work of many thousands. Each
player draws an action from its response to the frequencies; its own frequency moves toward that
action, and its values toward the payoff that it expects. Late in a run the frequencies move toward
the responses themselves, which takes out the noise.
"""

import numpy as np
from numpy.random import Generator

from restpoint.core.arrays import Array, Mask
from restpoint.solvers.tabular.choice import logit
from restpoint.solvers.tabular.decisions import auxiliary_games, own_payoffs
from restpoint.solvers.tabular.field import EquilibriumField

_STEPS = 6 / (12 + np.arange(150))
_NOISY_PERIODS = 40
_REFRESH = 5  # periods between updates of the values
_COLDEST = 1e-4  # as a share of the stakes


def run_ends(field: EquilibriumField, policy: Array, noisy: Mask, random: Generator) -> Array:
    """[run, player, state, action]: the frequencies at the end of a run from each policy."""
    model, choices = field.model, field.choices
    temperature = choices.stakes * np.clip(choices.softness, _COLDEST, 1 / _COLDEST)
    games = list(model.payoffs)
    for period, step in enumerate(_STEPS):
        if period % _REFRESH == 0 and model.discount.any():
            games = auxiliary_games(model, field.continuation(policy)[0])
        chosen = logit(own_payoffs(games, policy), temperature, model.allowed)
        play = choices.share * chosen + choices.given
        if period < _NOISY_PERIODS:
            drawn = (play / random.exponential(size=play.shape)).argmax(axis=-1)
            play[noisy] = np.eye(play.shape[-1])[drawn[noisy]]
        policy = policy + step * (play - policy)
    return policy
