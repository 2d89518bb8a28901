"""The rule for a market with turns, market rules, lasting shocks or private observations.

The steps only look things up, and `games/tabular/states.py` works out what the tables hold. After a
period the state is `numbers[carried + shock + winner + signal]`: the part that the old state fixes,
and a digit for each thing that the period brought.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Record
from restpoint.core.compiler import Step, inline, times
from restpoint.engine.random import normal, uniform
from restpoint.engine.tabular import Rules, draw_from, pay

_ROOT_TWELVE = 12**0.5  # the width of a uniform law whose standard deviation is 1


class MarketForm(NamedTuple):
    """What decides the code of a market's steps. A digit's place value is 0 if there is none."""

    sizes: tuple[int, ...]
    shock_place: int
    winner_place: int
    signal_place: int
    lists_signals: bool
    limits_actions: bool
    takes_turns: bool
    noise: Literal["normal", "uniform", ""]
    pools_profits: bool


def moving_by_tables(form: MarketForm, tables: Mapping[str, NDArray[Any]]) -> Rules:
    """`tables` holds these, of which a form reads only those that it needs.

    table[stage, profile, player]   what learners are paid, by lasting shock, shock and winner
    profit_table                    the same for the firms' own profits
    cumulative[shock]               the chances of the shock that is drawn anew
    shock_moves[lasting, next]      the cumulative chances of the lasting shock's next value
    signals[stage, profile]         the public signal
    winners[place, profile]         who takes the platform's place; -1 for one of the `cheapest`
    cheapest[profile, player], grids[player, action], noise[player], numbers
    by state                        `carried`, `shocks` and `places`
    by state and player             `observations`, `movers`, `lowest` and `highest`
    """
    start, play, next_value, instead = _steps(form)
    scratch = {name: np.zeros((), np.int64) for name in ("left_state", "next_carried")}
    has_counterfactuals = not (form.takes_turns or form.noise)
    return Rules(
        {**tables, **scratch},
        start,
        play,
        next_value if has_counterfactuals else None,
        takes_turns=form.takes_turns,
        instead=instead,
    )


@inline
def _any_of_the_cheapest(world: Record, profile: int) -> int:
    winner = tied = 0
    for player in range(len(world.actions)):
        if world.cheapest[profile, player]:
            tied += 1
            if tied == 1 or uniform(world) * tied < 1:
                winner = player
    return winner


@inline
def _uniform_noise(world: Record) -> float:
    return times(_ROOT_TWELVE, uniform(world) - 0.5)


@inline
def _book_nothing(world: Record, player: int, noise: float) -> None:
    pass


@inline
def _book_profit(world: Record, player: int, noise: float) -> None:
    world.profits[player] = world.profit_table[world.stage, world.profile, player] + noise


@cache
def _steps(form: MarketForm) -> tuple[Step, Step, Step, Step]:
    sizes, shock_place, winner_place, signal_place, lists_signals, limits, takes_turns = form[:7]
    winners, has_noise = len(sizes) if winner_place else 1, bool(form.noise)
    draw_noise = _uniform_noise if form.noise == "uniform" else normal
    book = _book_profit if form.pools_profits else _book_nothing

    @inline
    def enter(world: Record, state: int) -> None:
        world.state = state
        for player in range(len(sizes)):
            world.observed[player] = world.observations[np.uint64(state), player]
            if takes_turns:
                world.moving[player] = world.movers[np.uint64(state), player]

    @inline
    def allowed(world: Record, state: int, player: int, action: int) -> int:
        here = np.uint64(state)
        if limits:
            return min(max(action, world.lowest[here, player]), world.highest[here, player])
        return action

    @inline
    def winner_of(world: Record, state: int, profile: int) -> int:
        if not winner_place:
            return 0
        winner = world.winners[np.uint64(world.places[np.uint64(state)]), np.uint64(profile)]
        return _any_of_the_cheapest(world, profile) if winner < 0 else winner

    @inline
    def next_state(world: Record, stage: int, winner: int, profile: int) -> int:
        signal = world.signals[stage, profile] if lists_signals else profile
        digits = winner * winner_place + signal * signal_place
        return world.numbers[np.uint64(world.next_carried + digits)]

    def start(world: Record) -> None:
        enter(world, int(uniform(world) * len(world.carried)))

    @inline
    def play(world: Record) -> None:
        state, profile = world.state, 0
        for player in range(len(sizes)):
            action = allowed(world, state, player, world.actions[player])
            profile = profile * sizes[player] + action
            world.action_sums[player] += world.grids[player, np.uint64(action)]
        stage, carried = draw_from(world, world.cumulative), world.carried[np.uint64(state)]
        if shock_place:
            lasting = world.shocks[np.uint64(state)]
            stage += lasting * len(world.cumulative)
            carried += shock_place * draw_from(world, world.shock_moves[np.uint64(lasting)])
        winner = winner_of(world, state, profile)
        pay(world, stage * winners + winner, profile)
        for player in range(len(sizes)):
            noise = times(world.noise[player], draw_noise(world)) if has_noise else 0.0
            if has_noise:
                world.payoffs[player] += noise
            book(world, player, noise)
        world.left_state, world.next_carried = state, carried
        enter(world, next_state(world, stage * winners + winner, winner, profile))

    @inline
    def instead(world: Record, player: int, stride: int, action: int, other: int) -> int:
        """It also moves the stage to that of the firm that would have had the platform's place."""
        state = world.left_state
        change = allowed(world, state, player, other) - allowed(world, state, player, action)
        profile = world.profile + change * stride
        world.stage += winner_of(world, state, profile) - world.stage % winners
        return profile

    @inline
    def next_value(world: Record, player: int, state: int, profile: int, values: Any) -> float:
        after = next_state(world, world.stage, world.stage % winners, profile)
        return values[world.observations[after, player]]

    return start, play, next_value, instead
