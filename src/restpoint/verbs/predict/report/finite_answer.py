"""Sentences about what only finite games have: exact responses, and minimax."""

from collections.abc import Iterator

import numpy as np

from restpoint.core.arrays import Array
from restpoint.games.tabular.model import ROUNDING
from restpoint.results.facts import Facts
from restpoint.results.wording import count, figure, listing

_MOST_VALUES = 6
_NO_GAP = 1e-6  # as a share of the stakes


def unsmoothed(facts: Facts) -> Iterator[str]:
    found = len(facts.points())
    if facts["rest_points"].attrs["nash"]:
        yield f"These learners' rest points are the Nash equilibria; {_equilibria(facts)}."
    else:
        yield f"The search found {count(found, 'rest point')}, and there may be others."
    yield (
        "Exact best responses make the field jump, so stability in the sense of Definition 5 does "
        "not apply, and there are no eigenvalues."
    )


def _equilibria(facts: Facts) -> str:
    found = len(facts.points())
    if not facts.search_is_complete:
        return f"the search found {found:,}, and there may be others"
    if facts["rest_points"]["continuum"].any():
        return f"they form exactly {count(found, 'connected set')}"
    return f"the game has exactly {found:,}"


def _stakes(facts: Facts) -> float:
    """The scale of the first player's payoffs. Results in format 1 do not record it."""
    return float(facts["minimax"].attrs.get("stakes", 1.0))


def minimax_values(facts: Facts) -> tuple[Array, float]:
    """The values by state, with 0 for any within rounding of it, and the size of that rounding."""
    values = facts["minimax"]["value"].values
    rounding = float(max(1e-12 * _stakes(facts), ROUNDING * np.abs(values).max()))
    return values * (np.abs(values) > rounding), rounding


def minimax(facts: Facts) -> Iterator[str]:
    if "minimax" not in facts:
        return
    (solved, rounding), first = minimax_values(facts), facts.players[0]
    shown = [figure(value) for value in solved]
    if len(solved) > _MOST_VALUES:
        told = f"runs from {shown[solved.argmin()]} to {shown[solved.argmax()]} over the states"
    else:
        told = "is " + listing(facts.by_state(shown))
    yield f"The game is zero-sum, and the minimax value of {first} {told}."
    if held := [
        point["value"].values[0] for point in facts.points() if point["stability"] != "unstable"
    ]:
        gap = np.abs(held - solved).max()
        if gap > max(_NO_GAP * _stakes(facts), 10 * rounding):
            yield f"At rest, these learners' values are up to {figure(gap, 2)} from minimax."
