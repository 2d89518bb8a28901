"""One player's decision problem while its rivals keep to their policies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.core.rounding import negligible
from restpoint.evaluation.play import Options, Play
from restpoint.solvers.chains import Chain, discounted

TIE = 1e-9  # as a share of the range of values
_MAX_IMPROVEMENTS = 500


@dataclass(frozen=True)
class DecisionProblem:
    """Rewards and values are measured from a typical payoff, to keep their digits."""

    play: Play
    player: int

    @cached_property
    def options(self) -> Options:
        options = self.as_given
        return options._replace(rewards=options.rewards - self._level)

    @cached_property
    def as_given(self) -> Options:
        return self.play.options(self.player)

    @property
    def _level(self) -> float:
        levels = self.play.payoff_level
        return 0.0 if levels is None else float(levels[self.player])

    @property
    def value_level(self) -> float:
        """What to add to its values, to have them in the game's own terms."""
        return self._level / (1 - self.discount)

    @cached_property
    def values(self) -> Array:
        payoffs = self.play.payoffs[:, self.player] - self._level
        return discounted(self.play.chain, payoffs, self.discount, self.play.runs)

    @property
    def discount(self) -> float:
        return float(self.play.discount[self.player])

    @cached_property
    def tolerance(self) -> Array:
        """[row]: the difference between values that counts as rounding."""
        rewards = self.as_given.rewards.reshape(self.play.runs, -1)
        if self.play.payoff_level is None:  # a game that has ended pays 0
            rewards = np.pad(rewards, ((0, 0), (0, 1)))
        scale = negligible(rewards, TIE, axis=1) / (1 - self.discount)
        return np.asarray(scale.repeat(len(self.values) // self.play.runs))

    def q(self, values: Array) -> Array:
        """[row, action]: the value of each action, if these `values` follow."""
        onward = (self.options.moves @ values).reshape(self.options.rewards.shape)
        return np.asarray(self.options.rewards + self.discount * onward)

    @cached_property
    def best_response(self) -> tuple[Indexes, Array, Chain]:
        """Its actions, values and chain, by policy iteration. It keeps its own action on a tie."""
        rewards, rows = self.options.rewards, np.arange(len(self.values))
        choice, values = self.options.policy.argmax(axis=1), self.values
        for improvement in range(_MAX_IMPROVEMENTS):
            q = self.q(values)
            best = q.argmax(axis=1)
            better = q[rows, best] > q[rows, choice] + self.tolerance / 1000
            if improvement and not better.any():
                break
            choice = np.where(better, best, choice)
            chain = self.options.moves[rows * rewards.shape[1] + choice]
            values = discounted(chain, rewards[rows, choice], self.discount, self.play.runs)
        return choice, values, chain


def values_by_state(play: Play, problems: Sequence[DecisionProblem]) -> dict[str, Array]:
    """The `value` [run, player, state], and each run's `exploitability`."""
    own = np.array([problem.values for problem in problems])
    losses = np.array([problem.best_response[1] for problem in problems]) - own
    losses[losses <= [problem.tolerance / 1000 for problem in problems]] = 0
    own += [[problem.value_level] for problem in problems]
    return {
        "value": own.reshape(len(own), play.runs, -1).swapaxes(0, 1),
        "exploitability": losses.reshape(len(own), play.runs, -1).max(axis=(0, 2)),
    }
