"""The dataset `mildest`: the least strict level of a remedy that reaches a target.

An outcome need not move steadily with the level. So even steps are tried from the mild end until
one reaches the target, and the last step is then halved a few times. A level reaches the target
only if the whole 95% interval of its mean does.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.errors import InputError
from restpoint.games.continuous.model import MEASURES
from restpoint.study.files import load_study
from restpoint.study.statics import Mildest
from restpoint.study.study import Study
from restpoint.verbs.statics.mapping import gather
from restpoint.verbs.statics.remedies.effects import Estimate, better_sign
from restpoint.verbs.statics.remedies.samples import Samples

_HALVINGS = 3


class LevelSearch:
    """Refuses a parameter or a target that the study cannot take, before anything slow starts."""

    def __init__(self, study: Study, wanted: Mildest) -> None:
        self.study, self.wanted = study, wanted
        ((self.measure, self.target),) = wanted.target.given().items()
        self.digits = 3 - math.floor(math.log10(abs(wanted.strict - wanted.mild)))
        try:
            for end in (wanted.mild, wanted.strict):
                self._at(end)
        except InputError as error:
            raise InputError("remedies.mildest", f"cannot change the study so: {error}") from None
        try:
            self._at(wanted.mild + 0.381966 * (wanted.strict - wanted.mild))
        except InputError:  # the setting takes whole numbers only
            self.digits = 0
        found = study.evaluator().benchmarks
        if not found or (self.measure in MEASURES and self.measure not in found.measures):
            problem = "is not defined in this game. Choose another, or define it in the game."
            raise InputError(f"remedies.mildest.target.{self.measure}", problem)

    def _at(self, level: float) -> Study:
        return load_study(self.study, {self.wanted.parameter: level})

    def dataset(self, samples_of: Callable[[Study], Samples]) -> xr.Dataset:
        wanted, rows = self.wanted, dict[float, dict[str, Any]]()

        def reaches(level: float) -> bool:
            if level not in rows:
                rows[level] = self._row(samples_of(self._at(level)))
            return bool(rows[level]["reaches"])

        inner = np.linspace(wanted.mild, wanted.strict, wanted.levels)[1:-1].round(self.digits)
        missed = found = np.nan
        for level in (wanted.mild, *inner.tolist(), wanted.strict):
            if reaches(level):
                found = level
                break
            missed = level
        for _ in range(_HALVINGS if np.isfinite(missed + found) else 0):
            level = round((missed + found) / 2, self.digits)
            missed, found = (missed, level) if reaches(level) else (level, found)
        levels = sorted(rows, reverse=wanted.strict < wanted.mild)
        return gather([rows[level] for level in levels], {"level": levels}).assign_attrs(
            parameter=wanted.parameter,
            measure=self.measure,
            target=self.target,
            at_least=int(better_sign(self.study, self.measure) > 0),
            mildest=found,
            missed=missed,
        )

    def _row(self, samples: Samples) -> dict[str, Any]:
        estimate = Estimate.of(samples.values.get(self.measure, np.empty(0)))
        is_more_better = better_sign(self.study, self.measure) > 0
        reaches = estimate.low >= self.target if is_more_better else estimate.high <= self.target
        means = {f"expected_{name}": Estimate.of(own).mean for name, own in samples.values.items()}
        return {**estimate._asdict(), "reaches": reaches, "cut_off": samples.cut_off, **means}
