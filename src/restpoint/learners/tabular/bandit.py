"""What the bandit learners share. A bandit weighs only the payoff that an action brings at once."""

import numpy as np
from pydantic import Field

from restpoint.core.errors import InputError
from restpoint.core.settings import Number
from restpoint.games.tabular.model import TabularGame
from restpoint.games.tabular.observations import View
from restpoint.learners.tabular.base import TabularLearner


class Bandit(TabularLearner):
    """In a market on a grid it ignores the state, unless `by_state`.

    With `by_state`, and in every other game, it is a separate bandit in each state that it sees.
    """

    by_state: bool = False
    scale: Number | None = Field(None, gt=0, description="Give the width of the payoffs' range.")

    def view(self, given: View) -> View:
        return given if self.by_state else View()

    def check(self, model: TabularGame, player: int) -> None:
        if model.gives_feedback:
            problem = (
                "learns only from its own bids, so it cannot use `game.feedback`. Remove that."
            )
            raise InputError("kind", problem, self.kind)

    def payoff_bounds(self, model: TabularGame, player: int) -> tuple[float, float]:
        """The lowest payoff of a move and the width of their range, with room for any noise."""
        width = model.payoff_range[player] + 12**0.5 * model.payoff_noise[player]
        length = (model.discount[player] ** np.arange(model.periods_per_move[player])).sum()
        lowest = length * (model.middle[player] - width / 2)
        return float(lowest), float(self.scale or length * width or 1.0)
