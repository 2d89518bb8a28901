"""Trained learners meet rivals from neighbouring runs, and go on learning."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Record
from restpoint.engine.matchup import Matchup

_SETTLING, _MEASURED = 100, 900  # periods


def rematch(learners: Sequence[Any], matchup: Matchup, runs: Record, histories: Array) -> Array:
    """[run, player]: mean payoffs. NaN for the last runs, if they are too few to trade firms."""
    firms = len(matchup.player_keys)
    earned, runs = np.full((len(runs), firms), np.nan), runs[: len(runs) // firms * firms]
    for firm, (key, learner) in enumerate(zip(matchup.player_keys, learners, strict=True)):
        learner.prepare_rematch(runs[key], runs["period"])
        runs[key] = np.roll(runs[key].reshape(-1, firms), -firm, axis=1).ravel()
    matchup.restart(runs)
    matchup.advance(runs, histories, 0, _SETTLING)
    runs["world"]["earned"] = 0
    matchup.advance(runs, histories, _SETTLING, _SETTLING + _MEASURED)
    earned[: len(runs)] = runs["world"]["earned"] / _MEASURED + matchup.arena.payoff_level
    earned[: len(runs)][runs["world"]["status"] != 0] = np.nan
    return earned
