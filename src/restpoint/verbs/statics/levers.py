"""Sensitivities, by the most exact method that the learners and the game's size allow."""

from typing import Any

import xarray as xr

from restpoint.verbs.statics.q_learning.sensitivities import describe_greedy_sensitivities
from restpoint.verbs.statics.q_learning.simulated import simulated_levers
from restpoint.verbs.statics.sensitivities import describe_sensitivities


def describe_levers(predictor: Any, may_simulate: bool = True) -> dict[str, xr.Dataset]:
    if predictor.method == "field":
        return describe_sensitivities(predictor)
    if predictor.can_be_varied:
        return describe_greedy_sensitivities(predictor)
    return simulated_levers(predictor.study) if may_simulate else {}
