"""A sweep as a job. Its runs are numbered cell by cell, and only their sums are kept."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.core.errors import InputError, show
from restpoint.engine.driver import check_fits
from restpoint.engine.matchup import Matchup
from restpoint.engine.orders import Arrays, Order, Played, joined
from restpoint.engine.parts import Status
from restpoint.evaluation.repeated import all_chances
from restpoint.games.continuous.model import MEASURES
from restpoint.study.matchup import matchup_of
from restpoint.study.study import Study
from restpoint.study.sweep import sweep_values
from restpoint.study.variants import Variants
from restpoint.verbs.audit.findings import check_market, describe_audit
from restpoint.verbs.audit.verdict import Verdict
from restpoint.verbs.played import describe_played, figures_of
from restpoint.verbs.simulate.settling import can_settle, late_times, settled
from restpoint.verbs.simulate.simulator import portable

_MEANS = (
    "profit_gain",
    "earned_gain",
    "learning_gain",
    *MEASURES,
    "mean_payoff",
    "mean_action",
    "exploitability",
    "cycle_length",
)
_SHARES = ("settled", "converged", "broke_off", *(verdict.replace("-", "_") for verdict in Verdict))
STATISTICS = (*_MEANS, "periods", *_SHARES)


class _Piece(NamedTuple):
    """The runs of one cell that lie in one chunk."""

    cell: int
    runs: range
    study: Study | str  # or why there is none


@dataclass(frozen=True)
class Cells:
    study: Study
    audit: bool
    policies: bool
    device: str

    def __reduce__(self) -> Any:
        return Cells, (portable(self.study), self.audit, self.policies, self.device)

    @cached_property
    def values(self) -> dict[str, list[Any]]:
        return sweep_values(self.study.sweep)

    @cached_property
    def shape(self) -> list[int]:
        return [*map(len, self.values.values())]

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def sample(self, count: int) -> list[int]:
        """So many cells, spread evenly over the values of every key: a Latin hypercube."""
        random, shares = np.random.default_rng(0), (np.arange(count) + 0.5) / count
        places = [random.permutation((shares * size).astype(int)) for size in self.shape]
        return [*map(int, np.ravel_multi_index(places, self.shape))]

    @cached_property
    def _variants(self) -> Variants:
        return Variants(self.study, same_learners=False)

    @cached_property
    def _kernels(self) -> dict[Any, Any]:
        return {}

    @cached_property
    def _study(self) -> Any:
        return lru_cache(maxsize=1024)(self._build)

    def _changes(self, cell: int) -> dict[str, Any]:
        places = np.unravel_index(cell, self.shape)
        return {
            key: values[k] for (key, values), k in zip(self.values.items(), places, strict=True)
        }

    def _build(self, cell: int) -> Study | str:
        try:
            study = self._variants.at(self._changes(cell), checked=True)
            if self.audit:
                check_market(study.evaluator(self.audit))
        except InputError as error:
            return str(error)
        return study

    def check(self) -> Matchup:
        """Tries each value beside the first of the others, and gives the first cell's matchup.

        A cell that fails only in combination is found when it is reached, and left empty.
        """
        strides, matchups = np.cumprod([1, *self.shape[:0:-1]])[::-1], list[Matchup]()
        for stride, count in zip(strides.tolist(), self.shape, strict=True):
            for cell in range(stride if matchups else 0, stride * count, stride):
                if isinstance(study := self._study(cell), str):
                    place = ", ".join(
                        f"{key} = {show(value)}" for key, value in self._changes(cell).items()
                    )
                    raise InputError("sweep", f"cannot make the cell {place}: {study}")
                if cell in (0, stride * (count - 1)) or self.policies:
                    matchups = [*matchups[:1], self._matchup(study)]
                    check_fits(matchups[-1], 1, study.simulation.periods)
                if (
                    self.policies
                    and len(
                        {(matchup.arena.players, matchup.widest_policy) for matchup in matchups}
                    )
                    > 1
                ):
                    raise InputError(
                        "policies", "differ in shape between cells, so cannot be kept."
                    )
        return matchups[0]

    def _matchup(self, study: Study) -> Matchup:
        return matchup_of(study, study.simulation.periods, self.device).sharing(self._kernels)

    def _pieces(self, chunk: range) -> Iterator[_Piece]:
        runs = self.study.simulation.runs
        for cell in range(chunk.start // runs, -(-chunk.stop // runs)):
            own = range(max(chunk.start - cell * runs, 0), min(chunk.stop - cell * runs, runs))
            yield _Piece(cell, own, self._study(cell))

    def orders(self, chunk: range) -> Iterator[Order]:
        for _, runs, study in self._pieces(chunk):
            if isinstance(study, Study):
                yield Order(self._matchup(study), runs, study.simulation.seed, _times(study))

    def digest(self, chunk: range, results: Iterable[Arrays]) -> Arrays:
        """For each piece and statistic: the count, the mean and the sum of squares about it."""
        pieces, played = [*self._pieces(chunk)], iter(results)
        sums, kept = {piece.cell: np.zeros((3, len(STATISTICS))) for piece in pieces}, []
        # Cells that differ only in their learners are evaluated together, which is much faster.
        valid = ((piece, piece.study) for piece in pieces if isinstance(piece.study, Study))
        for _, group in groupby(valid, lambda pair: _what_evaluation_needs(pair[1])):
            alike, studies = zip(*group, strict=True)
            parts = [next(played) for _ in alike]
            arrays = joined(map(_needed, parts))
            ends = np.cumsum([len(piece.runs) for piece in alike])[:-1]
            for piece, by_run in zip(
                alike, np.split(self._statistics(studies[0], arrays), ends), strict=True
            ):
                sums[piece.cell][:] = _sums(by_run)
            if self.policies:
                kept.append(_last_policies(Played(np.empty(0, int), arrays, 0.0)).ravel())
        runs = self.study.simulation.runs
        numbers = [
            piece.cell * runs + run
            for piece in pieces
            if isinstance(piece.study, Study)
            for run in piece.runs
        ]
        return {
            "cell": np.array([*sums]),
            "sums": np.array([*sums.values()]),
            "fault": np.array(
                [piece.study if isinstance(piece.study, str) else "" for piece in pieces]
            ),
            **(
                {"played": np.array(numbers, int), "policy": np.concatenate(kept or [np.empty(0)])}
                if self.policies
                else {}
            ),
        }

    def _statistics(self, study: Study, arrays: Arrays) -> Array:
        """[run, statistic]; NaN where one does not apply."""
        evaluator, played = study.evaluator(self.audit), Played(_times(study), arrays, 0.0)
        runs: Any = (describe_played if self.audit else figures_of)(study, evaluator, played)
        found: dict[str, Any] = {
            name: np.asarray(runs[name]).reshape(len(played.status), -1).mean(axis=1)
            for name in _MEANS
            if name in runs
        }
        status = played.status
        found |= {"periods": played.periods, "broke_off": ~played.is_sound}
        found["settled"] = settled(study, evaluator, played, runs.get("stationary"))
        if study.simulation.stop_when_unchanged_for:
            found["converged"] = status == Status.CONVERGED
        if self.audit and (audit := describe_audit(evaluator, runs, 1, shown=False)):
            verdicts = audit["audit"]["verdict"].reindex(run=runs["run"], fill_value="").values
            found |= {
                verdict.replace("-", "_"): np.where(verdicts == "", np.nan, verdicts == verdict)
                for verdict in Verdict
            }
        return np.column_stack(
            [found.get(name, np.full(len(status), np.nan)) for name in STATISTICS]
        )


def _times(study: Study) -> Indexes:
    """The snapshots to take. With a Q-learner, all players note their own last change instead."""
    periods = study.simulation.periods
    return np.array([periods]) if study.has_q_learner else late_times(periods)


def _what_evaluation_needs(study: Study) -> tuple[Any, ...]:
    length, learners = study.simulation, study.player_learners
    if study.has_q_learner:  # its rivals' settings decide which of them mix
        players: Any = [learner.is_greedy or learner for learner in learners]
    else:
        players = length.periods, [learner.kind for learner in learners]
    return study.model, players, bool(length.stop_when_unchanged_for), can_settle(study)


def _needed(arrays: Arrays) -> Arrays:
    """What is left of a cell's results without the learners' own records, which differ in kind."""
    return {
        name: array
        for name, array in arrays.items()
        if not name.startswith("recorded") and not name.endswith(" value")
    }


def _last_policies(played: Played) -> Array:
    """[run, player, ...]: all as chances if any player mixes."""
    last = played.paths[:, -1]
    if not (mixed := played.mixed):
        return last
    actions = next(iter(mixed.values())).shape[-1]
    return all_chances((mixed.get(i, own) for i, own in enumerate(last.swapaxes(0, 1))), actions)


def _sums(by_run: Array) -> Array:
    known = np.isfinite(by_run)
    counts = known.sum(axis=0)
    means = np.where(known, by_run, 0).sum(axis=0) / np.maximum(counts, 1)
    return np.array([counts, means, (np.where(known, by_run - means, 0) ** 2).sum(axis=0)])


def summarise(parts: list[Arrays], cells: int) -> dict[str, Any]:
    """[cell]: each statistic that applies anywhere with its standard error, and any `fault`."""
    whole = joined({name: part[name] for name in ("cell", "sums", "fault")} for part in parts)
    counts, means, squares = whole["sums"].swapaxes(0, 1)

    def total(by_piece: Array) -> Array:
        return np.column_stack([np.bincount(whole["cell"], column, cells) for column in by_piece.T])

    count = np.where(total(counts) > 0, total(counts), np.nan)
    mean = total(counts * means) / count
    spread = total(squares + counts * (means - np.nan_to_num(mean)[whole["cell"]]) ** 2)
    error = np.sqrt(spread / np.where(count > 1, count - 1, np.nan) / count)
    found: dict[str, Any] = {}
    for k in np.flatnonzero(np.isfinite(mean).any(axis=0)):
        found |= {STATISTICS[k]: mean[:, k], f"{STATISTICS[k]}_standard_error": error[:, k]}
    found["fault"] = np.zeros(cells, whole["fault"].dtype)
    found["fault"][whole["cell"]] = whole["fault"]
    return found
