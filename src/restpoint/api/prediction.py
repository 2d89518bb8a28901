"""The datasets of `predict`: equilibria, the learners' rest points, and the assumptions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from restpoint.api.describe import POLICY, Appraiser
from restpoint.api.portrait import portrait
from restpoint.api.progress import progress_bar
from restpoint.core.arrays import Array
from restpoint.dynamics.field import distance
from restpoint.dynamics.rest_points import RestPoints
from restpoint.dynamics.search import Search
from restpoint.equilibrium.field import ResponseField
from restpoint.learners.assumptions import Checklist
from restpoint.learners.limit import limiting_field, timescales, why_no_field
from restpoint.study.study import Study

_EQUAL = 1e-6  # as a share of the action interval


@dataclass(frozen=True)
class Predictor:
    study: Study
    appraiser: Appraiser

    @cached_property
    def equilibria(self) -> RestPoints[ResponseField]:
        return self.appraiser.field.rest_points()

    @cached_property
    def rest_points(self) -> RestPoints[ResponseField] | None:
        model, learners = self.appraiser.model, self.study.seats
        if why_no_field(model, learners):
            return None
        scales = timescales(model, learners)
        if not any(learner.is_biased() for learner in learners):
            return replace(self.equilibria, timescales=scales)
        return limiting_field(model, learners).rest_points(scales)

    def final_rates(self) -> Array:
        """[coordinate]: the players' steps in the last period, as shares of the largest."""
        steps = np.array([it.step.at(self.study.simulation.periods) for it in self.study.seats])
        return (steps / (steps.max() or 1.0)).repeat(len(self.appraiser.model.states))

    @progress_bar("Searching for rest points")
    def datasets(self) -> dict[str, xr.Dataset]:
        model = self.appraiser.model
        checks = Checklist(model, self.study.seats, self.equilibria, self.rest_points).assumptions()
        names, sources, holds, details = map(list, zip(*checks, strict=True))
        columns = {"source": sources, "holds": holds, "detail": details}
        datasets = {
            "rest_points": self._own_rest_points(),
            "equilibria": self._describe(self.equilibria),
            "assumptions": xr.Dataset(
                {name: ("assumption", column) for name, column in columns.items()},
                coords={"assumption": names},
            ),
        }
        if self.rest_points and len(self.rest_points.field.lower) > 1:
            datasets["portrait"] = portrait(self.rest_points, self.final_rates())
        return datasets

    def _own_rest_points(self) -> xr.Dataset:
        ours, theirs, model = self.rest_points, self.equilibria, self.appraiser.model
        if ours is None:
            nothing = RestPoints(theirs.field, Search([], 0, True), theirs.timescales)
            reason = why_no_field(model, self.study.seats)
            return self._describe(nothing).assign_attrs(
                reason=reason, biased=0, timescales=1, search="", search_in_doubt=0
            )
        dataset = self._describe(ours)
        if ours.sets and theirs.sets:
            nearest, members = theirs.nearest(ours.points)
            dataset["equilibrium"] = "point", nearest + 1
            dataset["bias"] = "point", np.abs(ours.points - members).max(axis=1)
        biased, levels = ours.field is not theirs.field, ours.timescales.levels.max() + 1
        return dataset.assign_attrs(biased=int(biased), timescales=levels)

    def _describe(self, found: RestPoints[ResponseField]) -> xr.Dataset:
        model, search = self.appraiser.model, found.search
        policy = found.points.reshape(-1, *model.shape)
        eigenvalues = np.full(found.points.shape, complex(np.nan, np.nan))
        for row, (_, spectrum) in zip(eigenvalues, found.verdicts, strict=True):
            if spectrum is not None:
                row[: len(spectrum)] = spectrum
        members = np.concatenate([found.points[:0], *(rest.members for rest in found.sets)])
        sizes = np.array([len(rest.members) for rest in found.sets], dtype=int)
        margin = _EQUAL * model.width[:, None]
        edge = (policy - model.lower[:, None] < margin) | (model.upper[:, None] - policy < margin)
        dataset = self.appraiser.describe("point", policy).assign(
            stability=("point", np.array(found.stability, dtype=str)),
            eigenvalue_real=(("point", "mode"), eigenvalues.real),
            eigenvalue_imaginary=(("point", "mode"), eigenvalues.imag),
            symmetric=("point", (np.abs(policy - policy[:, :1]) < margin).all(axis=(1, 2))),
            on_bound=("point", edge.any(axis=(1, 2))),
            continuum=("point", sizes > 1),
            member_policy=(("member", *POLICY), members.reshape(-1, *model.shape)),
            member_of=("member", np.arange(1, len(sizes) + 1).repeat(sizes)),
        )
        if benchmarks := self.appraiser.benchmarks:
            gaps = distance(found.field, found.points, benchmarks.nash.ravel())
            dataset["static_nash"] = "point", gaps < _EQUAL
        return dataset.assign_attrs(search=_account(search), search_in_doubt=int(search.in_doubt))


def _account(search: Search) -> str:
    """How the search went, in words."""
    sentences = [
        f"Newton's method ran from {search.starts:,} starts: scattered, symmetric, at the ends of "
        "flows, and near and between points already found."
    ]
    if search.settled:
        sentences.append("Its last rounds found nothing new.")
    else:
        sentences.append("It stopped at its limit while the list was still changing.")
    if search.index_sum == 1:
        sentences.append("The points' indexes sum to 1, as those of a complete list must.")
    elif search.index_sum is not None:
        sentences.append(f"The points' indexes sum to {search.index_sum}, not 1: some are missing.")
    if search.refinement > 1e-5:
        moved = f"{search.refinement:.1g} of the action interval"
        sentences.append(
            f"Points moved by up to {moved} on the finest grid, and may be off by as much."
        )
    return " ".join([*sentences, "A search cannot prove that there are no others."])
