"""What the settings of every kind of game share."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from restpoint.core.settings import Number, Settings
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import TabularGame

type Model = ContinuousModel | DenseGame  # the models whose chain is a dense array
type AnyModel = ContinuousModel | TabularGame

Discount = Annotated[Number, Field(ge=0, lt=1)]
DISCOUNT_HELP = "Give the weight on next period's value: at least 0 and below 1, such as 0.95."


class Game(Settings):
    """The settings of any kind of game."""

    kind: str

    @abstractmethod
    def build(self) -> AnyModel: ...

    @cached_property
    def model(self) -> AnyModel:
        return self.build()

    def model_for(self, learners: Sequence[Any]) -> AnyModel:
        """The model in which each of these tabular learners sees what it uses."""
        return self.model

    @property
    def continuous_model(self) -> ContinuousModel | None:
        """The game that continuous learners play, if there is one."""
        return None

    def as_arrays(self) -> Game:
        """The same game, with any payoffs that it reads from a file or a library written out."""
        return self

    def without_memory(self) -> dict[str, Any]:
        """The overrides that leave the players one state; none unless the state is their memory."""
        return {}

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        _ = self.model
        return self
