"""`[game.rules]` and `[game.vendor]`: what a law, a platform or a vendor imposes on a market."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from restpoint.core.arrays import Array, Mask
from restpoint.core.errors import InputError, show
from restpoint.core.settings import IF_GIVEN, Number, OneOrEach, Settings, Whole, each

SAME_PRICE = 1e-12  # as a share of the largest price


class Steering(Settings):
    """A platform shows a `share` of buyers only the cheapest seller.

    With a `cushion`, the last winner keeps its place if it does not raise its price, and is within
    the cushion of the cheapest (Johnson, Rhodes and Wildenbeest, 2023).
    """

    share: Number = Field(ge=0, le=1, description="Give a share of buyers, such as 0.7.")
    cushion: Annotated[Number | None, IF_GIVEN] = Field(None, ge=0)


def _as_steering(value: Any) -> Any:
    if value is False:
        return None
    return value if value is None or isinstance(value, Mapping | Steering) else {"share": value}


class MarketRules(Settings):
    """Limits on prices, and on how they reach buyers."""

    cap: Annotated[OneOrEach[Number] | None, IF_GIVEN] = None
    floor: Annotated[OneOrEach[Number] | None, IF_GIVEN] = None
    rises_every: Whole = Field(
        1, ge=1, le=1000, description="Give the periods from one chance of a rise to the next."
    )
    steering: Annotated[Steering | None, BeforeValidator(_as_steering), IF_GIVEN] = None
    price_match: OneOrEach[bool] = Field(False, description="Give true or false, or one per firm.")

    @property
    def steered_share(self) -> float:
        return self.steering.share if self.steering else 0.0

    @property
    def cushion(self) -> float | None:
        """The cushion, if the last winner's place is worth anything."""
        return self.steering.cushion if self.steering and self.steering.share else None

    def matching(self, firms: int) -> Mask:
        """[firm]: whether it sells at the lowest price that anyone posts."""
        return np.array(each("rules.price_match", self.price_match, firms, "firm"))

    def limits(self, firms: int) -> tuple[Array, Array]:
        """[firm]: the floors and the caps, which are infinite where there is none."""
        floors, caps = (
            np.array(each(f"rules.{name}", none if given is None else given, firms, "firm"))
            for name, given, none in (("floor", self.floor, -np.inf), ("cap", self.cap, np.inf))
        )
        if (floors > caps).any():
            problem = f"is above `rules.cap`, {show(self.cap)}. Lower the floor, or raise the cap."
            raise InputError("rules.floor", problem, self.floor)
        return floors, caps

    def check_reach(self, floor: float, cap: float, levels: Array, whose: str) -> None:
        """Refuses a cap below all of these levels, or a floor above them all."""
        slack, low, high = SAME_PRICE * np.abs(levels).max(), levels.min(), levels.max()
        span = f"{whose}, {low:.6g} to {high:.6g}"
        if cap < low - slack:
            fix = "Raise the cap, or give a grid that reaches lower."
            raise InputError("rules.cap", f"is below the whole grid of {span}. {fix}", self.cap)
        if floor > high + slack:
            fix = "Lower the floor, or give a grid that reaches higher."
            raise InputError("rules.floor", f"is above the whole grid of {span}. {fix}", self.floor)

    def restricted(self, menus: Sequence[Array], names: Sequence[str]) -> list[Array]:
        """Each firm's menu [action, product], without the actions whose mean is past a limit.

        A limit between two actions becomes an action, where they differ in one direction only.
        """
        found = []
        for menu, name, floor, cap in zip(menus, names, *self.limits(len(menus)), strict=True):
            levels = menu.mean(axis=1)
            self.check_reach(floor, cap, levels, name)
            slack = SAME_PRICE * np.abs(levels).max()
            rows = menu[(levels >= floor - slack) & (levels <= cap + slack)]
            for limit in {floor, cap} if is_rising(menu) else ():
                if levels[0] < limit < levels[-1] and np.abs(levels - limit).min() > slack:
                    row = np.array([np.interp(limit, levels, prices) for prices in menu.T])
                    rows = np.vstack([rows, row - row.mean() + limit])
            if not len(rows):
                raise InputError("rules.cap", f"and the floor leave {name} no action. Widen them.")
            found.append(rows[rows.mean(axis=1).argsort(kind="stable")])
        self._check_matching(found, names)
        return found

    def _check_matching(self, menus: Sequence[Array], names: Sequence[str]) -> None:
        lowest, floors = min(menu.min() for menu in menus), self.limits(len(menus))[0]
        for firm in np.flatnonzero(
            self.matching(len(menus)) & (floors - lowest > SAME_PRICE * abs(lowest))
        ):
            problem = (
                f"would make {names[int(firm)]} match a price of {lowest:.6g}, below its floor. "
                "Give all firms one floor, or take away that firm's guarantee."
            )
            raise InputError("rules.price_match", problem, self.price_match)


def is_rising(menu: Array) -> bool:
    """Whether no product's price falls from one action to the next."""
    return bool((np.diff(menu, axis=0) >= 0).all())


def are_cheapest(prices: Array) -> Mask:
    """[..., firm]: the lowest prices, up to rounding."""
    return prices <= prices.min(axis=-1, keepdims=True) + SAME_PRICE * np.abs(prices).max()


class Vendor(Settings):
    """One vendor prices for several firms, each by its own copy of the learner.

    A copy is paid (1 - weight) x its firm's profit + weight x the clients' mean profit.
    """

    weight: Number = Field(ge=0, le=1, description="Give the weight on joint profit, from 0 to 1.")
    firms: Annotated[list[Whole] | None, IF_GIVEN] = Field(
        None, min_length=2, description="Give the clients' numbers, such as [1, 2]."
    )

    def pooling(self, firms: int) -> Array:
        """[learner, firm]: the weight that each learner puts on each firm's profit."""
        clients = self.firms or range(1, firms + 1)
        if not {*clients} <= {*range(1, firms + 1)} or len({*clients}) < len(clients):
            fix = f"Give different numbers from 1 to {firms}."
            raise InputError("vendor.firms", f"are not firms of this market. {fix}", self.firms)
        is_client = np.isin(np.arange(1, firms + 1), clients)
        shared = np.outer(is_client, is_client) / len(clients)
        return np.asarray(np.diag(1 - self.weight * is_client) + self.weight * shared)
