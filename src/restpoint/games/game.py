"""What the settings of every kind of game share."""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field, model_validator

from restpoint.core.settings import Number, Settings
from restpoint.games.finite.model import FiniteModel
from restpoint.games.model import ContinuousModel

Model: TypeAlias = ContinuousModel | FiniteModel

Discount = Annotated[Number, Field(ge=0, lt=1)]
DISCOUNT_HELP = "Give the weight on next period's value: at least 0 and below 1, such as 0.95."


class Game(Settings):
    """The settings of any kind of game."""

    kind: str

    @abstractmethod
    def build(self) -> Model: ...

    @cached_property
    def model(self) -> Model:
        return self.build()

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the settings alone; the model is built again from them."""
        settings = {name: getattr(self, name) for name in type(self).model_fields}
        return super().__getstate__() | {"__dict__": settings}

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        _ = self.model
        return self
