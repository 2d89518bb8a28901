"""What each profile of a market pays, under each shock and under the market's rules."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.games.tabular.market_rules import SAME_PRICE, are_cheapest
from restpoint.games.tabular.shocks import ShockProcess

if TYPE_CHECKING:
    from restpoint.games.tabular.grid import GridMarket


class Outcome(NamedTuple):
    """What actions [..., product] lead to under one demand shock."""

    payoffs: Array  # [..., player]
    measures: Mapping[str, Array]
    shown: Array | None = None  # the public signal, if that is not the actions


class StageTables(NamedTuple):
    """A `winner` is the firm in the platform's place. Without a cushion that axis has one entry."""

    payoffs: Array  # [lasting shock, shock, winner, profile, player]
    measures: Mapping[str, Array]  # [lasting shock, winner, profile], in expectation
    shown: Array | None  # [lasting shock, shock, profile]: the signal, if that is not the profile
    winners: Indexes  # [place, profile]: -1 if it is drawn from the cheapest
    cheapest: Mask  # [profile, player]


def mixture(weights: Iterable[Any], outcomes: Sequence[Outcome]) -> Outcome:
    """The weighted sum of outcomes, with the first one's signal. Weights may be by profile."""
    pairs = [*zip(map(np.asarray, weights), outcomes, strict=True)]
    payoffs = sum(weight[..., None] * outcome.payoffs for weight, outcome in pairs)
    measures = {
        name: np.asarray(sum(weight * outcome.measures[name] for weight, outcome in pairs))
        for name in outcomes[0].measures
    }
    return Outcome(np.asarray(payoffs), measures, outcomes[0].shown)


def stage_tables(market: GridMarket, menus: Sequence[Array], shocks: ShockProcess) -> StageTables:
    """A firm's menu is [action, product]."""
    positions = np.indices([len(menu) for menu in menus]).reshape(len(menus), -1)
    posted = np.hstack([menu[own] for menu, own in zip(menus, positions, strict=True)])
    found = []
    for shift in shocks.shifts():
        shifted = market.shifted(shift)
        found.append([_by_winner(shifted, posted, shock) for shock in shifted.demand_shocks])
    payoffs = np.array([[[own.payoffs for own in row] for row in rows] for rows in found])
    means = [[mixture(market.chances, own) for own in zip(*rows, strict=True)] for rows in found]
    measures = {
        name: np.array([[own.measures[name] for own in row] for row in means])
        for name in means[0][0].measures
    }
    shown = None
    if market.hides_actions:
        shown = np.array([[row[0].shown for row in rows] for rows in found])
    if (cushion := market.market_rules.cushion) is None:
        return StageTables(payoffs, measures, shown, np.zeros((1, 1), int), np.ones((1, 1), bool))
    cheapest = are_cheapest(posted)
    winners = _winners(posted, positions, cheapest, cushion)
    return StageTables(payoffs, measures, shown, winners, cheapest)


def _by_winner(market: GridMarket, posted: Array, shock: float) -> list[Outcome]:
    """Without a cushion, the cheapest firms share the steered buyers, and there is one outcome."""
    rules, firms, charged = market.market_rules, len(market.names), posted
    if (matching := rules.matching(firms)).any():
        charged = np.where(matching, posted.min(axis=-1, keepdims=True), posted)
    usual = market.regulated_outcome(charged, shock)
    if not (share := rules.steered_share):
        return [usual]
    steered = [
        mixture((1 - share, share), (usual, market.outcome_alone(charged, firm, shock)))
        for firm in range(firms)
    ]
    if rules.cushion is not None:
        return steered
    cheapest = are_cheapest(posted).T
    return [mixture(cheapest / cheapest.sum(axis=0), steered)]


def _winners(posted: Array, positions: Indexes, cheapest: Mask, cushion: float) -> Indexes:
    challenger = np.where(cheapest.sum(axis=1) == 1, cheapest.argmax(axis=1), -1)
    is_near = posted.min(axis=1) + cushion + SAME_PRICE * np.abs(posted).max() >= posted.T
    return np.array(
        [
            np.where(is_near[firm] & (own <= last), firm, challenger)
            for firm, own in enumerate(positions)
            for last in range(own.max() + 1)
        ],
        dtype=np.int8,
    )
