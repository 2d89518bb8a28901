"""The datasets `branches` and `events`, for epsilon-greedy Q-learners."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, cast

import numpy as np
import xarray as xr

from restpoint.core.arrays import Indexes
from restpoint.dynamics.stability import Stability
from restpoint.learners.tabular.greedy.branches import Branch, follow_branches
from restpoint.learners.tabular.greedy.points import Points
from restpoint.learners.tabular.greedy.survey import brief_survey, stability_of
from restpoint.verbs.predict.q_learning.decay import followed_sliding
from restpoint.verbs.predict.q_learning.greedy import GreedyPredictor
from restpoint.verbs.predict.q_learning.outcomes import path_outcomes
from restpoint.verbs.statics.axes import Span

_TESTED = 4  # sliding points are first tested at every so many stations
_QUICK_SEARCH = 100_000  # joint policies
_CAUSES = {"fold": "", "meeting": "meeting", "support": "support"}


@dataclass(frozen=True)
class GreedyTrace:
    span: Span
    stations: list[float]
    searched: list[float]  # the stations at which to search in full, whatever that takes

    def at(self, share: float) -> GreedyPredictor:
        return cast(GreedyPredictor, self.span.at(share))

    @cached_property
    def _is_quick(self) -> bool:
        """Whether strict points can be enumerated at every station."""
        found = self.at(self.searched[0]).limit.strict
        return found.complete and found.tried <= _QUICK_SEARCH

    @cached_property
    def _branches(self) -> list[Branch]:
        seeds = {
            share: self.at(share).limit.strict.points
            for share in (self.stations if self._is_quick else self.searched)
        }
        for share in self.searched:
            seeds[share] = Points.joined([seeds[share], followed_sliding(self.at(share).limit)])
        found = follow_branches(lambda share: self.at(share).limit.game, self.stations, seeds)
        found = [branch for branch in found if len(branch.shares) > 1]
        return sorted(
            found,
            key=lambda own: (own.points[0].is_sliding[0], round(own.shares[0] - own.shares[-1], 4)),
        )

    @cached_property
    def _tests(self) -> dict[int, dict[float, tuple[str, float]]]:
        """For each sliding branch, by station: its verdict, and its attractor's profit gain."""
        tests: dict[int, dict[float, tuple[str, float]]] = defaultdict(dict)

        def test(share: float) -> dict[int, str]:
            predictor = self.at(share)
            here = [
                k
                for k, own in enumerate(self._branches)
                if own.points[0].is_sliding[0] and share in own.shares
            ]
            if not (here and predictor.is_followed) or predictor.dies_out:
                return {}
            points = Points.joined(self._branches[k].point_at(share) for k in here)
            survey = brief_survey(predictor.limit, points)
            verdicts, gains = stability_of(points, survey), np.full(len(here), np.nan)
            for attractor, position in zip(survey.attractors, survey.rest_points, strict=True):
                if position >= 0:
                    outcomes = path_outcomes(
                        predictor.evaluator, predictor.limit.game, attractor.regimes
                    )
                    gains[position] = outcomes.get("profit_gain", np.nan)
            for k, verdict, gain in zip(here, verdicts.tolist(), gains, strict=True):
                tests[k][share] = verdict, gain
            return {
                k: verdict
                for k, verdict in zip(here, verdicts, strict=True)
                if verdict == Stability.STABLE
            }

        first = sorted({*range(0, len(self.stations), _TESTED), len(self.stations) - 1})
        stable = [test(self.stations[k]) for k in first]
        for (low, before), (high, after) in pairwise(zip(first, stable, strict=True)):
            for k in range(low + 1, high) if before != after else ():
                test(self.stations[k])
        return tests

    def _verdict(self, number: int, share: float) -> tuple[str, float]:
        """A sliding point takes its verdict from the nearest station at which it was tested."""
        if not self._branches[number].points[0].is_sliding[0]:
            return Stability.STABLE, np.nan
        if not (tests := self._tests.get(number)):
            return Stability.SET_VALUED, np.nan
        nearest = min(tests, key=lambda station: abs(station - share))
        return tests[nearest][0], tests[nearest][1] if nearest == share else np.nan

    def datasets(self) -> dict[str, xr.Dataset]:
        (axis,), branches = self.span.axes.values(), self._branches
        rows = [
            (k, share, point)
            for k, own in enumerate(branches)
            for share, point in zip(own.shares, own.points, strict=True)
        ]
        by_share = defaultdict(list)
        for position, (_, share, _) in enumerate(rows):
            by_share[share].append(position)
        parts = [
            self.at(share).columns(self.at(share).limit, Points.joined(rows[k][2] for k in own))
            for share, own in by_share.items()
        ]
        first = self.at(0.0)
        data = first.as_dataset(
            "row", parts or [first.columns(first.limit, first.limit.points[:0])]
        )
        data = data.isel(row=np.argsort([k for own in by_share.values() for k in own]).astype(int))
        verdicts = [self._verdict(k, share) for k, share, _ in rows]
        columns = {
            "branch": np.array([k + 1 for k, _, _ in rows], dtype=int),
            "parameter": np.array([axis.value(share) for _, share, _ in rows]),
            "station": np.isin([share for _, share, _ in rows], self.stations),
            "stability": np.array([verdict for verdict, _ in verdicts], dtype=str),
            "attractor_gain": np.array([gain for _, gain in verdicts]),
        }
        data = data.assign({name: ("row", column) for name, column in columns.items()})
        numbers = np.arange(1, len(branches) + 1)
        events, data["event"] = self._events(data, numbers)
        ends = [["range" if end == "range" else "event" for end in own.ends] for own in branches]
        data = data.assign(
            ends=(("number", "side"), np.reshape(ends, (-1, 2)).astype(str)),
            unfollowed=("unfollowed_at", np.empty(0)),
        )
        return {
            "branches": data.assign_coords(number=numbers).assign_attrs(
                self.span.about(axis),
                range=axis.range,
                searches=len(self.stations if self._is_quick else self.searched),
                trace_in_doubt=int(not self._is_quick),
            ),
            "events": events,
        }

    def _events(self, data: xr.Dataset, numbers: Indexes) -> tuple[xr.Dataset, Any]:
        """The events, and the number of the one at each row. Two branches share their fold."""
        last_rows = np.cumsum([len(branch.shares) for branch in self._branches])
        ends = sorted(
            (branch.shares[-side], end, k, last_rows[k] - (1 if side else len(branch.shares)))
            for k, branch in enumerate(self._branches)
            for side, end in enumerate(branch.ends)
            if end != "range"
        )
        policy, events, at_row = (
            data["policy"].values,
            list[Any](),
            np.zeros(data.sizes["row"], int),
        )
        on_branch = np.zeros((len(ends), len(numbers)), dtype=bool)
        for share, end, k, row in ends:
            last_share, last_end, last_row = events[-1] if events else (-1, "", 0)
            is_shared = end == last_end == "fold" and share - last_share < 1e-5
            if not (is_shared and np.abs(policy[row] - policy[last_row]).max() < 0.02):
                events.append((share, end, row))
            at_row[row], on_branch[len(events) - 1, k] = len(events), True
        chosen = data.isel(row=[row for *_, row in events]).rename(row="event", kind="point_kind")
        chosen = chosen.drop_vars(["branch", "station", "stability", "attractor_gain"]).assign(
            kind=(
                "event",
                np.array(
                    ["fold" if end == "fold" else "boundary" for _, end, _ in events], dtype=str
                ),
            ),
            cause=("event", np.array([_CAUSES[end] for _, end, _ in events], dtype=str)),
            on_branch=(("event", "number"), on_branch[: len(events)]),
        )
        return chosen.assign_coords(event=np.arange(1, len(events) + 1), number=numbers), (
            "row",
            at_row,
        )
