"""The audit of a price log: the last stable stretch, its memory, the policies, and the verdict."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
import xarray as xr

from restpoint.core.arrays import Indexes
from restpoint.core.cores import Progress
from restpoint.core.errors import InputError
from restpoint.logs.labels import length_label
from restpoint.logs.log import PriceLog
from restpoint.verbs.audit.evidence.bounds import DRAWS, drawn
from restpoint.verbs.audit.evidence.dependence import change_point, depends_on, move_together
from restpoint.verbs.audit.evidence.estimate import PolicyEstimate
from restpoint.verbs.audit.evidence.known import Known
from restpoint.verbs.audit.evidence.observed import Observed
from restpoint.verbs.audit.evidence.responses import responses
from restpoint.verbs.audit.evidence.summary import (
    ENOUGH,
    best_estimate,
    estimates,
    evidence,
    needed,
)
from restpoint.verbs.audit.verdict import NOT_IDENTIFIED, Verdict

LONGEST_MEMORY = 4  # periods
_LEAST_PERIODS = 10
_COMMON = 0.1  # draws start in histories with at least this share of the commonest one's visits
_MINOR_SHARE = 0.02  # of the path; a deviation from a rarer state seldom decides
_MOST_STARTS = 20  # of the best estimate


def log_datasets(observed: Observed, log: PriceLog, progress: Progress) -> dict[str, xr.Dataset]:
    assert log.calendar
    first = _stable_from(observed, 1)
    memory, doubts = _memory(observed, first), [*observed.remarks.doubts]
    if memory > 1:  # and so the test for a change had too short a state
        first = _stable_from(observed, min(memory, _longest(observed)))
        memory = _memory(observed, first)
    progress(0.5)
    if memory > _longest(observed):
        memory -= 1
        doubts.append(
            f"Prices depend on more than the last {memory} periods, which is too far back to audit."
        )
    histories = observed.histories(length := max(memory, 1))
    histories[:first] = -1
    known = _known(observed, histories, length)
    if (histories >= 0).sum() < _LEAST_PERIODS or not len(known.histories):
        problem = (
            f"has under {_LEAST_PERIODS} periods in which every firm has a price, as in the period "
            "before."
        )
        raise InputError(
            log.name,
            f"{problem} Check --period, and give --rows changes if a price stands until the next "
            "row.",
        )
    doubts += _confounders(observed, histories)
    common = np.flatnonzero(known.firms[0].is_common)
    random = np.random.default_rng(0)
    starts = random.choice(common, DRAWS, p=known.visits[common] / known.visits[common].sum())
    draws = drawn(known, starts, random)
    progress(0.8)
    found = {}
    reach = best_estimate(known, common[np.argsort(-known.visits[common])[:_MOST_STARTS]])
    if reach:
        found["responses"] = responses(observed, reach, known.position(histories))
        if len(reach.path) and not found["responses"]["events"].any():
            doubts.append("The log shows no deviation: no firm ever left its usual prices alone.")
    if draws.verdict == Verdict.COLLUSION and not memory:
        doubts.append("No reaction to last period's prices can be told from chance.")
    deviations, periods = needed(reach, known), int((histories >= 0).sum())
    about = {
        "memory": memory,
        "periods": periods,
        "stable_from": log.label(log.calendar.time_of(first)) if first else "",
        "period": length_label(log.calendar.length, log.are_dates),
        "notes": " ".join(observed.remarks.notes),
    }
    found["evidence"] = evidence(known, draws, doubts, **about)
    if found["evidence"].attrs["verdict"] == NOT_IDENTIFIED:
        more = (
            np.nan
            if doubts or not reach
            else _more_periods(known, deviations, found["responses"], periods)
        )
        found["evidence"].attrs["more_periods"] = more
    return found | {"needed": deviations, "estimates": estimates(known), "log": log.dataset()}


def _longest(observed: Observed) -> int:
    """The longest memory for which a history that is one period longer still fits in a number."""
    return max(
        1,
        min(LONGEST_MEMORY, int(62 / math.log2(max(observed.evaluator.model.state_count, 2))) - 1),
    )


def _stable_from(observed: Observed, memory: int) -> int:
    """The first period after the last change that is found in any firm's policy."""
    histories, first, firm, stable = observed.histories(memory), 0, 0, 0
    while stable < len(observed.actions):
        periods = observed.choices(firm, histories, first)
        if before := change_point(histories[periods], observed.actions[firm, periods]):
            first, stable = periods[before - 1] + 1, 0
        else:
            firm, stable = (firm + 1) % len(observed.actions), stable + 1
    return int(min(first, max(len(histories) - 2 * _LEAST_PERIODS, 0)))


def _memory(observed: Observed, first: int) -> int:
    """The shortest memory on which no longer one improves, up to one more than can be audited."""
    by_length = cache(observed.histories)

    def improves(shorter: int, longer: int) -> bool:
        for firm, actions in enumerate(observed.actions):
            periods = observed.choices(firm, by_length(longer), first)
            if depends_on(
                by_length(shorter)[periods], by_length(longer)[periods], actions[periods]
            ):
                return True
        return False

    beyond = _longest(observed) + 1
    lengths = range(beyond + 1)
    return next(
        own for own in lengths if not any(improves(own, other) for other in lengths[own + 1 :])
    )


def _known(observed: Observed, histories: Indexes, length: int) -> Known:
    """Histories in one cell share their counts."""
    model = observed.evaluator.model
    if length == 1 and (cells := _without_own_price(observed, histories)) is not None:
        distinct, cell_of = np.arange(model.state_count), cells[histories]
    else:
        distinct = np.unique(histories[histories >= 0])
        cells, cell_of = np.arange(len(distinct)), np.searchsorted(distinct, histories)
    counts = []
    for firm, size in enumerate(model.sizes):
        periods = observed.choices(firm, histories)
        keys = cell_of[periods] * size + observed.actions[firm, periods]
        counts.append(np.bincount(keys, minlength=len(cells) * size).reshape(-1, size)[cells])
    visits = np.array([own.sum(axis=1) for own in counts])
    kept = ((visits > 0) | ~model.moves[:, distinct % model.state_count]).all(axis=0)
    is_common = visits.max(axis=0)[kept] >= _COMMON * visits[:, kept].max(initial=0)
    firms = [PolicyEstimate.fitted(own[kept], is_common) for own in counts]
    return Known(observed.evaluator, length, distinct[kept], firms)


def _without_own_price(observed: Observed, states: Indexes) -> Indexes | None:
    """[state]: its cell, if firms take turns and none is seen to heed its own last price."""
    model, every = observed.evaluator.model, np.arange(observed.evaluator.model.state_count)
    if not model.space.clock.alternates or model.space.clock.rises_every > 1:
        return None
    mover = model.moves.argmax(axis=0)
    cells = every - model.space.actions()[mover, every] * model.strides[mover]
    for firm, actions in enumerate(observed.actions):
        periods = observed.choices(firm, states)
        if depends_on(cells[states[periods]], states[periods], actions[periods]):
            return None
    return cells


def _confounders(observed: Observed, histories: Indexes) -> Iterator[str]:
    """Signs that something other than rivals' prices moves the firms."""
    periods = np.flatnonzero((histories >= 0) & (observed.actions >= 0).all(axis=0))
    prices = np.take_along_axis(
        observed.evaluator.model.grids, observed.actions[:, periods], axis=1
    )
    if move_together(histories[periods], prices):
        yield (
            "The firms' prices move together in the same period, in a way that earlier prices do "
            "not explain. A common cost or demand does that, and can pass for a reaction; a "
            "column of costs may help."
        )
    if observed.costs is None:
        return
    thirds = np.searchsorted(np.nanquantile(observed.costs, [1 / 3, 2 / 3]), observed.costs)
    for firm, actions in enumerate(observed.actions):
        states = pd.factorize(histories[periods := observed.choices(firm, histories)])[0]
        if depends_on(states, 3 * states + thirds[periods], actions[periods]):
            yield (
                "Prices depend on cost beyond a fixed pass-through; give the study that cost as "
                "game.shocks.cost."
            )
            return


def _more_periods(known: Known, deviations: xr.Dataset, events: xr.Dataset, periods: int) -> float:
    """Enough for each thinly seen deviation to be expected `ENOUGH` times; NaN if one never is."""
    model, thin = known.model, deviations.isel(need=deviations["aftermath_seen"].values != "often")
    thin = thin.isel(need=thin["share_of_path"].values >= _MINOR_SHARE)
    factors = [2.0 if thin.sizes["need"] else 4.0]  # four times the data halve every error
    for name, visits, times in zip(
        *(thin[key].values for key in ("firm", "visits", "times_seen")), strict=True
    ):
        firm = model.players.index(name)
        departs = events["events"][firm].any().item()
        by_chance = departs * visits * known.firms[firm].departure_rate / (model.sizes[firm] - 1)
        if not times and not 0 < by_chance < 2 * ENOUGH:  # its departures avoid this price
            return np.nan
        factors.append(ENOUGH / max(by_chance, times / 2))
    return float(f"{(max(factors) - 1) * periods:.1g}")
