"""The dataset `remedies`: variants of one market, each met by several learners."""

import json
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any, cast

import numpy as np
import xarray as xr

from restpoint.core.errors import InputError, show
from restpoint.core.progress import progress_bar
from restpoint.core.settings import inside
from restpoint.study.files import load_study
from restpoint.study.statics import Remedies
from restpoint.study.study import Study
from restpoint.verbs.statics.mapping import gather
from restpoint.verbs.statics.remedies import simulated
from restpoint.verbs.statics.remedies.defaults import by_default
from restpoint.verbs.statics.remedies.effects import better_sign, compared, criterion_of
from restpoint.verbs.statics.remedies.imposing import Trained
from restpoint.verbs.statics.remedies.mildest import LevelSearch
from restpoint.verbs.statics.remedies.predicted import (
    NOTHING_PREDICTED,
    STARTS,
    affordable_predictor,
    predicted,
)
from restpoint.verbs.statics.remedies.samples import Samples

_OWN = "as it is"
_FROM_START, _AFTER_LEARNING = "from-start", "after-learning"


class RemedyTable:
    """Refuses a variant that is no study when it is made, before anything slow has started."""

    def __init__(self, study: Study) -> None:
        wanted = study.remedies or Remedies()
        self._is_default = not (
            wanted.monitoring or wanted.changes or wanted.learners or wanted.mildest
        )
        if self._is_default:
            wanted = by_default(study, wanted)
        self._wanted, self._markets = wanted, _markets(study, wanted)
        imposed = wanted.imposed or _FROM_START
        self._timings = [_FROM_START, _AFTER_LEARNING] if imposed == "both" else [imposed]
        self._columns = {
            name: [_variant(own, market, changes) for market, changes in self._markets.items()]
            for name, own in _learners(study, wanted).items()
        }
        self._search = wanted.mildest and LevelSearch(study, wanted.mildest)

    def datasets(self, workers: int | None) -> dict[str, xr.Dataset]:
        columns = [
            _Column(own, self._wanted, self._is_default, workers) for own in self._columns.values()
        ]
        samples: dict[tuple[str, int], list[Samples]] = {}
        steps = [*product(self._timings, range(len(columns)), range(len(self._markets)))]
        with progress_bar(f"Trying {len(steps)} variants") as progress:
            for done, (timing, k, row) in enumerate(steps, start=1):
                samples.setdefault((timing, k), []).append(columns[k].samples(row, timing))
                progress(done / len(steps))
        criterion = criterion_of(own for group in samples.values() for own in group)
        found = {"remedies": self._gathered(columns, samples, criterion)}
        if self._search:
            searched = self._search.dataset(partial(columns[0].outcome_of, timing=self._timings[0]))
            found["mildest"] = searched.assign_attrs(imposed=self._timings[0])
        return found

    def _gathered(
        self, columns: list[_Column], samples: dict[tuple[str, int], list[Samples]], criterion: str
    ) -> xr.Dataset:
        """With two timings, each market has a row for each."""
        count, rows = len(self._markets), [*product(self._timings, self._markets)]
        names = [
            name + (", after learning" if self._timings[1:] == [timing] else "")
            for timing, name in rows
        ]
        cells: dict[tuple[int, int], dict[str, Any]] = {}
        tied = np.zeros((len(rows), len(columns), len(rows)), dtype=bool)
        for (timing, k), group in samples.items():
            first = count * self._timings.index(timing)
            effects, ties = compared(columns[k].studies[0], group, criterion)
            tied[first : first + count, k, first : first + count] = ties
            for row, effect in enumerate(effects):
                cells[first + row, k] = columns[k].predictions[row][0] | effect
        axes = {"market": names, "learner": [*self._columns]}
        dataset = gather([cells[key] for key in sorted(cells)], axes)
        changes = [
            json.dumps(self._markets[name], ensure_ascii=False, default=str) for _, name in rows
        ]
        dataset = dataset.assign_coords(
            imposed=("market", [timing for timing, _ in rows]),
            changes=("market", changes),
            other=names,
        )
        gainer = "the seller" if better_sign(columns[0].studies[0], "price") > 0 else "buyers"
        dataset["tied"] = ("market", "learner", "other"), tied
        return dataset.assign_attrs(starts=STARTS, criterion=criterion, gainer=gainer)


@dataclass
class _Column:
    """The variants that one choice of learners meets. All are predicted, or all are simulated."""

    studies: list[Study]
    wanted: Remedies
    is_default: bool  # whether restpoint chose the variants
    workers: int | None

    @cached_property
    def predictions(self) -> list[tuple[dict[str, Any], Samples | None]]:
        """Following starts takes long, and is left out where runs must rank the variants."""
        own: Any = affordable_predictor(self.studies[0])
        if own.method != "field" and not own.can_be_varied:  # so there is nothing to compare with
            return [(NOTHING_PREDICTED, None)] * len(self.studies)
        lacks_ode = any(affordable_predictor(study).system.why_none() for study in self.studies)
        follows = not (self._is_asked_to_simulate or (self.is_default and lacks_ode))
        return [predicted(study, self.workers, follows) for study in self.studies]

    @property
    def _is_imposed_late(self) -> bool:
        return self.wanted.imposed not in (None, _FROM_START)

    @property
    def _is_asked_to_simulate(self) -> bool:
        return self.wanted.simulate or self._is_imposed_late

    @property
    def _is_simulated(self) -> bool:
        return self._is_asked_to_simulate or any(samples is None for _, samples in self.predictions)

    @cached_property
    def _training(self) -> tuple[Samples, Trained]:
        return simulated.train(self.studies[0], self.wanted, self.workers)

    def samples(self, row: int, timing: str) -> Samples:
        if not self._is_simulated:
            return cast(Samples, self.predictions[row][1])
        if self._is_imposed_late and (row, timing) == (0, _FROM_START):
            return self._training[0]
        return self.outcome_of(self.studies[row], timing)

    def outcome_of(self, study: Study, timing: str) -> Samples:
        if timing == _AFTER_LEARNING:
            return simulated.after_learning(study, self.wanted, self._training[1], self.workers)
        samples = None if self._is_simulated else predicted(study, self.workers)[1]
        return samples or simulated.from_start(study, self.wanted, self.workers)


def _markets(study: Study, wanted: Remedies) -> dict[str, dict[str, Any]]:
    """The changes of each variant, by its name."""
    markets: dict[str, dict[str, Any]] = {_OWN: {}}
    for rule in wanted.monitoring:
        if rule != getattr(study.game, "monitoring", None):
            punishment = {} if rule == "trigger" else {"game.punishment": 1}
            markets[f"{rule} monitoring"] = {"game.monitoring": rule, **punishment}
    for name, changes in wanted.changes.items():
        if name in markets or (wanted.imposed == "both" and name.endswith(", after learning")):
            raise InputError(f"remedies.changes.{name}", "is in use. Choose another name.")
        markets[name] = changes
    return markets


def _learners(study: Study, wanted: Remedies) -> dict[str, Study]:
    """The study with each choice of learners, by their name."""
    kinds = dict.fromkeys(learner.kind for learner in study.player_learners)
    found = {" against ".join(kinds): study}
    for number, learner in enumerate(wanted.learners, start=1):
        key = "learner.kind" if isinstance(learner, str) else "learner"
        with inside(f"remedies.learners.{number}"):
            variant = load_study(study, {key: learner})
        if all(variant.player_learners != other.player_learners for other in found.values()):
            found[_name(variant, learner, found)] = variant
    return found


def _variant(study: Study, name: str, changes: dict[str, Any]) -> Study:
    try:
        return load_study(study, changes) if changes else study
    except InputError as error:
        raise InputError("remedies", f"cannot make {show(name)}: {error}") from None


def _name(study: Study, learner: Any, taken: dict[str, Study]) -> str:
    kind, given = study.player_learners[0].kind, study.player_learners[0].given()
    settings = ", ".join(
        f"{key} {show(value)}" for key, value in given.items() if key not in ("kind", "code")
    )
    if isinstance(learner, str) or not settings:
        return f"{kind} (defaults)" if kind in taken else kind
    return f"{kind} ({settings})"
