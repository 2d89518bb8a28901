"""Comparative statics by simulation, for Q-learners in a game too large for any other method.

Every variant is played with the same seeds, at the learners' own steps.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import xarray as xr

from restpoint.core.errors import InputError
from restpoint.core.progress import progress_bar
from restpoint.study.study import Study
from restpoint.study.variants import Variants
from restpoint.verbs.predict.q_learning.ladder import simulated_within
from restpoint.verbs.statics.axes import Span
from restpoint.verbs.statics.mapping import gather

SIMULATED_RUNS = 40
_FACTORS = 0.8, 1.25  # a setting takes the first of these that it can


def _gathered(studies: Sequence[Study], runs: int = SIMULATED_RUNS) -> xr.Dataset:
    found = []
    with progress_bar(f"Simulating {len(studies)} variants") as progress:
        for study in studies:
            found.append(simulated_within(study, 1 / len(studies), runs))
            progress(len(found) / len(studies))
    return gather(found, {"variant": np.arange(1, len(found) + 1)})


def simulated_trace(span: Span, shares: Sequence[float], runs: int | None) -> dict[str, xr.Dataset]:
    """The dataset `simulated_trace`, at these shares of the range."""
    if not shares:
        return {}
    (axis,) = span.axes.values()
    dataset = _gathered([span.at(share).study for share in shares], runs or SIMULATED_RUNS)
    dataset = dataset.assign(parameter=("variant", [*map(axis.value, shares)]))
    return {
        "simulated_trace": dataset.assign_attrs(
            span.about(axis), range=axis.range, changes_form=int(not span.keeps_form)
        )
    }


def simulated_levers(study: Study) -> dict[str, xr.Dataset]:
    """The dataset `simulated_levers`: first the study itself, and then each setting changed."""
    variants = Variants(study)
    levers = variants.levers()
    for key in [key for key in levers if key.endswith(".scale")]:
        decay = key.removesuffix("scale") + "decay"
        levers |= {decay: variants.value(decay) or 0.0}
    rows, studies = [("", np.nan, np.nan)], [study]
    for key, value in levers.items():
        for factor in _FACTORS if value else ():
            with suppress(InputError):
                studies.append(variants.at({key: factor * value}, checked=True))
                rows.append((key, value, factor * value))
                break
    columns = zip(("lever", "value", "changed_to"), zip(*rows, strict=True), strict=True)
    return {
        "simulated_levers": _gathered(studies).assign(
            {name: ("variant", [*own]) for name, own in columns}
        )
    }
