"""The prediction for epsilon-greedy Q-learners in a game that is small enough to write out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.core.progress import progress_bar
from restpoint.evaluation.dense import DenseEvaluator
from restpoint.evaluation.evaluator import AXES, BY_ACTION
from restpoint.evaluation.written_out import written_out
from restpoint.learners.tabular.greedy.attractors import Attractor, apart
from restpoint.learners.tabular.greedy.flows import work_per_step
from restpoint.learners.tabular.greedy.points import Points, margins, resting_q
from restpoint.learners.tabular.greedy.survey import Survey, full_survey, stability_of
from restpoint.learners.tabular.greedy.system import GreedySystem
from restpoint.verbs.predict.q_learning.base import QPredictor
from restpoint.verbs.predict.q_learning.cooling import describe_cooling
from restpoint.verbs.predict.q_learning.decay import describe_decay
from restpoint.verbs.predict.q_learning.locating import locate_runs
from restpoint.verbs.predict.q_learning.match import describe_match
from restpoint.verbs.predict.q_learning.names import PolicyNames
from restpoint.verbs.predict.q_learning.outcomes import path_outcomes, point_outcomes
from restpoint.verbs.predict.q_learning.portrait import describe_portrait

type Columns = dict[str, NDArray[Any]]

HELD = 0.05  # an exploration that dies out is held at this level, to find the attractors

_MOST_VARIED = 60_000  # entries of the transitions, of which many copies are kept
_MOST_WORK = 700  # operations in a step of a path


@dataclass(frozen=True)
class GreedyPredictor(QPredictor):
    method: ClassVar[str] = "inclusion"

    @cached_property
    def evaluator(self) -> DenseEvaluator:
        return written_out(self.run_evaluator)

    @cached_property
    def limit(self) -> GreedySystem:
        """The learners once their exploration has stopped changing."""
        study: Any = self.study
        return GreedySystem(study.model, study.player_learners, study.simulation.periods)

    @cached_property
    def names(self) -> PolicyNames:
        return PolicyNames(self.evaluator)

    @property
    def dies_out(self) -> bool:
        return any(own.is_greedy and not own.exploration_at(None) for own in self.limit.learners)

    @cached_property
    def held(self) -> GreedySystem:
        """The learners while they still explore."""
        return replace(self.limit, least_exploration=HELD) if self.dies_out else self.limit

    @cached_property
    def survey(self) -> Survey:
        return full_survey(self.held)

    @property
    def explores(self) -> bool:
        """Whether each learner has a chance of a uniform draw, at least at first."""
        return all(own.exploration_at(1) for own in self.limit.learners if own.is_greedy)

    @property
    def is_followed(self) -> bool:
        """Whether paths are followed unasked. In a larger game, only `basins` may follow them."""
        return self.explores and work_per_step(self.limit.model.shape) <= _MOST_WORK

    @property
    def can_be_followed(self) -> bool:
        return self.explores and self.limit.can_be_followed

    @property
    def needs_ladder(self) -> bool:
        return not (self.is_followed or (self.can_be_followed and self.limit.strict.complete))

    @property
    def can_be_varied(self) -> bool:
        """Whether the game is small enough to follow rest points along a parameter."""
        return self.limit.model.transitions.size <= _MOST_VARIED

    @progress_bar("Searching for rest points")
    def datasets(self, brief: bool = False) -> dict[str, xr.Dataset]:
        datasets = self._with_market(self._rest_points())
        if self.is_followed:
            datasets["attractors"] = self.attractors()
        if not brief:
            datasets |= describe_decay(self) if self.can_be_varied else {}
            datasets |= describe_cooling(self.study, self.evaluator)
            datasets |= describe_portrait(self) if self.is_followed else {}
        return datasets

    def columns(self, system: GreedySystem, points: Points) -> Columns:
        """What is told of rest points of these learners, at any exploration."""
        game, leads = system.game, margins(system.game, points)
        return point_outcomes(self.evaluator, game, points) | {
            **self._policy_and_q(system, system.shares(points), resting_q(game, points)[:, 0]),
            "kind": np.where(points.is_sliding, "sliding", "strict"),
            "together": points.together,
            "margin": np.where(np.isfinite(leads), leads, np.nan),
        }

    def as_dataset(self, axis: str, parts: Sequence[Columns]) -> xr.Dataset:
        """The parts' rows in turn. A figure that some part lacks is NaN there."""
        variables = {}
        for name, sample in {name: own for part in parts for name, own in part.items()}.items():
            blanks = (np.full((len(part["kind"]), *sample.shape[1:]), np.nan) for part in parts)
            pieces = [part.get(name, blank) for part, blank in zip(parts, blanks, strict=True)]
            axes = BY_ACTION if name in ("policy", "q") else AXES.get(name, ())
            variables[name] = (axis, *axes), np.concatenate(pieces)
        if self.limit.rows.waits.any():  # then the states are not those of the results
            variables.pop("stationary", None)
        return self.evaluator.blank().assign(variables)

    def _policy_and_q(self, system: GreedySystem, shares: Array, q: Array) -> Columns:
        game, learns = system.game, system.game.speeds[:, None, None] > 0
        policy = np.where(learns, shares, game.chances[:, :, 0])
        q = np.where(learns & game.allowed, q + game.levels[:, None, None], np.nan)
        return {
            "name": self.names.of(policy),
            "policy": system.rows.by_observation(policy),
            "q": (q := system.rows.by_observation(q)),
            "value": np.fmax.reduce(q, axis=-1),
        }

    @cached_property
    def _listed(self) -> Indexes:
        """[point of `held`]: the position of the same point in the limit, or -1."""
        limit, held = self.limit, self.held
        if limit is held:
            return np.arange(len(limit.points))
        shares, positions = limit.shares(limit.points), []
        for own, is_sliding in zip(held.shares(held.points), held.points.is_sliding, strict=True):
            gaps = np.where(
                limit.points.is_sliding == is_sliding, apart(limit.game, shares, own), 1
            )
            positions.append(np.argmin([2 * HELD * is_sliding + 1e-9, *gaps]) - 1)
        return np.array(positions, dtype=np.intp)

    def _numbers(self, held_positions: Indexes) -> Indexes:
        """The numbers in `rest_points` of these points of `held`, with 0 for -1 or for none."""
        return np.append(self._listed + 1, 0)[held_positions]

    @cached_property
    def stability(self) -> NDArray[np.str_]:
        verdicts = stability_of(self.limit.points, None)
        if self.is_followed:
            judged = stability_of(self.held.points, self.survey)
            verdicts[self._listed[self._listed >= 0]] = judged[self._listed >= 0]
        return verdicts

    def _rest_points(self) -> xr.Dataset:
        system = self.limit
        points = self.as_dataset("point", [self.columns(system, system.points)])
        points["stability"] = "point", self.stability
        return points.assign_coords(point=np.arange(1, len(system.points) + 1)).assign_attrs(
            search=self._account(),
            search_complete=int(system.strict.complete),
            dies_out=int(self.dies_out),
            why_not_followed=self._why_not_followed(),
        )

    def _account(self) -> str:
        strict, sliding = self.limit.strict, self.limit.sliding
        if strict.complete:
            told = "The greedy policies were enumerated, so the list of strict points is complete."
        else:
            told = (
                "The greedy policies are too many to enumerate, so best replies were followed from "
                f"{strict.tried:,} of them. There may be many more strict points."
            )
        if sliding.tried:
            which = "all" if sliding.complete else "a sample"
            told += (
                f" Sliding points were sought at {which} of the places where each learner has one "
                "tie."
            )
        return told

    def _why_not_followed(self) -> str:
        if not self.limit.can_be_followed:
            return "The game is too large to follow the paths of its ODE."
        if not self.explores:
            return (
                "These learners keep no steady chance of exploring, so they can stop short of a "
                "rest point."
            )
        if not self.is_followed:
            return (
                "In a game of this size it takes a while to see which are reached: `basins` "
                "follows the ODE, and `simulation.ladder = true` simulates small steps."
            )
        return ""

    @cached_property
    def _attractor_order(self) -> list[int]:
        """The survey's attractors to list, by position: the likeliest first, unresolved last."""
        attractors, _, scattered, own, _ = self.survey
        counts = [((own == k).sum(), (scattered == k).sum()) for k in range(len(attractors))]
        listed = (
            k for k, found in enumerate(attractors) if any(counts[k]) or found.kind == "sliding"
        )
        return sorted(
            listed, key=lambda k: (attractors[k].kind != "unresolved", counts[k]), reverse=True
        )

    @property
    def listed_attractors(self) -> tuple[list[Attractor], Indexes]:
        """Those attractors in order, and the number of the rest point that each is at or about."""
        survey, order = self.survey, self._attractor_order
        return [survey.attractors[k] for k in order], self._numbers(survey.rest_points[order])

    def attractors(self) -> xr.Dataset:
        system, order = self.held, self._attractor_order
        survey = self.survey
        attractors, numbers = self.listed_attractors
        each = [path_outcomes(self.evaluator, system.game, own.regimes) for own in attractors]
        found = {name: np.array([own[name] for own in each]) for name in each[0]} | {
            "kind": np.array([own.kind for own in attractors]),
            "rest_point": numbers,
            "share": np.array([(survey.scattered == k).mean() for k in order]),
            "own_share": np.array([(survey.own == k).mean() for k in order]),
            "step": np.array(
                [np.fmax.reduce([end.step for end in own.endings]) for own in attractors]
            ),
        }
        q = np.array([own.q for own in attractors])
        resting = [k for k, own in enumerate(attractors) if own.kind == "strict"]
        if resting:  # a path is left as soon as it is sure to rest
            regimes = np.array([attractors[k].regimes[0] for k in resting])
            q[resting] = resting_q(system.game, Points.strict(regimes))[:, 0]
        found |= self._policy_and_q(system, np.array([own.shares for own in attractors]), q)
        dataset = self.as_dataset("attractor", [found])
        return dataset.assign_coords(attractor=np.arange(1, len(order) + 1)).assign_attrs(
            starts=len(survey.scattered), own_starts=len(survey.own), held_at=HELD * self.dies_out
        )

    def match(self, runs: xr.Dataset) -> dict[str, xr.Dataset]:
        return {"match": describe_match(self.study, runs, locate_runs(self, runs))}
