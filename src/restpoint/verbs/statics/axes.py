"""A study along one or two of its parameters, refused at once if it cannot be varied so."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from restpoint.core.errors import InputError
from restpoint.study.statics import Axis
from restpoint.study.study import Study
from restpoint.study.variants import Variants, form_of
from restpoint.verbs.predict.predictors import AnyPredictor, predictor_of

MOST_COORDINATES = 600

_CHECKED = (0.3819, 0.0, 1.0, 0.7639, 0.1459)  # shares of a range; no round value among the inner
_KEPT = 256


class Span:
    """`axes` are by the name of their table. Places along them are shares of their ranges."""

    def __init__(self, study: Study, axes: Mapping[str, Axis]) -> None:
        self.variants, self.axes = Variants(study), axes
        self.at = lru_cache(_KEPT)(self._predictor)
        for table, axis in axes.items():
            if not axis.keys or not all(key.startswith(("game.", "learner")) for key in axis.keys):
                fix = 'Give a key of the game or a learner, such as "game.discount".'
                raise InputError(f"{table}.parameter", f"cannot be traced. {fix}", axis.parameter)
        corners = [(0.0, 1.0), (1.0, 0.0)] if len(axes) > 1 else []
        places = [*((share,) * len(axes) for share in _CHECKED), *corners]
        predictors = [self._predictor(*shares, checked=True) for shares in places]
        self.keeps_form = len({form_of(predictor.study) for predictor in predictors}) == 1
        if not self.keeps_form and (len(axes) > 1 or not study.has_q_learner):
            problem = "changes the game's states or actions, so no rest point can be followed."
            raise InputError([*axes][-1], f"{problem} Narrow the range, or use `sweep`.")
        if self.keeps_form and len({predictor.method for predictor in predictors}) > 1:
            problem = "reaches a temperature of 0, where the learners' field jumps."
            raise InputError([*axes][-1], f"{problem} Narrow the range.")

    def changes(self, *shares: float) -> dict[str, float]:
        pairs = zip(self.axes.values(), shares, strict=True)
        return {key: axis.value(share) for axis, share in pairs for key in axis.keys}

    def own_value(self, axis: Axis) -> float | None:
        """The study's own value of the parameter, if it has one within the range."""
        value, *others = {self.variants.value(key) for key in axis.keys}
        fits = value is not None and not others and axis.range[0] <= value <= axis.range[1]
        return value if fits else None

    def about(self, axis: Axis) -> dict[str, Any]:
        """The attributes by which a dataset names this parameter, and a figure draws its axis."""
        own = self.own_value(axis)
        return {
            "parameter": ", ".join(axis.keys),
            "logarithmic": int(axis.is_logarithmic),
            "own_value": math.nan if own is None else own,
        }

    def _predictor(self, *shares: float, checked: bool = False) -> AnyPredictor:
        changes, table = self.changes(*shares), [*self.axes][-1]
        try:
            predictor = predictor_of(self.variants.at(changes, checked))
        except InputError as error:
            fix = "Give a setting that takes any number in the range."
            raise InputError(table, f"cannot vary the study so: {error} {fix}") from None
        if reason := predictor.system.why_none():
            where = " and ".join(f"{key} = {value:g}" for key, value in changes.items())
            raise InputError(table, f"reaches {where}. {reason} Narrow the range.")
        if (
            checked
            and predictor.method == "field"
            and (size := len(predictor.system.timescales.levels)) > MOST_COORDINATES
        ):
            limit = f"the limit is {MOST_COORDINATES}"
            raise InputError(table, f"cannot follow an ODE of {size:,} variables: {limit}.")
        return predictor
