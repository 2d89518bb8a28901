"""The names of well-known policies, such as grim and win-stay lose-shift."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.evaluation.dense import DenseEvaluator
from restpoint.results.finite_facts import FiniteFacts

_NEARLY = 0.7  # a share of the time


@dataclass(frozen=True)
class PolicyNames:
    evaluator: DenseEvaluator

    def of(self, shares: Array) -> NDArray[np.str_]:
        """[batch]: for shares of time [batch, player, state, action]; empty if there is no name."""
        names = []
        for own in shares:
            each = [
                *dict.fromkeys(
                    map(self._of_player, range(len(own)), own.argmax(axis=-1), strict=True)
                )
            ]
            least = own.max(axis=-1).min()
            name = " against ".join(each) if all(each) and least > _NEARLY else ""
            names.append(f"near {name}" if name and least < 1 else name)
        return np.array(names, dtype=str)

    @cached_property
    def competing(self) -> Indexes | None:
        """[player]: its action in the static Nash equilibrium, if the game is a market."""
        if not (benchmarks := self.evaluator.benchmarks):
            return None
        return np.asarray(benchmarks.policies[0].argmax(axis=-1).max(axis=-1))

    @cached_property
    def _is_dilemma(self) -> bool:
        """Whether everyone has two actions, of which the competing one always pays more now."""
        model = self.evaluator.model
        if self.competing is None or (model.counts != 2).any():
            return False
        pairs = enumerate(zip(model.payoffs, self.competing, strict=True))
        return all(
            (np.diff(own, axis=1 + i) * (action - 0.5) > 0).all() for i, (own, action) in pairs
        )

    @cached_property
    def _last_actions(self) -> Indexes | None:
        """[player, state], if the state is the last joint action."""
        model = self.evaluator.model
        moves = model.transitions.reshape(model.state_count, model.state_count, -1)
        by_profile = moves[:, 0]
        if (
            by_profile.shape[1] != len(moves)
            or not (moves == moves[:, :1]).all()
            or by_profile.max(axis=1).min() < 1
        ):
            return None
        return np.array(np.unravel_index(by_profile.argmax(axis=1), model.sizes))

    def _of_player(self, player: int, policy: Indexes) -> str:
        model = self.evaluator.model
        moving = np.flatnonzero(model.counts[player] > 1).tolist() or [0]
        labels = {
            policy[s]: FiniteFacts.label([*model.actions[player][s]], policy[s]) for s in moving
        }
        if len(labels) == 1 and self._is_dilemma and self.competing is not None:
            return "always defect" if policy[0] == self.competing[player] else "always cooperate"
        if len(labels) == 1:
            return f"always {labels.popitem()[1]}"
        if (last := self._last_actions) is None or self.competing is None:
            return ""
        if (
            len(last) == 2
            and (policy == last[1 - player]).all()
            and model.sizes[0] == model.sizes[1]
        ):
            return "tit for tat"
        if len(labels) > 2:
            return ""
        low, high = sorted(
            labels, key=lambda action: abs(action - cast(Any, self.competing)[player])
        )
        # In a dilemma each player's actions may be listed in an order of its own.
        lows = self.competing[:, None] if self._is_dilemma else low
        all_high = (last != lows if self._is_dilemma else last == high).all(axis=0)
        known = {"grim": all_high, "win-stay lose-shift": all_high | (last == lows).all(axis=0)}
        name = next(
            (name for name, states in known.items() if ((policy == high) == states).all()), ""
        )
        return (
            f"{name} between {labels[high]} and {labels[low]}"
            if name and not self._is_dilemma
            else name
        )
