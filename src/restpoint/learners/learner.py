"""What the settings of every learning rule share."""

from abc import abstractmethod
from typing import Any, ClassVar

from restpoint.core.settings import Settings
from restpoint.engine.parts import Program


class Learner(Settings):
    """The settings of any learner. Its methods take a model of the type that it `plays`."""

    plays: ClassVar[Any]

    kind: str

    @abstractmethod
    def check(self, model: Any, player: int) -> None:
        """Refuse settings that do not suit this game."""

    @abstractmethod
    def program(self, model: Any, player: int, periods: int) -> Program:
        """The learner as the engine plays it."""

    @abstractmethod
    def why_no_field(self) -> str | None:
        """None if the learner has a limiting ODE."""
