"""The graded verdict on a run. High prices alone never earn the word collusion."""

from enum import StrEnum

import numpy as np
import xarray as xr
from numpy.typing import NDArray

LEAST_GAIN = 0.05
NOT_IDENTIFIED = "not-identified"  # for evidence that leaves the verdict open


class Verdict(StrEnum):
    COMPETITIVE = "competitive"
    HIGH_PRICES_ONLY = "high-prices-only"
    COLLUSION = "collusion"
    COLLUSIVE_EQUILIBRIUM = "collusive-equilibrium"


def is_deterred(audit: xr.Dataset) -> xr.DataArray:
    """[run, player]: whether the firm's static best response is punished, and does not pay."""
    deviating = audit.isel(deviation=0, drop=True)
    return (
        (deviating["punished"] > 0)
        & (deviating["punishment"] > 0)
        & (deviating["net_gain"] < 0)
        & (deviating["unprofitable"] > 0.5 + 1e-6)
    )


def verdicts(audit: xr.Dataset, rules_bar_competition: bool) -> xr.DataArray:
    """A run is competitive if its profit gain is at most 5%, or no firm could earn more at once.

    Where a market's rules bar competition, a higher gain that tempts no firm is high prices only.

    Otherwise it is collusion if every firm that could is deterred: its static best response is
    punished on average, and unprofitable both on average and for most of the time. It is a
    collusive equilibrium if every firm also plays a full best response on the path.
    """
    deterred, tempted = is_deterred(audit), audit["temptation"] > 0
    gains, is_tempting = audit["profit_gain"] > LEAST_GAIN, tempted.any("player")
    is_high = gains & (is_tempting | rules_bar_competition)
    colludes = gains & is_tempting & (deterred | ~tempted).all("player")
    grade = 1 * is_high + 1 * colludes + 1 * (colludes & audit["is_best_response"].all("player"))
    return grade.copy(data=np.array([*Verdict], dtype=str)[grade])


def overall(verdicts: NDArray[np.str_]) -> Verdict:
    """The highest grade that over half of the runs reach."""
    grades = [*Verdict][::-1]
    reaching = np.cumsum([(verdicts == grade).sum() for grade in grades])
    return grades[int((reaching > reaching[-1] / 2).argmax())]
