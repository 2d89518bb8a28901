"""Rest points and assumptions as datasets, for any kind of game."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Mask
from restpoint.dynamics.rest_points import RestPoints
from restpoint.dynamics.search import Search
from restpoint.dynamics.stability import Stability
from restpoint.evaluation.explicit import EQUAL, ExplicitEvaluator
from restpoint.learners.checks import Assumption


def describe_sets(evaluator: ExplicitEvaluator[Any], search: Search) -> xr.Dataset:
    """What a search found, along the axis `point`."""
    shape = (-1, *evaluator.model.shape)
    members = np.reshape([member for rest in search.sets for member in rest.members], shape)
    sizes = np.array([len(rest.members) for rest in search.sets], dtype=int)
    dataset = evaluator.describe("point", np.reshape([rest.point for rest in search.sets], shape))
    return dataset.assign(
        continuum=("point", sizes > 1),
        member_policy=(("member", *evaluator.axes), members),
        member_of=("member", np.arange(1, len(sizes) + 1).repeat(sizes)),
    ).assign_attrs(
        search=_account(search),
        search_in_doubt=int(search.in_doubt),
        search_complete=int(search.complete),
    )


def describe_verdicts(found: RestPoints[Any]) -> dict[str, Any]:
    """The variables for each point's stability and eigenvalues."""
    spectra = [verdict.eigenvalues for verdict in found.verdicts]
    modes = max(len(found.timescales.levels), 1)
    eigenvalues = np.full((len(spectra), modes), complex(np.nan, np.nan))
    for row, spectrum in zip(eigenvalues, spectra, strict=True):
        row[: len(spectrum)] = spectrum
    return {
        "stability": ("point", np.array(found.stability, dtype=str)),
        "eigenvalue_real": (("point", "mode"), eigenvalues.real),
        "eigenvalue_imaginary": (("point", "mode"), eigenvalues.imag),
    }


def describe_rest_points(evaluator: ExplicitEvaluator[Any], found: RestPoints[Any]) -> xr.Dataset:
    dataset = describe_sets(evaluator, found.search).assign(describe_verdicts(found))
    dataset["symmetric"] = "point", evaluator.is_symmetric(dataset["policy"].values)
    if evaluator.benchmarks:
        dataset["static_nash"] = "point", evaluator.is_static_nash(dataset["policy"].values)
        outcomes = {str(name): variable.values for name, variable in dataset.items()}
        dataset = dataset.assign(
            {n: ("point", mark) for n, mark in marks(evaluator, outcomes, found.stability).items()}
        )
    return dataset


def marks(
    evaluator: ExplicitEvaluator[Any], outcomes: Mapping[str, Array], stability: Sequence[Stability]
) -> dict[str, Mask]:
    """Which of a market's rest points are the best, the most collusive, and the best learnable.

    Those between two tied responses are no equilibria, and take no part.
    """
    verdicts = np.array(stability, dtype=str)

    def top(score: Array, eligible: Mask) -> Mask:
        return eligible & (score > score[eligible].max(initial=-np.inf) - EQUAL)

    proper = verdicts != Stability.SET_VALUED
    return {
        "best": top(outcomes["profit_gain"], proper),
        "most_collusive": top(evaluator.collusiveness(outcomes), proper),
        "best_learnable": top(outcomes["profit_gain"], verdicts == Stability.STABLE),
    }


def without_field(nothing: xr.Dataset, reason: str) -> xr.Dataset:
    """The dataset `rest_points` of learners with no limiting ODE, from that of an empty search."""
    return nothing.assign_attrs(reason=reason, biased=0, timescales=1, search="", search_in_doubt=0)


def describe_assumptions(checks: Iterable[Assumption]) -> xr.Dataset:
    checks = list(checks)
    columns = {
        name: ("assumption", np.array([getattr(check, name) for check in checks], dtype=kind))
        for name, kind in (("source", str), ("holds", bool), ("detail", str))
    }
    return xr.Dataset(
        columns, coords={"assumption": np.array([check.name for check in checks], dtype=str)}
    )


def _account(search: Search) -> str:
    """How the search went, in words."""
    if search.complete:
        return "Every Nash equilibrium was enumerated, so the list is complete."
    sentences = [f"Newton's method ran from {search.starts:,} starts: {search.method}."]
    if search.settled:
        sentences.append("Its last rounds found nothing new.")
    else:
        sentences.append("It stopped at its limit while the list was still changing.")
    if search.index_sum not in (1, None):
        sentences.append(f"Some are missing: the points' indexes sum to {search.index_sum}, not 1.")
    if search.refinement > 1e-5:
        moved = f"{search.refinement:.1g} of the action interval"
        sentences.append(
            f"Points moved by up to {moved} on the finest grid, and may be off by as much."
        )
    return " ".join([*sentences, "A search cannot prove that there are no others."])
