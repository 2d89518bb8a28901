"""A player's payoffs in forms that have the same best replies, and are the same in any units."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array
from restpoint.games.tabular.dense import is_best
from restpoint.games.tabular.model import ROUNDING
from restpoint.solvers.tabular.polytope import Integers

_FURTHEST = 1e-6  # that a payoff is moved to a multiple of the unit, as a share of their range
_DOUBT = 32  # so many roundings may add up in a mix or a regret
_BITS = 60
_KEPT_BITS = 36  # far from the rounding of a payoff, and finer than a tie in the search
_WIDEST = 1e12  # the largest payoff over a typical one, beyond which small differences are lost


class WholePayoffs(NamedTuple):
    table: Integers  # [own action, rival's action]; the largest is at most twice the least
    doubt: float  # a chance or a regret below this may be a 0 that rounding has moved
    faithful: bool  # whether the table keeps the differences between ordinary payoffs


def whole_payoffs(payoffs: Array) -> WholePayoffs:
    """From [own action, rival's action].

    In binary, 0.1 + 0.2 is not 0.3, so a tie would depend on the units. If the differences between
    payoffs are multiples of one unit to within rounding, they are taken as exactly that.
    """
    regrets, sizes = payoffs.max(axis=0) - payoffs, np.abs(payoffs[payoffs != 0])
    if is_best(payoffs, 0).all():
        return WholePayoffs(np.ones(payoffs.shape, dtype=object), 0.0, True)
    rounding = ROUNDING * sizes.max() / regrets.max()
    if denominator := _common_denominator(regrets / regrets.max(), rounding):
        whole, doubt = np.rint(regrets / regrets.max() * denominator).astype(np.int64), 0.0
    else:
        whole = np.rint(np.ldexp(payoffs, _BITS - np.frexp(sizes.max())[1])).astype(np.int64)
        whole, doubt = whole.max(axis=0) - whole, _DOUBT * rounding
    faithful = bool(sizes.max() < _WIDEST * np.quantile(sizes, 0.25, method="lower"))
    return WholePayoffs(2 * int(whole.max()) - whole.astype(object), doubt, faithful)


def unit_payoffs(centred: Array, largest: float) -> tuple[Array, bool]:
    """Payoffs as shares of the greatest in size, to the last bit the same in other units.

    `largest` is the size of the greatest before centring, which sets how they were rounded. The
    flag says whether they are multiples of one unit, and so exact; others lose their last bits.
    """
    if not (size := np.abs(centred).max()):
        return centred, True
    denominator = _common_denominator(centred / size, ROUNDING * largest / size)
    steps = denominator or 2**_KEPT_BITS
    return np.rint(centred / size * steps) / steps + 0.0, bool(denominator)


def _common_denominator(shares: Array, rounding: float) -> int | None:
    """Only one so small that no two fractions can lie within `rounding` of one share."""
    rounding = min(rounding, _FURTHEST)
    largest, denominator = int((2 * rounding) ** -0.5), 1
    for share in np.unique(shares).tolist():
        fraction = Fraction(share).limit_denominator(largest)
        denominator = math.lcm(denominator, fraction.denominator)
        if abs(share - fraction) > rounding or denominator > largest:
            return None
    return denominator
