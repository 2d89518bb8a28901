"""The audit of pricing functions, which are asked first about the states that the verdict needs.

Those are the path from the joint optimum, and what follows each static best response from it. Some
are then asked again, to see whether the answers are random. If the budget covers every state, the
whole table is filled in, and its most profitable cycle gets the exact audit.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.core.errors import InputError
from restpoint.evaluation.repeated import RepeatedEvaluator
from restpoint.results.wording import listing
from restpoint.verbs.audit.evidence.bounds import DRAWS, Draws, drawn
from restpoint.verbs.audit.evidence.calls import Calls
from restpoint.verbs.audit.evidence.estimate import PolicyEstimate
from restpoint.verbs.audit.evidence.known import Known
from restpoint.verbs.audit.evidence.market import beyond_grid, on_grid_points
from restpoint.verbs.audit.evidence.summary import (
    ENOUGH,
    best_estimate,
    estimates,
    evidence,
    needed,
)
from restpoint.verbs.audit.findings import describe_audit
from restpoint.verbs.audit.given import given_runs
from restpoint.verbs.audit.verdict import NOT_IDENTIFIED

_REPEATS = 30  # calls that test for randomness, before the table is filled in and again after
_SAMPLES = (16, 64, 256)  # answers in each needed state of a random function, until one suffices
_TABLE_SAMPLES = 3
_MOST_DECIMALS = 7


class _Outcome(NamedTuple):
    known: Known
    start: int  # a state
    draws: Draws


@dataclass(frozen=True)
class _Probe:
    """With `rounds_down`, an answer between two points of the grid takes the more competitive."""

    evaluator: RepeatedEvaluator
    calls: Calls
    rounds_down: bool = False

    @property
    def _all(self) -> Indexes:
        return np.arange(len(self.calls.counts))

    def answers_of(self, firm: int) -> tuple[Indexes, Array]:
        """The inputs and the prices of the answers that bear on this firm."""
        asked = np.array(self.calls.asked, dtype=np.intp)
        is_own = np.isin(asked, self.calls.inputs[firm])
        return asked[is_own], np.array(self.calls.prices)[is_own]

    def _counts(self, firm: int) -> NDArray[np.int64]:
        """[input + 1, action]. The last row is for a firm that does not move."""
        (asked, prices), grid = self.answers_of(firm), self.evaluator.model.action_values(firm)
        actions = on_grid_points(prices, grid).nearest
        if self.rounds_down and (benchmarks := self.evaluator.benchmarks):
            is_past = is_off_grid(prices, grid) & (benchmarks.upward * (grid[actions] - prices) > 0)
            actions = (actions - int(benchmarks.upward) * is_past).clip(0, len(grid) - 1)
        cells = np.bincount(asked * len(grid) + actions, minlength=(len(self._all) + 1) * len(grid))
        return cells.reshape(-1, len(grid))

    def known(self, is_random: bool) -> Known:
        inputs = self.calls.inputs
        states = np.flatnonzero(((self.calls.counts[inputs] > 0) | (inputs < 0)).all(axis=0))
        estimate = PolicyEstimate.fitted if is_random else PolicyEstimate.certain
        return Known(
            self.evaluator,
            1,
            states,
            [estimate(self._counts(firm)[own[states]]) for firm, own in enumerate(inputs)],
        )

    def table(self) -> Array:
        """[1, player, observation]: each firm's commonest answer, once every state has one."""
        model = self.evaluator.model
        by_firm = [self._counts(i).argmax(axis=1)[own] for i, own in enumerate(self.calls.inputs)]
        table = np.take_along_axis(np.array(by_firm), model.first_states, axis=1)
        return np.minimum(table, model.counts - 1)[None].astype(float)

    def _follow(self, start: int, times: int) -> _Outcome:
        """Asks so many times in each state that play comes to, while calls are left."""
        wanted = {start}
        self.calls.ask(self.calls.of_states(wanted), times)
        while True:
            known = self.known(is_random := times > 1)
            if (place := known.position(np.array([start]))) < 0:
                return _Outcome(known, start, Draws(None, wanted))
            random = np.random.default_rng(0) if is_random else None
            # The best estimate's states come first, since those of other draws may never matter.
            draws = drawn(known, place, None)
            if self.calls.ask(self.calls.of_states(draws.needed), times):
                continue
            draws = drawn(known, place.repeat(DRAWS), random) if is_random else draws
            if draws.verdict != NOT_IDENTIFIED or not self.calls.ask(
                self.calls.of_states(draws.needed), times
            ):
                return _Outcome(known, start, draws)

    def _repeat(self, outcome: _Outcome, most: int) -> None:
        """Asks the needed states again, as far as `most` calls allow."""
        inputs = self.calls.of_states(outcome.draws.needed)
        inputs = inputs[self.calls.counts[inputs] > 0]
        times = 1 + math.ceil(_REPEATS / max(len(inputs), 1))
        if self.calls.shortfall(inputs, times) > most:
            inputs, times = inputs[:most], 2
        self.calls.ask(inputs, times)

    def _most_profitable(self) -> int:
        play = self.evaluator.play_from(
            [*self.table().astype(np.int16).swapaxes(0, 1)], np.array([-1])
        )
        return int(play.shares.argmax())

    def outcome(self) -> _Outcome:
        calls, model = self.calls, self.evaluator.model
        totals = model.rewards.sum(axis=2).mean(axis=0)
        signals = [model.space.signal(age) for age in range(model.space.depth)]
        found = self._follow(int(totals[signals].sum(axis=0).argmax()), 1)
        spare = calls.left - calls.shortfall(self._all, 1)
        self._repeat(found, spare if spare >= 0 else calls.left)
        if spare >= 0 and not calls.is_random:
            calls.ask(self._all, 1)
            self._repeat(found := self._follow(self._most_profitable(), 1), calls.left)
        if not calls.is_random:
            return found
        start = found.start
        if 4 * calls.shortfall(self._all, _TABLE_SAMPLES) <= calls.left:
            calls.ask(self._all, _TABLE_SAMPLES)
            start = self._most_profitable()
        for times in _SAMPLES:
            if (found := self._follow(start, times)).draws.verdict != NOT_IDENTIFIED:
                break
        return found


def is_off_grid(prices: Array, grid: Array) -> Mask:
    """A price is on the grid if it is one of its points, in full or rounded to some decimals."""
    points = grid[on_grid_points(prices, grid).nearest]
    is_on = np.isclose(prices, points, rtol=1e-6, atol=0)
    for decimals in range(_MOST_DECIMALS):
        if 10.0**-decimals < np.diff(grid).min(initial=np.inf):
            is_on |= np.isclose(prices, points.round(decimals), rtol=1e-9, atol=0)
    return ~is_on


def function_datasets(evaluator: RepeatedEvaluator, calls: Calls) -> dict[str, xr.Dataset]:
    probe, model, doubts = _Probe(evaluator, calls), evaluator.model, []
    found, off_grid, furthest = probe.outcome(), False, 0.0
    for firm, function in enumerate(calls.functions):
        prices, grid = probe.answers_of(firm)[1], model.action_values(firm)
        points = on_grid_points(prices, grid)
        if points.is_beyond.sum() > len(prices) / 2:
            raise beyond_grid(function.name, prices, grid)
        if is_off_grid(prices, grid).any():
            off_grid, furthest = True, max(furthest, float(points.distance.max()))
    # An undercut by less than half a step would round to a match, and so to a punishment.
    if off_grid and (verdict := found.draws.verdict) != NOT_IDENTIFIED:
        other = replace(probe, rounds_down=True).outcome().draws.verdict
        if other != verdict:
            doubts.append(
                "The answers fall between the points of the grid. Rounded to the nearest they give "
                f"{verdict}, and rounded towards competition {other}. Set game.grid to the prices "
                "that the code uses."
            )
    lacking = int((calls.counts == 0).sum())
    about = {
        "functions": listing([*dict.fromkeys(own.name for own in calls.functions)]),
        "inputs": listing(
            [*dict.fromkeys(name for own in calls.functions for name in own.parameters.values())]
        ),
        "reused": calls.reused,
        "repeats": int((calls.counts - 1).clip(0).sum()),
        "lacking": lacking,
        "is_random": int(calls.is_random),
        "furthest": furthest,
    }
    datasets = {"calls": calls.dataset().assign_attrs(about)}
    if not (lacking or calls.is_random or doubts):
        runs = given_runs(evaluator, probe.table())
        return datasets | {"runs": runs} | describe_audit(evaluator, runs)
    if (place := found.known.position(np.array([found.start]))) < 0:
        raise InputError("budget", "is too small to ask every firm for one price. Raise it.")
    start = found.known.described(place)[0]
    if found.draws.verdict == NOT_IDENTIFIED and not calls.left:
        doubts.append("The budget of calls ran out first.")
    return datasets | {
        "evidence": evidence(found.known, found.draws, doubts, start=start),
        "needed": needed(
            best_estimate(found.known, place), found.known, 1 if not calls.is_random else ENOUGH
        ),
        "estimates": estimates(found.known),
    }
