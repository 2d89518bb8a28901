"""What the settings of every learning rule share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from restpoint.core.settings import Settings
from restpoint.engine.parts import Program
from restpoint.learners.schedule import Schedule

LEAST_MOVEMENT = 0.5  # periods times the last step: the share of the way to a far aim


class Learner(Settings):
    """The settings of any learner. Its methods take a continuous or a tabular game's model."""

    is_tabular: ClassVar[bool] = False
    is_greedy: ClassVar[bool] = (
        False  # whether it is a Q-learner, whose policy is one action a state
    )
    needs_dense: ClassVar[bool] = False  # whether it needs a tabular game written out in full
    is_fixed: ClassVar[bool] = False  # whether it keeps one policy for ever
    has_rest_points: ClassVar[bool] = True  # False if no setting gives it a limiting ODE
    is_custom: ClassVar[bool] = False  # whether a user wrote it
    follows_game: ClassVar[tuple[str, ...]] = ()  # the settings that `defaults_for` may give

    kind: str

    def defaults_for(self, model: Any, player: int) -> dict[str, Any]:
        """The defaults that depend on the game, such as a temperature in its units of payoff."""
        return {}

    def suited_to(self, model: Any, player: int) -> Self:
        """This learner, with the game's own defaults for the settings that were not given."""
        if not (left_out := set(self.follows_game) - self.model_fields_set):
            return self
        defaults = self.defaults_for(model, player)
        return self.model_copy(update={name: defaults[name] for name in left_out & defaults.keys()})

    def can_settle_in(self, model: Any, player: int, periods: int) -> bool:
        """False if a run is so short that this learner would stand still in it wherever it was."""
        step = getattr(self, "step", None)
        if not isinstance(step, Schedule) or not step.at(1):
            return True
        return periods * step.at(periods) >= LEAST_MOVEMENT

    @abstractmethod
    def check(self, model: Any, player: int) -> None:
        """Refuse settings that do not suit this game."""

    @abstractmethod
    def program(self, model: Any, player: int, periods: int) -> Program:
        """The learner as the engine plays it."""

    @abstractmethod
    def why_no_field(self) -> str | None:
        """Why the learner has no limiting ODE, or None if it has one."""

    def why_no_field_in(self, model: Any) -> str | None:
        """Why the learner has no limiting ODE in this game, or None if it has one."""
        return self.why_no_field()

    def prefers_unlisted(self, model: Any, learners: Sequence[Learner]) -> bool:
        """Whether a market in which it meets these learners is played without being written out."""
        return self.is_greedy
