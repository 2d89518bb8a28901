"""Ready-made finite games: the classics by name, and seeded random ones."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError, suggest
from restpoint.core.settings import IF_GIVEN, OneOrEach, Whole, each
from restpoint.games.game import DISCOUNT_HELP, Discount
from restpoint.games.tabular.assembly import (
    MAX_PLAYERS,
    Stage,
    assemble,
    check_size,
    normal_form,
    numbered,
)
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.finite import AnyFiniteGame

# The row player's payoffs in symmetric games, by its action.
_SYMMETRIC: dict[str, dict[str, list[int]]] = {
    "rock-paper-scissors": {"rock": [0, -1, 1], "paper": [1, 0, -1], "scissors": [-1, 1, 0]},
    "prisoners-dilemma": {"cooperate": [3, 0], "defect": [5, 1]},
    "stag-hunt": {"stag": [4, 0], "hare": [3, 3]},
    "chicken": {"swerve": [0, -1], "straight": [1, -10]},
}
# The sizes that each of the other games lets a user choose.
_SIZED = {
    "matching-pennies": ["players"],
    "shapley": ["actions"],
    "coordination": ["players", "actions"],
    "battle-of-the-sexes": [],
}


class ClassicGame(AnyFiniteGame):
    """A normal-form game from the textbooks."""

    kind: Literal["classic"] = "classic"
    name: str = Field(description=f"Choose from: {', '.join([*_SYMMETRIC, *_SIZED])}.")
    players: Whole | None = Field(None, ge=2, le=MAX_PLAYERS)
    actions: Whole | None = Field(None, ge=2)
    discount: Annotated[OneOrEach[Discount] | None, IF_GIVEN] = None

    def stated(self) -> DenseGame:
        if self.name not in (known := [*_SYMMETRIC, *_SIZED]):
            raise InputError("name", f"unknown game. {suggest(self.name, known)}", self.name)
        for field in ("players", "actions"):
            if getattr(self, field) is not None and field not in _SIZED.get(self.name, ()):
                raise InputError(field, f"cannot be chosen in {self.name}. Remove it.")
        players, actions = self.players or 2, self.actions or (3 if self.name == "shapley" else 2)
        check_size("actions", 1, [actions] * players)
        played = np.indices([actions] * players)
        names: Any = numbered(actions)
        match self.name:
            case "matching-pennies":
                names = ["heads", "tails"]
                payoffs = np.where(played == np.roll(played, -1, axis=0), 1, -1)
                payoffs[-1] *= -1
            case "shapley":
                payoffs = np.array([played[1] == (played[0] + k) % actions for k in (1, 2)])
            case "coordination":
                payoffs = np.array([(played == played[0]).all(axis=0)] * players)
            case "battle-of-the-sexes":
                names, payoffs = ["opera", "football"], np.array([np.diag([3, 2]), np.diag([2, 3])])
            case _:
                names = list(_SYMMETRIC[self.name])
                rows = np.array([*_SYMMETRIC[self.name].values()])
                payoffs = np.array([rows, rows.T])
        return normal_form(payoffs, [names] * players)


class RandomGame(AnyFiniteGame):
    """Payoffs lie in [-1, 1], and each profile's transition chances are uniform on the simplex."""

    kind: Literal["random"] = "random"
    family: Literal["general", "zero-sum", "potential"] = "general"
    players: Whole = Field(2, ge=1, le=MAX_PLAYERS)
    actions: OneOrEach[Whole] = 3
    states: Whole = Field(1, ge=1)
    discount: OneOrEach[Discount] | None = Field(None, description=DISCOUNT_HELP)
    seed: Whole = Field(0, ge=0)

    def stated(self) -> DenseGame:
        sizes = each("actions", self.actions, self.players, "player")
        if min(sizes) < 1:
            raise InputError("actions", "should be at least 1.", self.actions)
        if self.family == "zero-sum" and self.players != 2:
            raise InputError("players", "should be 2 in a zero-sum game.", self.players)
        check_size("", self.states, sizes)
        if self.discount is None and self.states > 1:
            raise InputError("discount", f"missing. {DISCOUNT_HELP}")
        random, names = np.random.default_rng(self.seed), [numbered(size) for size in sizes]
        stages = [
            Stage(
                "", names, self._payoffs(random, sizes), random.dirichlet([1] * self.states, sizes)
            )
            for _ in range(self.states)
        ]
        return assemble([""] * self.players, stages, [0.0] * self.players)

    def _payoffs(self, random: np.random.Generator, sizes: list[int]) -> Array:
        if self.family == "general":
            return random.uniform(-1, 1, (self.players, *sizes))
        common = random.uniform(-1, 1, sizes)
        if self.family == "zero-sum":
            return np.array([common, -common])
        if self.states > 1:
            # A term that rivals control would matter through the state, and spoil the potential.
            return np.array([common] * self.players)
        shapes = (
            [1 if j == i else size for j, size in enumerate(sizes)] for i in range(len(sizes))
        )
        return np.array([(common + random.uniform(-1, 1, shape)) / 2 for shape in shapes])
