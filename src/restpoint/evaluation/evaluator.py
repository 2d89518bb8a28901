"""What the verbs ask about policies in a game, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.evaluation.play import Options, Play
from restpoint.evaluation.stage_games import StageGames
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.game import AnyModel
from restpoint.solvers.benchmarks import if_distinct

BY_STATE = ("player", "state")
BY_ACTION = (*BY_STATE, "action")
AXES = {
    "value": BY_STATE,
    "stationary": ("state",),
    "mean_payoff": ("player",),
    "mean_action": ("player",),
    "product_price": ("product",),
    "product_share": ("product",),
}
BENCHMARK_NAMES = ["static Nash", "joint optimum"]


@dataclass(frozen=True)
class Evaluator[M: AnyModel](ABC):
    """The parts of a game's analysis that several verbs need, each computed once."""

    axes: ClassVar[tuple[str, ...]]  # of the players' policies in a dataset
    valid_policy: ClassVar[str]  # what a given policy must consist of
    settled_within: ClassVar[float] = 0.05  # how far a settled policy may move, over its range

    model: M
    audited: bool = False  # if so, any game with a static equilibrium is taken for a market
    grid_points: int = 15  # of a grid that stands in for a game with no pure static equilibrium
    gives_values: bool = False  # whether a market on a grid also gives its runs' values

    @abstractmethod
    def blank(self) -> xr.Dataset:
        """A dataset with the game's axes."""

    @abstractmethod
    def find_benchmarks(self) -> Benchmarks | None: ...

    @abstractmethod
    def describe_runs(self, policy: Any, starts: Any, mixed: Mapping[int, Array]) -> xr.Dataset:
        """What the policies [run, ...] are worth, from the states in `starts`.

        A start of -1 is not known. `mixed` has the chances of players whom `policy` cannot hold.
        """

    @abstractmethod
    def describe_given(self, policy: Array, starts: Indexes) -> xr.Dataset:
        """What valid policies in one of the `policy_forms` are worth, as in `describe_runs`."""

    @abstractmethod
    def is_valid(self, policy: Array, starts: Indexes) -> Mask:
        """[run, player, ...]: the entries of given policies that the game allows."""

    @abstractmethod
    def play(self, runs: xr.Dataset) -> Play:
        """The chain under these runs' policies, and each player's alternatives."""

    @property
    @abstractmethod
    def entries_per_run(self) -> int:
        """The size of one player's alternatives in `play`."""

    @property
    @abstractmethod
    def stage_games(self) -> StageGames: ...

    @property
    @abstractmethod
    def option_levels(self) -> Array | None:
        """[player, option]: the value of each listed action; None if actions are not numbers."""

    @property
    def level_name(self) -> str:
        """What impulse responses show."""
        return "action"

    @property
    def rules_bar_competition(self) -> bool:
        """Whether a rule of the market can itself take away the gain from undercutting."""
        return False

    @cached_property
    def benchmarks(self) -> Benchmarks | None:
        """The static Nash equilibrium and the joint optimum; None unless the game is a market."""
        return if_distinct(self.find_benchmarks(), self.model.stakes)

    def best_payoffs(self, options: Options, player: int) -> Array:
        """[row]: the most that the player could earn now, from some level of its own."""
        assert options.best_rewards is not None
        return options.best_rewards

    def as_policy(self, choice: Indexes, player: int, options: Options) -> NDArray[Any]:
        """One player's policy as the results give it, from its option in each row."""
        return choice.astype(np.int16)

    def figures(self, policy: Any, starts: Any, mixed: Mapping[int, Array]) -> Mapping[Any, Any]:
        """The numbers of `describe_runs`, where leaving out the axes saves time."""
        return self.describe_runs(policy, starts, mixed)

    def policy_forms(self) -> list[xr.Dataset]:
        """The axes of each form in which a user may give policies."""
        return [self.blank()]

    def policy_labels(self, as_chances: bool) -> dict[Any, Any]:
        """The coordinates that name the players, states and actions of policies."""
        form = self.policy_forms()[-1 if as_chances else 0]
        return {
            name: axis.variable
            for name, axis in form.coords.items()
            if axis.dims in ((name,), ("state",))
        }

    def minimax(self) -> dict[str, xr.Dataset]:
        """The dataset `minimax`, if the game is finite and zero-sum."""
        return {}

    def market(self) -> dict[str, xr.Dataset]:
        """The dataset `market`, if the game is one."""
        if not (found := self.benchmarks):
            return {}
        means = {"mean_action": found.actions, "mean_payoff": found.payoffs, **found.measures}
        axes: dict[str, Any] = {"benchmark": BENCHMARK_NAMES, "player": [*self.model.players]}
        if found.products:
            axes |= {"product": [*found.products], "owner": ("product", [*found.products.values()])}
        about = {"substitute": found.substitute}
        return {"market": xr.Dataset(along("benchmark", means), axes, about)}


def along(axis: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """A dataset's variables, each of which has this axis and then those in `AXES`."""
    return {name: ((axis, *AXES.get(name, ())), array) for name, array in arrays.items()}
