"""The readings of results whose policies are mixed actions."""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.results.facts import Facts
from restpoint.results.wording import count

_MOST_ACTIONS = 6
_MOST_STATES = 6
_UNSEEN = 5e-4  # a chance that prints as zero


class FiniteFacts(Facts):
    entry = "probability"
    per_line = 1

    @cached_property
    def actions(self) -> list[list[list[str]]]:
        """[player][state]"""
        return [
            [[*filter(None, own)] for own in row]
            for row in self.game["action_name"].values.tolist()
        ]

    def about_game(self) -> dict[str, Any]:
        return super().about_game() | {"actions": self.actions}

    def entry_label(self, player: int, state: int, *action: int) -> str:
        name = self.label(self.actions[player][state], *action)
        return f"{super().entry_label(player, state)}: chance of {name}"

    def plain_policy(self, policy: Any) -> Any:
        """A policy without the entries of actions that do not exist."""
        return [
            [mix[: len(names)] for mix, names in zip(row, own, strict=True)]
            for row, own in zip(policy, self.actions, strict=True)
        ]

    def mean_actions(self, runs: xr.Dataset) -> dict[str, Array]:
        return super().mean_actions(runs) if "mean_action" in runs else {}

    def action(self, value: float) -> str:
        return f"{value:z.3f}"

    def spans(self, player: int, lows: Array, highs: Array) -> list[str]:
        return [self._mix(*row) for row in zip(self.actions[player], lows, highs, strict=True)]

    def by_state(self, spans: list[str]) -> list[str]:
        shown, hidden = super().by_state(spans), len(spans) - _MOST_STATES
        return (
            shown
            if len(shown) <= _MOST_STATES + 1
            else [*shown[:_MOST_STATES], count(hidden, "more state")]
        )

    @staticmethod
    def label(names: list[str], action: int) -> str:
        return f"action {names[action]}" if names[action].isdecimal() else names[action]

    def _mix(self, names: list[str], lows: Array, highs: Array) -> str:
        """An action's name, or chances in brackets. Of many actions, only the likeliest."""
        labels = [self.label(names, k) for k in range(len(names))]
        if lows.max() > 1 - 1e-12:
            return labels[lows.argmax()]
        chances = [self.span(*ends) for ends in zip(lows, highs, strict=True)][: len(names)]
        if names == [str(k + 1) for k in range(len(names))] and len(names) <= _MOST_ACTIONS:
            return f"({', '.join(chances)})"
        played = [k for k in np.argsort(-highs, kind="stable") if highs[k] >= _UNSEEN]
        shown = [
            f"{labels[k]}: {chances[k]}"
            for k in sorted(played[: _MOST_ACTIONS if len(played) <= _MOST_ACTIONS else 3])
        ]
        rest = [f"{len(played) - len(shown):,} others"] if len(played) > len(shown) else []
        return f"({', '.join(shown + rest)})"
