"""The verb `predict`, and its results."""

from typing import NamedTuple

import xarray as xr

from restpoint.results.base import Results
from restpoint.study.files import StudyLike, load_study
from restpoint.verbs.predict.predictors import predictor_of
from restpoint.verbs.saving import Folder, Overrides, carry_out


class SearchSummary(NamedTuple):
    """How the search for the learners' rest points went."""

    complete: bool  # whether an enumeration has proved that there is no other rest point
    description: str


class PredictionResults(Results):
    @property
    def search(self) -> SearchSummary:
        """Whether the list of rest points is proved complete, and how it was found."""
        return SearchSummary(self.facts.search_is_complete, self.rest_points.attrs["search"])

    @property
    def rest_points(self) -> xr.Dataset:
        """The rest points of the learners' own limiting ODE, along the axis `point`."""
        return self.datasets["rest_points"]

    @property
    def equilibria(self) -> xr.Dataset:
        """The rest points of the best-response field F_B, along the axis `point`."""
        if "equilibria" not in self.datasets:
            raise AttributeError("For a finite game, call logit_equilibria(game, temperature=0).")
        return self.datasets["equilibria"]

    @property
    def minimax(self) -> xr.Dataset | None:
        """Player 1's `value` and the optimal `policy`; None unless a finite game is zero-sum."""
        return self.datasets.get("minimax")

    @property
    def rates(self) -> xr.Dataset | None:
        """Decay rates and covariances at stable points; None where the noise is not modelled."""
        return self.datasets.get("rates")

    @property
    def assumptions(self) -> xr.Dataset:
        return self.datasets["assumptions"]

    @property
    def cycles(self) -> xr.Dataset | None:
        """The limit cycles found, with their periods and Floquet multipliers."""
        return self.datasets.get("cycles")

    @property
    def attractors(self) -> xr.Dataset | None:
        """Where the paths of epsilon-greedy Q-learners' ODE end, with their time averages."""
        return self.datasets.get("attractors")

    @property
    def decay(self) -> xr.Dataset | None:
        """The periods for which each rest point exists, as Q-learners' exploration dies out."""
        return self.datasets.get("decay")

    @property
    def cooling(self) -> xr.Dataset | None:
        """Boltzmann Q-learners' smooth rest points at some periods, as their temperature falls."""
        return self.datasets.get("cooling")

    @property
    def ladder(self) -> xr.Dataset | None:
        """Simulated outcomes of Q-learners as their steps shrink, along the axis `shrink`."""
        return self.datasets.get("ladder")

    @property
    def basins(self) -> xr.Dataset | None:
        """The share of starting policies that flows to each attractor."""
        return self.datasets.get("basins")

    @property
    def sensitivities(self) -> xr.Dataset | None:
        """The derivatives of each rest point and of its leading eigenvalue, by each setting."""
        return self.datasets.get("sensitivities")

    @property
    def remedies(self) -> xr.Dataset | None:
        """Each change's effects and rank, and what can be learnt, by `market` and `learner`."""
        return self.datasets.get("remedies")

    @property
    def mildest(self) -> xr.Dataset | None:
        """The levels tried for `[remedies.mildest]`. The attribute `mildest` is the answer."""
        return self.datasets.get("mildest")


def predict(
    study: StudyLike, overrides: Overrides = None, *, out: Folder = None
) -> PredictionResults:
    """Find the rest points of the learners' limiting ODE, and say which can be learnt."""
    predictor = predictor_of(load_study(study, overrides))
    return carry_out(
        PredictionResults, predictor.study, out, lambda: predictor.datasets() | predictor.ladder()
    )
