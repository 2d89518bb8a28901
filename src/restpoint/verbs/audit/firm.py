"""What one firm could gain by leaving its policy: for one period, or for good.

A deviation is `unprofitable` if it lowers the firm's discounted value. It is `punished` if what the
rivals then do lowers the most that the firm could earn each period, in discounted sum up to some
horizon: that leaves out what the firm's own later moves cost it, and counts a price war that ends
in a truce. It is `forgiven` if play returns to its path.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.core.rounding import negligible
from restpoint.evaluation.decision import TIE, DecisionProblem
from restpoint.evaluation.evaluator import Evaluator
from restpoint.solvers.chains import Chain, discounted

LAGS = 16  # of an impulse response, from the period of the deviation
DEVIATIONS = ("static best response", "more competitive", "less competitive")


Findings = dict[str, tuple[tuple[str, ...], Any]]  # by name: the axes after `run`, and the values


@dataclass(frozen=True)
class Firm(DecisionProblem):
    """Arrays by `path` are of the rows on which it moves, and to which play keeps returning."""

    evaluator: Evaluator[Any]

    @cached_property
    def path(self) -> Indexes:
        return np.flatnonzero((self.play.shares > 0) & self.options.moving)

    @cached_property
    def _from_path(self) -> Chain:
        actions = self.options.rewards.shape[1]
        return self.options.moves[(self.path[:, None] * actions + np.arange(actions)).ravel()]

    def after(self, by_row: Array) -> Array:
        """[path, action, ...]: the expectation in the next period."""
        found = self._from_path @ by_row
        return np.asarray(
            found.reshape(len(self.path), self.options.rewards.shape[1], *by_row.shape[1:])
        )

    def usual(self, by_action: Array) -> Array:
        """[path, 1, ...]: under its policy."""
        policy = self.options.policy[self.path]
        kept = np.where(
            (policy > 0).reshape(*policy.shape, *[1] * (by_action.ndim - 2)), by_action, 0
        )
        return np.asarray(np.einsum("pa,pa...->p...", policy, kept)[:, None])

    def mean(self, by_path: Array | Mask, chosen: Array | Mask | float = 1.0) -> Array:
        """[run, ...]: over the time on the path, with these weights too; NaN if there is none."""
        weights = self.play.shares[self.path] * chosen
        sums = np.zeros((self.play.runs, *by_path.shape[1:]))
        runs = self.path * self.play.runs // len(self.play.shares)
        np.add.at(sums, runs, (weights * np.where(weights > 0, by_path.T, 0)).T)
        totals = np.bincount(runs, weights, self.play.runs)
        return np.asarray((sums.T / np.where(totals > 0, totals, np.nan)).T)

    def equilibrium_tests(self) -> Findings:
        """The one-period test and the full best response, on the path and off it."""
        choice, best, chain = self.best_response
        moving, runs = self.options.moving, self.play.runs
        passes = self.q(self.values).max(axis=1) <= self.values + self.tolerance
        loss = np.where(best - self.values > self.tolerance, best - self.values, 0.0)
        best = best + self.value_level
        share = np.divide(loss, best, out=np.full_like(loss, np.nan), where=best > 0)
        share[loss == 0] = 0.0
        off = (moving & (self.play.shares == 0)).reshape(runs, -1)

        def off_path(by_row: Array | Mask) -> Array:
            total = np.where(off, by_row.reshape(runs, -1), 0).sum(axis=1)
            return np.asarray(total / np.where(off.any(axis=1), off.sum(axis=1), np.nan))

        levels = (
            by_action[np.arange(len(choice)), choice]
            for by_action in (self.options.levels, self.options.rival_levels)
        )
        sides = np.where(moving[:, None], np.column_stack([*levels]), self.play.sides(self.player))
        return {
            "one_period_test": ((), ~(self.mean(~passes[self.path]) > 0)),
            "one_period_share_off_path": ((), off_path(passes)),
            "is_best_response": ((), ~(self.mean(loss[self.path]) > 0)),
            "best_response_share_off_path": ((), off_path(loss == 0)),
            "best_response_gain": ((), self.mean(loss[self.path])),
            "value_lost": ((), self.mean(share[self.path])),
            "value_lost_off_path": ((), off_path(share)),
            "best_value": ((), self.mean(best[self.path])),
            "exploit": (
                ("lag", "side"),
                self.mean(
                    np.stack(
                        [expected[self.path] for expected in _onward(chain, sides, LAGS)], axis=1
                    )
                ),
            ),
        }

    @cached_property
    def _consequences(self) -> dict[str, Any]:
        """[path, action]: whether a one-period deviation pays, and whether it is punished."""
        path, punishment = self.path, self._punishment()
        onward = self.discount * self.after(self.values)
        net = self.options.rewards[path] + onward - self.values[path, None]
        return {
            "net_gain": net,
            "punishment": punishment,
            "unprofitable": net < -self.tolerance[path, None],
            "punished": punishment > self.tolerance[path, None],
        }

    @cached_property
    def _temptation(self) -> Array:
        """[path, action]: the gain at once from the static best response, and 0 for the others."""
        rewards = self.options.rewards[self.path]
        gains = rewards - self.usual(rewards)
        is_best = np.arange(rewards.shape[1]) == rewards.argmax(axis=1)[:, None]
        return np.where(is_best & (gains > self.tolerance[self.path, None]), gains, 0.0)

    def static_deviation(self) -> dict[str, Array]:
        """[run]: all that a verdict needs, which is what follows the static best response."""
        found = {
            name: self._over(values, self._temptation > 0)
            for name, values in self._consequences.items()
        }
        return found | {"temptation": self.mean(self._temptation.max(axis=1))}

    def deviations(self) -> Findings:
        """What follows every one-period deviation from the path: by kind, and by listed action."""
        options, path = self.options, self.path
        rewards, chain, tempts = options.rewards[path], self.play.chain, self._temptation > 0
        back, going_on = np.moveaxis(self.after(self.play.returns), -1, 0)
        now = np.dstack([options.levels[path], options.rival_levels[path]])
        later = map(self.after, _onward(chain, self.play.sides(self.player), LAGS - 1))
        response = np.stack([now, *later], axis=2)  # [path, action, lag, side]
        usual = self.usual(response[:, :, 1, 1])
        found: dict[str, Any] = {
            **self._consequences,
            "forgiven": back >= going_on / 2,
            "reaction": (response[:, :, 1, 1] - usual) / np.where(usual, np.abs(usual), np.nan),
            "response": response,
        }
        listed = np.isfinite(rewards) & (np.arange(rewards.shape[1]) < options.listed)
        cooperativeness = self._cooperativeness()
        softer = cooperativeness - self.usual(cooperativeness)
        slight = negligible(cooperativeness, TIE)
        kinds = tempts, listed & (softer < -slight), listed & (softer > slight)
        each = (listed & (options.policy[path] < 1)).T[: options.listed]
        findings: Findings = {
            "temptation": ((), self.mean(self._temptation.max(axis=1))),
            "tempted_share": ((), self.mean(tempts.any(axis=1))),
        }
        for name, values in found.items():
            axes = ("lag", "side") if name == "response" else ()
            by_kind = [self._over(values, chosen) for chosen in kinds]
            by_action = [self.mean(values[:, k], chosen) for k, chosen in enumerate(each)]
            findings[name] = ("deviation", *axes), np.stack(by_kind, axis=1)
            findings[f"action_{name}"] = (
                ("option", *axes),
                np.stack(by_action, axis=1).astype(np.float32),
            )
        return findings | {"usual_level": (("side",), self.play.mean(self.play.sides(self.player)))}

    def _cooperativeness(self) -> Array:
        """[path, action]: a number that rises the further an action goes from competing."""
        if self.evaluator.option_levels is None or not (benchmarks := self.evaluator.benchmarks):
            return self.options.rival_levels[self.path]
        return benchmarks.upward * self.options.levels[self.path]

    def _punishment(self) -> Array:
        """[path, action]: the deepest that the sum gets, early on or in the end."""
        chain, discount = self.play.chain, self.discount
        best_payoff = self.evaluator.best_payoffs(self.as_given, self.player)
        early = [
            expected * discount**lag
            for lag, expected in enumerate(_onward(chain, best_payoff, LAGS - 1))
        ]
        for_ever = discounted(chain, best_payoff, discount, self.play.runs)
        sums = np.vstack([np.cumsum(early, axis=0), for_ever])
        onward = discount * self.after(np.ascontiguousarray(sums.T))
        return np.asarray((self.usual(onward) - onward).max(axis=2))

    def _over(self, by_action: Array, chosen: Mask) -> Array:
        """[run, ...]: the mean over the chosen actions of a state, and then over the path."""
        shaped = chosen.reshape(*chosen.shape, *[1] * (by_action.ndim - 2))
        by_path = np.where(shaped, by_action, 0).sum(axis=1) / np.maximum(shaped.sum(axis=1), 1)
        return self.mean(by_path, np.asarray(chosen.any(axis=1)))


def _onward(chain: Chain, by_row: Array, count: int) -> Iterator[Array]:
    """Its expectation from each row after 0, 1, 2, ... periods."""
    for _ in range(count):
        yield by_row
        by_row = chain @ by_row
