"""A log as play in the study's market: a state and each firm's position on the grid, by period."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from restpoint.core.arrays import Array, Indexes
from restpoint.core.errors import InputError, suggest
from restpoint.evaluation.repeated import RepeatedEvaluator
from restpoint.games.tabular.grid import GridMarket
from restpoint.games.tabular.repeated import RepeatedGame
from restpoint.logs.log import PriceLog
from restpoint.results.wording import listing
from restpoint.verbs.audit.evidence.costs import after_changes, at_cost, check_level
from restpoint.verbs.audit.evidence.market import beyond_grid, in_full_sight, on_grid_points

MAX_PERIODS = 5_000_000
_MOST_BEYOND = 0.1  # the share of prices past the grid's ends that leaves a verdict possible
_MOST_AGAINST_RULES = 0.2  # the share of price changes that the study's timing may forbid


@dataclass(frozen=True)
class Observed:
    evaluator: RepeatedEvaluator
    prices: Array  # [firm, period], without the pass-through of costs; NaN in a gap
    actions: Indexes  # [firm, period]: -1 in a gap
    states: Indexes  # [period]: -1 where it is not known
    costs: Array | None  # [period]: the firms' mean, if it varies and is no part of the state
    notes: list[str]
    doubts: list[str]  # each rules out a verdict

    def histories(self, length: int) -> Indexes:
        """[period]: the history of so many states, as in `Known`; -1 where it is not known.

        With no states at all, it is what firms see apart from prices.
        """
        count, found = self.evaluator.model.state_count, self.states.copy()
        if not length:
            return np.where(found < 0, -1, found // self.evaluator.model.space.signals)
        for age in range(1, length):
            older = np.append([-1] * age, self.states)[: len(found)]
            found = np.where((found < 0) | (older < 0), -1, found + older * count**age)
        return found

    def choices(self, firm: int, histories: Indexes, first: int = 0) -> Indexes:
        """The periods from `first` on in which the firm chose a known price after a known history."""
        is_known = (histories >= 0) & (self.actions[firm] >= 0)
        periods = np.flatnonzero(is_known & self.evaluator.model.moves[firm, self.states])
        return periods[periods >= first]


def observed_play(game: GridMarket, log: PriceLog, firms: Sequence[str] | str | None) -> Observed:
    if not (calendar := log.calendar):
        fix = 'Give --period, such as "1 hour": the time in which a firm can reply to a rival.'
        raise InputError(log.name, f"has irregular times, so its periods are not known. {fix}")
    order, notes, doubts = _series_in_order(log, game.names, firms), [], []
    if calendar.count > MAX_PERIODS:
        problem = f"spans {calendar.count:,} periods, and the limit is {MAX_PERIODS:,}."
        raise InputError(log.name, f"{problem} Give a longer --period, or a shorter log.")
    log = log.of_series(order)
    names = log.labels["firm"].tolist()
    if names != game.names:
        notes.append(
            listing([f'"{own}" is {name}' for own, name in zip(names, game.names, strict=True)])
            + " of the study."
        )
    if log.labels["owner"][log.labels["owner"] != ""].duplicated().any():
        doubts.append(
            "Two of the firms have one owner, which alone can make their prices move together."
        )
    prices = log.by_period(calendar, log.prices)
    costs = None
    if log.costs is not None and np.isfinite(log.costs).any():
        costs = log.by_period(calendar, log.costs)
        costs = np.where(np.isnan(costs).all(axis=1, keepdims=True), np.fmax.reduce(costs), costs)
    if game.shocks and (game.shocks.demand or (game.shocks.cost and costs is None)):
        doubts.append(
            "The study has a lasting shock that the log does not record, so a reply to that shock "
            "cannot be told from a reply to a rival."
        )
        game = game.changed(
            {
                "shocks": None,
                "grid": [game.model.action_values(i).tolist() for i in range(len(names))],
            }
        )  # type: ignore[union-attr]
    evaluator = in_full_sight(game, 1)
    model, is_usable = evaluator.model, np.ones(calendar.count, dtype=bool)
    if model.space.winners > 1:
        problem = (
            "depends on the platform's last choice of seller, which a price log does not hold."
        )
        raise InputError("game.rules.steering.cushion", f"{problem} Remove it.")
    shocks, varying = np.zeros(calendar.count, dtype=np.intp), None
    if costs is not None:
        base = np.nanmean(costs, axis=1) if game.unit_costs is None else game.unit_costs
        if model.cost_shocks is not None:
            shocks = _shock_histories(model, costs - base[:, None], log.name)
            notes.append("Each period's cost is taken as the nearest value of the study's shock.")
        else:
            check_level(costs, base, float(np.nanmax(np.diff(model.grids), initial=0)) / 2)
            if (np.nanmax(costs, axis=1) > np.nanmin(costs, axis=1)).any():
                (prices, passed), varying = at_cost(prices, costs, base), costs.mean(axis=0)
                is_usable = ~after_changes(costs)
                notes.append(
                    "Prices are adjusted to the study's cost, for a pass-through of "
                    f"{listing([f'{own:z.0%}' for own in passed])}."
                )
    actions = _positions(model, prices, log.name, notes, doubts)
    states = _states(model, actions, np.where(is_usable, shocks, -1), log.name)
    return Observed(evaluator, prices, actions, states, varying, notes, doubts)


def _series_in_order(
    log: PriceLog, players: list[str], firms: Sequence[str] | str | None
) -> Indexes:
    for role in ("product", "market"):
        if len(values := log.labels[role].unique()) > 1 and log.labels["firm"].duplicated().any():
            problem = f"has {len(values):,} {role}s, and an audit is of one."
            raise InputError(log.name, f'{problem} Choose it with --only "COLUMN={values[0]}".')
    names = log.labels["firm"].tolist()
    plain = [name.casefold() for name in names]
    if firms is None:
        is_named = {name.casefold() for name in players} == {*plain}
        firms = players if is_named else names
    wanted = [
        name.strip() for name in (firms.split(",") if isinstance(firms, str) else map(str, firms))
    ]
    for name in wanted:
        if name.casefold() not in plain:
            raise InputError("firms", f"is no firm of the log. {suggest(name, names[:30])}", name)
    if len(wanted) != len(players) or len({*map(str.casefold, wanted)}) < len(wanted):
        problem = (
            f"has prices of {len({*wanted}):,} firm{'s' * (len({*wanted}) > 1)}, and the study has "
            f"{len(players)}."
        )
        raise InputError(log.name, f"{problem} Choose them with --firms, or set game.firms.")
    return np.array([plain.index(name.casefold()) for name in wanted])


def _positions(
    model: RepeatedGame, prices: Array, name: str, notes: list[str], doubts: list[str]
) -> Indexes:
    """[firm, period]: the nearest points of the grid. It adds to the notes and the doubts."""
    actions, beyond, off, furthest = np.full(prices.shape, -1), 0, 0, 0.0
    for firm, own in enumerate(prices):
        grid, known = model.action_values(firm), own[is_known := np.isfinite(own)]
        found = on_grid_points(known, grid)
        if found.is_beyond.sum() > len(known) / 2:
            raise beyond_grid(name, known, grid)
        actions[firm, is_known], distance = found.nearest, found.distance[~found.is_beyond]
        beyond, off = beyond + found.is_beyond.sum(), off + (distance > 1e-4 * np.ptp(grid)).sum()
        furthest = max(furthest, distance.max(initial=0))
    if off:
        notes.append(
            f"{off:,} prices are moved to the nearest point of the grid, by at most {furthest:.2g}."
        )
    if beyond:
        notes.append(f"{beyond:,} prices lie beyond the grid, and are moved to its ends.")
    if beyond > _MOST_BEYOND * (actions >= 0).sum():
        doubts.append(
            "Over a tenth of the prices lie beyond the study's grid; widen game.grid_range."
        )
    return actions


def _shock_histories(model: RepeatedGame, shifts: Array, name: str) -> Indexes:
    """[period]: the lasting shocks as a digit of the state; -1 where a cost is missing."""
    process = model.space.shocks
    values = np.array([shift.costs for shift in process.shifts()])
    is_known = np.isfinite(shifts).all(axis=0)
    distance, nearest = KDTree(values).query(shifts.T[is_known], p=np.inf)
    if distance.mean() > np.diff(np.unique(values)).min() / 2:
        problem = (
            f"has costs that differ from game.costs by {np.nanmean(shifts):+.4g} on average, which "
            "is far from every value of game.shocks.cost."
        )
        raise InputError(name, f"{problem} Make them agree, or remove the shock.")
    codes, found = np.full(len(is_known), -1), np.zeros(len(is_known), dtype=np.intp)
    codes[is_known] = nearest
    for age in range(process.depth):
        older = np.append([-1] * age, codes)[: len(codes)].astype(np.intp)
        found = np.where((found < 0) | (older < 0), -1, found + older * process.count**age)
    return found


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
    if (
        is_forbidden.sum()
        > _MOST_AGAINST_RULES * (chosen != actions[:, periods - 1]).any(axis=0).sum()
    ):
        problem = (
            f"changes prices in {is_forbidden.sum():,} periods in which the study does not allow "
            "it."
        )
        raise InputError(name, f"{problem} Check game.moves, reprices_every and rules.rises_every.")
    found = np.full(len(shocks), -1)
    found[periods[~is_forbidden]] = states[~is_forbidden]
    return found
