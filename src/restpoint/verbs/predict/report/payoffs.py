"""A small two-player game as the matrix that was read, with the best responses marked."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from restpoint.games.tabular.dense import is_best
from restpoint.results.table import Table
from restpoint.results.wording import figure

_MOST_ACTIONS = 8


def tables(facts: Any) -> Iterator[Table]:
    game = facts.study.get("game", {})
    if (
        game.get("kind") != "finite"
        or "transitions" in game
        or "action_name" not in facts.game.coords
    ):
        return
    if len(facts.players) != 2 or facts.game.sizes["action"] > _MOST_ACTIONS:
        return
    payoffs, (rows, columns) = np.array(game["payoffs"]), (own[0] for own in facts.actions)
    best = [is_best(own, player) for player, own in enumerate(payoffs)]

    def cell(*place: int) -> str:
        stars = ["*" if own[place] else "" for own in best]
        return ", ".join(figure(payoffs[i][place], 6) + stars[i] for i in (0, 1))

    corner = " \\ ".join(facts.players)
    lines = [
        {corner: row} | {name: cell(i, j) for j, name in enumerate(columns)}
        for i, row in enumerate(rows)
    ]
    note = "The row's payoff comes first. A star marks a best response to the other's action."
    yield Table("game", "The game", lines, note)
