"""A market on a grid as the engine plays it: by the quickest rule that can hold its state."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from restpoint.engine.market import MarketForm, moving_by_tables
from restpoint.engine.parts import turn_fields
from restpoint.engine.tabular import Rules, moving_by_memory

if TYPE_CHECKING:
    from restpoint.games.tabular.repeated import RepeatedGame


def rules_of(game: RepeatedGame) -> Rules:
    space, profiles = game.space, len(game.profiles)
    profits = game.tables.payoffs.reshape(-1, profiles, len(game.players))
    signals = None if game.signals is None else game.signals.reshape(-1, profiles)
    is_only_memory = math.prod(space.shape[:3]) == 1 and game.shares_state
    if is_only_memory and game.pooling is None and not game.noise.any():
        return moving_by_memory(profits, game.chances, game.grids, game.sizes, signals, space.depth)
    form = MarketForm(
        sizes=game.sizes,
        shock_place=space.shock_place if space.shocks.count > 1 else 0,
        winner_place=space.winner_place if space.winners > 1 else 0,
        signal_place=min(space.depth, 1),
        lists_signals=signals is not None,
        limits_actions=space.clock.phases > 1,
        takes_turns=bool(game.periods_per_move.max() > 1),
        noise=game.noise_law if game.noise.any() else "",
        pools_profits=game.pooling is not None,
    )
    whole = {
        "signals": np.zeros((1, 1)) if signals is None else signals,
        "numbers": space.numbers,
        "carried": space.carried,
        "shocks": space.shock(),
        "places": space.places,
        "observations": game.observed.T,
    }
    tables: dict[str, NDArray[Any]] = {
        "table": profits,
        "cumulative": game.chances.cumsum(),
        "shock_moves": space.shocks.chain.cumsum(axis=1),
        "grids": game.grids,
        "noise": game.noise,
        "lowest": space.limits[0].T.astype(np.int16),
        "highest": space.limits[1].T.astype(np.int16),
        "movers": game.moves.T.astype(np.int8),
        "winners": game.tables.winners,
        "cheapest": game.tables.cheapest.astype(np.int8),
        **{name: table.astype(np.int32) for name, table in whole.items()},
        **turn_fields(game.discount),
    }
    if game.pooling is not None:
        own = {"profit_table": profits, "profits": np.zeros(len(game.players))}
        tables |= own | {"table": profits @ game.pooling.T}
    return moving_by_tables(form, tables)
