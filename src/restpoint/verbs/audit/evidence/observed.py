"""A log as play in the study's market: a state and each firm's position on the grid, by period."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from restpoint.core.arrays import Array, Indexes
from restpoint.core.errors import InputError, suggest
from restpoint.evaluation.repeated import RepeatedEvaluator
from restpoint.games.tabular.grid import GridMarket
from restpoint.games.tabular.repeated import RepeatedGame
from restpoint.logs.cells import name_key
from restpoint.logs.log import PriceLog
from restpoint.logs.options import MAX_LOG_PERIODS
from restpoint.results.wording import listing
from restpoint.verbs.audit.evidence.costs import allow_for_costs, costs_by_period
from restpoint.verbs.audit.evidence.known import with_earlier
from restpoint.verbs.audit.evidence.market import beyond_grid, in_full_sight, on_grid_points

_MOST_BEYOND = 0.1  # the share of prices past the grid's ends that leaves a verdict possible
_MOST_AGAINST_RULES = 0.2  # the share of price changes that the study's timing may forbid


class Remarks(NamedTuple):
    """Sentences for the answer."""

    notes: list[str]  # on how the log was fitted to the market
    doubts: list[str]  # each rules out a verdict


@dataclass(frozen=True)
class Observed:
    evaluator: RepeatedEvaluator
    prices: Array  # [firm, period], without the pass-through of costs; NaN in a gap
    actions: Indexes  # [firm, period]: -1 in a gap
    states: Indexes  # [period]: -1 where it is not known
    costs: Array | None  # [period]: the firms' mean, if it varies and is no part of the state
    remarks: Remarks

    def histories(self, length: int) -> Indexes:
        """[period]: the history of so many states, as in `Known`; -1 where it is not known.

        With no states at all, it is what firms see apart from prices.
        """
        model = self.evaluator.model
        if not length:
            return np.where(self.states < 0, -1, self.states // model.space.signals)
        return with_earlier(self.states, length, model.state_count)

    def choices(self, firm: int, histories: Indexes, first: int = 0) -> Indexes:
        """The periods from `first` on in which the firm chose a price after a known history."""
        is_known = (histories >= 0) & (self.actions[firm] >= 0)
        periods = np.flatnonzero(is_known & self.evaluator.model.moves[firm, self.states])
        return periods[periods >= first]


def observed_play(game: GridMarket, log: PriceLog, firms: Sequence[str] | str | None) -> Observed:
    if not (calendar := log.calendar):
        fix = 'Give --period, such as "1 hour": the time in which a firm can reply to a rival.'
        raise InputError(log.name, f"has irregular times, so its periods are not known. {fix}")
    if calendar.count > MAX_LOG_PERIODS:
        problem = f"spans {calendar.count:,} periods, and the limit is {MAX_LOG_PERIODS:,}."
        raise InputError(log.name, f"{problem} Give a longer --period, or a shorter log.")
    log, remarks = log.of_series(_series_in_order(log, game.names, firms)), Remarks([], [])
    _check_firms(log.labels, game.names, remarks)
    prices, costs = log.by_period(calendar, log.prices), costs_by_period(log, calendar)
    if game.shocks and (game.shocks.demand or (game.shocks.cost and costs is None)):
        remarks.doubts.append(
            "The study has a lasting shock that the log does not record, so a reply to that shock "
            "cannot be told from a reply to a rival."
        )
        grids = [menu[:, 0].tolist() for menu in cast(RepeatedGame, game.model).menus]
        game = game.changed({"shocks": None, "grid": grids})
    model = (evaluator := in_full_sight(game, 1)).model
    if model.space.winners > 1:
        problem = (
            "depends on the platform's last choice of seller, which a price log does not hold."
        )
        raise InputError("game.rules.steering.cushion", f"{problem} Remove it.")
    allowed = allow_for_costs(model, game.unit_costs, prices, costs)
    remarks.notes.extend(filter(None, [allowed.note]))
    actions = _positions(model, allowed.prices, log.name, remarks)
    states = _states(model, actions, allowed.shocks, log.name)
    return Observed(evaluator, allowed.prices, actions, states, allowed.outside_state, remarks)


def _check_firms(labels: pd.DataFrame, players: list[str], remarks: Remarks) -> None:
    if (names := labels["firm"].tolist()) != players:
        pairs = [f'"{own}" is {name}' for own, name in zip(names, players, strict=True)]
        remarks.notes.append(f"In the study, {listing(pairs)}.")
    if labels["owner"][labels["owner"] != ""].duplicated().any():
        remarks.doubts.append(
            "Two of the firms have one owner, which alone can make their prices move together."
        )


def _series_in_order(
    log: PriceLog, players: list[str], firms: Sequence[str] | str | None
) -> Indexes:
    for role in ("product", "market"):
        if len(values := log.labels[role].unique()) > 1 and log.labels["firm"].duplicated().any():
            problem = f"has {len(values):,} {role}s, and an audit is of one."
            raise InputError(log.name, f'{problem} Choose it with --only "{role}={values[0]}".')
    names = log.labels["firm"].tolist()
    plain = [name_key(name) for name in names]
    if firms is None:
        is_named = {name_key(name) for name in players} == {*plain}
        firms = players if is_named else names
    wanted = [
        name.strip() for name in (firms.split(",") if isinstance(firms, str) else map(str, firms))
    ]
    for name in wanted:
        if name_key(name) not in plain:
            raise InputError("firms", f"is no firm of the log. {suggest(name, names[:30])}", name)
    if len(wanted) != len(players) or len({*map(name_key, wanted)}) < len(wanted):
        problem = (
            f"has prices of {len({*wanted}):,} firm{'s' * (len({*wanted}) > 1)}, and the study has "
            f"{len(players)}."
        )
        raise InputError(log.name, f"{problem} Choose them with --firms, or set game.firms.")
    return np.array([plain.index(name_key(name)) for name in wanted])


def _positions(model: RepeatedGame, prices: Array, name: str, remarks: Remarks) -> Indexes:
    """[firm, period]: the nearest points of the grid."""
    actions, beyond, off, furthest = np.full(prices.shape, -1), 0, 0, 0.0
    for firm, own in enumerate(prices):
        grid, known = model.action_values(firm), own[is_known := np.isfinite(own)]
        found = on_grid_points(known, grid)
        if found.is_beyond.sum() > len(known) / 2:
            raise beyond_grid(name, known, grid)
        actions[firm, is_known], distance = found.nearest, found.distance[~found.is_beyond]
        beyond += int(found.is_beyond.sum())
        off += int((distance > 1e-4 * np.ptp(grid)).sum())
        furthest = max(furthest, float(distance.max(initial=0)))
    if off:
        remarks.notes.append(
            f"{off:,} prices are moved to the nearest point of the grid, by at most {furthest:.2g}."
        )
    if beyond:
        remarks.notes.append(f"{beyond:,} prices lie beyond the grid, and are moved to its ends.")
    if beyond > _MOST_BEYOND * (actions >= 0).sum():
        remarks.doubts.append(
            "Over a tenth of the prices lie beyond the study's grid; widen game.grid_range."
        )
    return actions


def _states(model: RepeatedGame, actions: Indexes, shocks: Indexes, name: str) -> Indexes:
    """[period]. The market's clock is set so that the fewest prices break its rules of timing."""
    is_known = np.append(False, (actions[:, :-1] >= 0).all(axis=0)) & (shocks >= 0)
    periods, space = np.flatnonzero(is_known), model.space
    profiles, chosen = model.strides @ actions[:, periods - 1], actions[:, periods]
    trials = []
    for offset in range(space.clock.phases):
        digits = (periods + offset) % space.clock.phases, shocks[periods], 0, profiles
        states = np.ravel_multi_index(digits, space.shape)
        taken = np.array([model.taken(i, states, own) for i, own in enumerate(chosen)])
        trials.append((((taken != chosen) & (chosen >= 0)).any(axis=0), states))
        trials = [min(trials, key=lambda trial: trial[0].sum())]
    ((is_forbidden, states),) = trials
    changes = (chosen != actions[:, periods - 1]).any(axis=0).sum()
    if (forbidden := is_forbidden.sum()) > _MOST_AGAINST_RULES * changes:
        problem = f"changes prices in {forbidden:,} periods in which the study does not allow it."
        raise InputError(name, f"{problem} Check game.moves, reprices_every and rules.rises_every.")
    found = np.full(len(shocks), -1)
    found[periods[~is_forbidden]] = states[~is_forbidden]
    return found
