"""Builds a market's model from its settings, and refuses settings that clash or are too large."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from restpoint.core.errors import InputError
from restpoint.core.settings import each
from restpoint.games.tabular.market_rules import is_rising
from restpoint.games.tabular.observations import View, distinct
from restpoint.games.tabular.repeated import RepeatedGame
from restpoint.games.tabular.shocks import ShockProcess
from restpoint.games.tabular.stage_tables import stage_tables
from restpoint.games.tabular.states import Clock, StateSpace

if TYPE_CHECKING:
    from restpoint.games.tabular.grid import GridMarket

MAX_BYTES = 2**30  # of one run's tables
_MOST_SHOCK_VALUES = 256
MAX_POINTS = 10_000


def build_market(market: GridMarket, views: list[View]) -> RepeatedGame:
    firms, shocks = len(market.names), ShockProcess.of(market.shocks, len(market.names))
    _check_combination(market, views)
    _check_counts(market, counts := market.point_counts(), shocks)
    _check_size(market, _space(market, counts, views, shocks))
    cases = _benchmark_cases(market, shocks)
    menus = market.regulated_menus(market.menus([found for _, found in cases]))
    _check_size(market, space := _space(market, [*map(len, menus)], views, shocks))
    if market.market_rules.rises_every > 1 and not all(map(is_rising, menus)):
        problem = "needs each firm's prices to move together. Remove it."
        raise InputError("rules.rises_every", problem, market.market_rules.rises_every)
    tables = stage_tables(market, menus, shocks)
    if not (np.abs(tables.payoffs) < 1e100).all():
        problem = "has payoffs on its grid that are not finite. Rescale its settings."
        raise InputError("", problem)
    if shocks.count > 1 and (tables.payoffs == tables.payoffs[0]).all():
        raise InputError("shocks", "change no payoff. Write them into a formula.")
    if tables.shown is not None:
        _check_size(market, space := replace(space, signals=len(distinct(tables.shown)[0])))
    return RepeatedGame(
        players=tuple(market.names),
        noun=market.noun,
        menus=menus,
        discount=np.array(each("discount", market.discount, firms, "firm")),
        chances=market.chances,
        tables=tables,
        space=space,
        views=views,
        benchmark_cases=cases,
        market_rules=market.market_rules,
        noise=np.array(each("profit_noise", market.profit_noise or 0.0, firms, "firm")),
        noise_law=market.noise_law or "normal",
        pooling=market.vendor.pooling(firms) if market.vendor and market.vendor.weight else None,
        gives_feedback=market.gives_feedback,
    )


def _benchmark_cases(market: GridMarket, shocks: ShockProcess) -> list[tuple[float, Any]]:
    unseen, chances = shocks.unseen_demand
    if len(unseen) > 1:
        values = np.add.outer(unseen, market.demand_shocks).ravel().tolist()
        joint = np.outer(chances, market.chances).ravel().tolist()
        market = market.changed({"demand_shocks": values, "shock_chances": joint})
    cases = shocks.benchmark_cases()
    return [(chance, market.shifted(shift).benchmarks()) for chance, shift in cases]


def _clock(market: GridMarket) -> Clock:
    firms, alternates = len(market.names), market.moves == "alternating"
    every = each(
        "reprices_every", firms if alternates else market.reprices_every or 1, firms, "firm"
    )
    return Clock(tuple(every), alternates, market.market_rules.rises_every)


def _space(
    market: GridMarket, sizes: list[int], views: list[View], shocks: ShockProcess
) -> StateSpace:
    """Until the signals of a market that hides actions are known, it counts one."""
    clock, has_place = _clock(market), market.market_rules.cushion is not None
    needs_own = has_place or clock.rises_every > 1 or any(view.prices - {"all"} for view in views)
    return StateSpace(
        sizes=tuple(sizes),
        clock=clock,
        shocks=shocks,
        winners=len(sizes) if has_place else 1,
        signals=1 if market.hides_actions else math.prod(sizes),
        depth=max(int(has_place or clock.phases > 1), *(view.depth for view in views)),
        forgets_mover=clock.alternates and not needs_own,
    )


def _check_combination(market: GridMarket, views: list[View]) -> None:
    rules, clock = market.market_rules, _clock(market)
    if clock.alternates and (market.hides_actions or any(view.depth > 1 for view in views)):
        fix = "Firms that take turns see their rivals' standing actions, or nothing."
        raise InputError("moves", f"does not go with the memory or monitoring. {fix}", market.moves)
    if clock.alternates and market.reprices_every:
        problem = 'does not go with moves = "alternating". Keep one of the two.'
        raise InputError("reprices_every", problem, market.reprices_every)
    if clock.alternates and math.gcd(clock.rises_every, len(views)) > 1:
        problem = (
            "would never let some firm raise its price, since firms take turns. Give a number "
            f"that shares no factor with {len(views)}."
        )
        raise InputError("rules.rises_every", problem, clock.rises_every)
    price_rules = {
        "steering": rules.steered_share,
        "price_match": rules.matching(len(views)).any(),
    }
    if market.noun == "output":
        price_rules["rises_every"] = clock.rises_every > 1
    for name in filter(price_rules.get, price_rules):
        if reason := market.why_no_price_rules():
            raise InputError(f"rules.{name}", f"cannot apply, since {reason}. Remove it.")
    need_actions = {
        "rules.rises_every": clock.rises_every > 1,
        "rules.steering.cushion": rules.cushion is not None,
        "reprices_every": clock.round_length > 1,
        "observes": any(view.prices - {"all"} for view in views),
    }
    for name in filter(need_actions.get, need_actions) if market.hides_actions else ():
        problem = "needs each firm's last action, but this market shows only a signal."
        raise InputError(name, f"{problem} Keep one of the two.")
    if market.noise_law and not market.profit_noise:
        raise InputError("noise_law", "needs `profit_noise`. Add that.", market.noise_law)


def _check_counts(market: GridMarket, counts: list[int], shocks: ShockProcess) -> None:
    if shocks.count > _MOST_SHOCK_VALUES:
        problem = (
            f"take {_rounded(shocks.count)} joint values, and the limit is {_MOST_SHOCK_VALUES}."
        )
        raise InputError("shocks", f"{problem} Give fewer values, or make a private shock common.")
    if max(counts) > MAX_POINTS:
        problem = f"gives a firm {max(counts):,} actions, and the limit is {MAX_POINTS:,}."
        raise InputError("grid_points", f"{problem} Use fewer.", market.grid_points)


def _check_size(market: GridMarket, space: StateSpace) -> None:
    firms, profiles = len(space.sizes), math.prod(space.sizes)
    per_state = 8 * max(space.sizes) + 22  # bytes, in a Q learner
    rows = space.count // firms if space.clock.alternates else space.count
    stages = space.shocks.count * max(len(market.demand_shocks) * space.winners, space.place_count)
    size = firms * (rows * per_state + 32 * profiles * stages)
    # The audit lists every next state that chance can bring, after each action in each state.
    size += 16 * space.count * max(space.sizes) * (space.shocks.count * space.winners - 1)
    if size > MAX_BYTES:
        told = f"{size / 2**30:,.1f} GiB" if size < 1e18 else f"{_rounded(size)} bytes"
        states = f"{_rounded(space.count)} states and {_rounded(profiles)} joint actions"
        problem = (
            f"is too large: one run's tables would take {told}, and the limit is "
            f"{MAX_BYTES / 2**30:g} GiB. It has {states}."
        )
        raise InputError("", f"{problem} Use fewer firms or points, or less memory.")


def _rounded(count: int) -> str:
    return f"{count:,}" if count < 10**12 else f"about 10^{len(str(count)) - 1}"
