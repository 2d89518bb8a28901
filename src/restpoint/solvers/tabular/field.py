"""A field whose roots are the logit equilibria of a finite game, or at temperature 0 its Nash ones.

In every state each player responds to its auxiliary game, whose continuation values are the plain
discounted sums that the policy earns. Points are policies, [player, state, action], flattened.
This field only serves the search; the learners' own is in `learners`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.field import Equations
from restpoint.dynamics.system import Piece
from restpoint.games.tabular.dense import DenseGame, expect
from restpoint.solvers.tabular.choice import TRACE, Choices, admissible
from restpoint.solvers.tabular.decisions import (
    auxiliary_games,
    best_replies,
    own_moves,
    own_payoffs,
)
from restpoint.solvers.tabular.order import Order, standard_orders
from restpoint.solvers.values import values

_BATCH_ENTRIES = 4_000_000
_RULE_SAMPLES = 32


class Chooser(NamedTuple):
    """How a player chooses when at rest."""

    temperature: float
    given: Array | float = 0.0  # [state, action]: chances that no payoff changes
    greedy: bool = False  # whether it values the next state by its best action, not by its policy
    rule: Callable[[Array, Array], Array] | None = None  # its own drift, by policy and payoffs


@dataclass(frozen=True)
class EquilibriumField:
    model: DenseGame  # best `centred`, so that a common level of payoffs costs no digits
    choosers: Sequence[Chooser]

    @cached_property
    def lower(self) -> Array:
        return np.zeros(self.model.allowed.size)

    @cached_property
    def upper(self) -> Array:
        return np.ones(self.model.allowed.size)

    @cached_property
    def choices(self) -> Choices:
        model = self.model
        stakes = np.tile(model.stakes[:, None, None], (len(model.states), 1))
        temperatures = np.array([chooser.temperature for chooser in self.choosers])[:, None, None]
        given = np.array(
            [chooser.given * own for chooser, own in zip(self.choosers, model.allowed, strict=True)]
        )
        return Choices(model.allowed, stakes, temperatures / stakes, given)

    @cached_property
    def rules(self) -> dict[int, Callable[[Array, Array], Array]]:
        """The drift of each player who rests where that vanishes, and not at a logit response."""
        return {i: chooser.rule for i, chooser in enumerate(self.choosers) if chooser.rule}

    @cached_property
    def _rule_scales(self) -> dict[int, float]:
        """The range of each rule's drift, which may or may not be in units of payoff."""
        policy = self.admissible(self.model.draw(np.random.default_rng(0), _RULE_SAMPLES))
        payoffs = own_payoffs(self._games(policy)[0], policy)
        return {
            i: float(np.ptp(rule(policy[:, i], payoffs[:, i]))) or 1.0
            for i, rule in self.rules.items()
        }

    @cached_property
    def orders(self) -> list[Order]:
        """The standard order of the game with these choosers, and then its mirror images."""
        if self.rules:  # a rule may tell actions by their positions
            return [Order.by_rank(np.zeros(self.model.shape))]
        greedy = np.array([chooser.greedy for chooser in self.choosers])[:, None, None]
        traits = 2 * self.choices.given + 1 / (1 + np.sqrt(self.choices.softness)) + greedy / 3
        return standard_orders(self.model, traits)

    @cached_property
    def standard(self) -> EquilibriumField:
        """The same field, with its players, states and actions in the standard order."""
        order = self.orders[0]
        given = order.applied(self.choices.given.ravel()).reshape(self.model.shape)
        choosers = [
            self.choosers[player]._replace(given=own)
            for player, own in zip(order.players, given, strict=True)
        ]
        return EquilibriumField(order.game(self.model), choosers)

    def draw(self, random: np.random.Generator, count: int, concentration: float = 1.0) -> Array:
        """Draws policies as `TabularGame.draw` does, but alike however the game is ordered."""
        drawn = self.standard.model.draw(random, count, concentration)
        return self.orders[0].undone(drawn.reshape(count, len(self.lower))).reshape(drawn.shape)

    def admissible(self, policy: Array) -> Array:
        return admissible(policy, self.choices.given, self.model.allowed)

    def continuation(self, policy: Array) -> tuple[Array, Array]:
        """The values that the players look ahead to, and their own policies that earn them."""
        model, greedy = self.model, np.array([chooser.greedy for chooser in self.choosers])
        if not (greedy.any() and model.discount.any()):
            return values(model, policy), policy
        replies, best = best_replies(model, policy)
        worth = np.where(greedy[:, None], best, values(model, policy))
        return worth, np.where(greedy[:, None, None], replies, policy)

    def drift(self, points: Array) -> Array:
        return self._responses(points) - points

    def polish(self, roots: Array) -> Array:
        """Newton's method leaves tiny chances wrong in every digit; a response mends them."""
        responses = self._responses(roots)
        return np.where(responses > 10 * TRACE, responses, 0.0)

    def _responses(self, points: Array) -> Array:
        parts = [self._respond(policy) for policy, _ in self._batches(points)]
        return np.concatenate(parts).reshape(points.shape)

    def _respond(self, policy: Array) -> Array:
        if not self.rules:
            return self.choices.respond(self._games(policy)[0], policy)[0]
        policy[:, [*self.rules]] = self.admissible(policy)[:, [*self.rules]]
        games = self._games(policy)[0]
        has_choosers, payoffs = len(self.rules) < len(self.choosers), own_payoffs(games, policy)
        responses = self.choices.respond(games, policy)[0] if has_choosers else policy.copy()
        for i, rule in self.rules.items():
            responses[:, i] = (
                policy[:, i] + rule(policy[:, i], payoffs[:, i]) / self._rule_scales[i]
            )
        return responses

    def equations(self, points: Array) -> Equations:
        if self.rules:  # the Jacobian is left to differences
            unknown = np.full((*points.shape, points.shape[1]), np.nan)
            return Equations(self.drift(points), unknown, np.zeros(len(points), bool))
        parts = [self._next(*batch) for batch in self._batches(points)]
        following, jacobian = (np.concatenate(part) for part in zip(*parts, strict=True))
        jacobian = jacobian.reshape(*points.shape, -1)
        np.einsum("bkk->bk", jacobian)[...] -= 1
        return Equations(
            following.reshape(points.shape) - points, jacobian, np.zeros(len(points), bool)
        )

    def has_tie(self, point: Array) -> bool:
        """Whether some best response goes unplayed at this root, which is then on a kink."""
        chosen = self._chosen_exactly(point)
        return bool(((chosen > 0) & (chosen < 1e-9)).any())

    def pieces(self, point: Array) -> Indexes:
        """[coordinate]: which formula the field follows."""
        if all(chooser.temperature for chooser in self.choosers):
            return np.full(len(point), Piece.FREE)
        return np.where(self._chosen_exactly(point) < 1e-9, Piece.UNPLAYED, Piece.FREE).ravel()

    def _chosen_exactly(self, point: Array) -> Array:
        """The chances that players without a temperature choose; NaN for the others."""
        policy = next(self._batches(point[None]))[0][0]
        chosen = self.choices.respond(self._games(policy)[0], policy)[1]
        exact = np.array([not chooser.temperature for chooser in self.choosers])[:, None, None]
        return np.where(exact & (self.choices.share > 1e-9), chosen, np.nan)

    def _batches(self, points: Array) -> Iterator[tuple[Array, Array]]:
        """Each point of the box stands for the policy that it scales to. Totals come too."""
        model = self.model
        size = max(1, _BATCH_ENTRIES // max(points.shape[1] ** 2, model.payoffs.size))
        for first in range(0, len(points), size):
            weights = (
                points[first : first + size].reshape(-1, *model.shape) + TRACE
            ) * model.allowed
            totals = weights.sum(axis=-1, keepdims=True)
            yield weights / totals, np.maximum(totals, 1e-3)

    def _games(self, policy: Array) -> tuple[list[Array], Array]:
        if not self.model.discount.any():
            return list(self.model.payoffs), policy
        worth, own = self.continuation(policy)
        return auxiliary_games(self.model, worth), own

    def _next(self, policy: Array, totals: Array) -> tuple[Array, Array]:
        """The response, and its derivative: [batch, *response's axes, *policy's axes]."""
        games, own = self._games(policy)
        following, chosen = self.choices.respond(games, policy)
        sensitivity = self.choices.sensitivity(chosen)

        def by_point(by_policy: Array) -> Array:
            """Takes [batch, state, x, y, player, action] through the scaling to a policy."""
            x, total, allowed = (
                a.swapaxes(-2, -3)[..., None, None, :, :]
                for a in (policy, totals, self.model.allowed)
            )
            return (by_policy - (by_policy * x).sum(axis=-1, keepdims=True)) * allowed / total

        if self.model.discount.any():
            reach, effect = self._through_values(games, policy, own, sensitivity)
            effect = by_point(effect[:, :, :, None])[:, :, :, 0].transpose(0, 2, 3, 1, 4)
            jacobian = reach[..., None, :, None] * effect[:, :, None, None]
        else:
            jacobian = np.zeros((*policy.shape, *policy.shape[1:]))
        same_state = np.einsum("bisajsc->bsiajc", jacobian)
        same_state += by_point(self.choices.derivative(games, policy, sensitivity))
        return following, jacobian

    def _through_values(
        self, games: list[Array], policy: Array, own: Array, sensitivity: Array
    ) -> tuple[Array, Array]:
        """The two links of the chain rule through the values.

        [batch, player, state, action, state]: a response, by its player's mean payoff in a state.
        [batch, state, player, mover, action]: that mean payoff, by a policy in the same state.
        """
        players, states, actions = self.model.shape
        moves = own_moves(self.model, policy)
        visits = np.linalg.inv(np.eye(states) - np.einsum("bisa,bisat->bist", own, moves))
        reach = sensitivity @ moves @ visits[:, :, None] / self.choices.stakes[..., None]
        effect = np.zeros((len(policy), states, players, players, actions))
        for i, chooser in enumerate(self.choosers):
            earning = policy.copy()
            earning[:, i] = own[:, i]
            for j in range(players):
                if j != i or not chooser.greedy:
                    means = expect(games[i], earning, [j])
                    effect[:, :, i, j, : means.shape[-1]] = means
        return reach, effect
