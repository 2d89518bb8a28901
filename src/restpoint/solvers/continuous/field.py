"""The field of players who move toward a response: F(x) + g(x) = response(x) + g(x) - x.

With true best responses and no bias this is F_B, Possnig's equation (3).

Where two peaks of Q tie, the response jumps, and Proposition 1 allows any point between them to
rest. To find such points, a coordinate that lies between the two best peaks gets the residual

    sign(response - x) * min(|response - x|, constant * (difference in the peaks' heights)),

which is continuous across the jump, and zero exactly where 0 is in the hull of the field.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.dynamics.field import Equations
from restpoint.dynamics.newton import ROOT
from restpoint.dynamics.rest_points import RestPoints
from restpoint.dynamics.search import find_rest_points
from restpoint.dynamics.stability import Timescales
from restpoint.dynamics.starts import Starts
from restpoint.dynamics.system import Piece
from restpoint.formulas.codegen import Expressions
from restpoint.games.continuous.model import ContinuousModel
from restpoint.solvers.continuous.best_response import FINEST_GRID, BestResponder, TrueModel
from restpoint.solvers.continuous.gradient import Drift
from restpoint.solvers.continuous.response import Reply, Responder

_GAP_WEIGHT = 8.0  # a gap of an eighth of the stakes weighs as much as the whole interval
_JUMP = 0.02  # beside a rest point, a response this far off is on another peak
_BATCH_POINTS = 256  # few enough that Ctrl-C is soon answered
_BATCH_ENTRIES = 500_000  # of Jacobians, in one batch


class Aim(NamedTuple):
    """What one player moves toward."""

    responders: Sequence[Responder]  # three versions, from the cheapest to the most exact
    bias: Expressions | None = None  # [state]
    speed: float = 1.0  # the learner's own field is this many times aim - x


@dataclass(frozen=True)
class ResponseField:
    """Points are policies, [player, state], flattened."""

    model: ContinuousModel
    aims: Sequence[Aim]
    version: int = -1

    @property
    def lower(self) -> Array:
        return np.repeat(self.model.lower, len(self.model.states))

    @property
    def upper(self) -> Array:
        return np.repeat(self.model.upper, len(self.model.states))

    @property
    def speeds(self) -> Array:
        """[coordinate]: the speed at which each moves toward its response."""
        return np.repeat([aim.speed for aim in self.aims], len(self.model.states))

    def flow_steps(self, usual: Array) -> Array:
        """A drift is cut down to a short move, so that its flow takes more and longer steps."""
        return usual if (self.speeds == 1).all() else np.ones(max(400, 4 * len(usual)))

    def versions(self) -> list[ResponseField]:
        count = len(self.aims[0].responders)
        return [ResponseField(self.model, self.aims, version) for version in range(count)]

    def respond(self, player: int, policy: Array) -> tuple[Reply, Array]:
        """A player's response to [batch, player, state], and that response plus its bias."""
        bias = self._bias(player, policy)
        response = self.aims[player].responders[self.version](policy, policy[:, player] - bias)
        return response, response.best + bias

    def drift(self, points: Array) -> Array:
        return self.targets(points) - points

    def own_drift(self, points: Array) -> Array:
        """At the learners' own speeds, and with a gradient not cut short by a bound."""
        policy, drifts = points.reshape(-1, *self.model.shape), []
        for player, aim in enumerate(self.aims):
            reply, target = self.respond(player, policy)
            if not isinstance(reply, Drift):
                target = np.clip(target, self.model.lower[player], self.model.upper[player])
            drifts.append(aim.speed * (target - policy[:, player]))
        return np.hstack(drifts)

    def targets(self, points: Array) -> Array:
        """Everyone's response plus bias, held within bounds."""
        players = range(len(self.aims))
        parts = [np.hstack([self.respond(i, x)[1] for i in players]) for x in self._batches(points)]
        return np.clip(np.concatenate(parts), self.lower, self.upper)

    def equations(self, points: Array) -> Equations:
        parts = []
        for policy in self._batches(points):
            rows = [self._equations(player, policy) for player in range(len(self.aims))]
            parts.append([np.hstack(part) for part in zip(*rows, strict=True)])
        residual, jacobian, tied = (np.concatenate(part) for part in zip(*parts, strict=True))
        return Equations(residual, jacobian.reshape(*residual.shape, -1), np.any(tied, axis=1))

    def _batches(self, points: Array) -> Iterator[Array]:
        size = max(1, min(_BATCH_POINTS, _BATCH_ENTRIES // points.shape[1] ** 2))
        for first in range(0, len(points), size):
            yield points[first : first + size].reshape(-1, *self.model.shape)

    def _equations(self, player: int, policy: Array) -> tuple[Array, Array, Mask]:
        model = self.model
        response, aim = self.respond(player, policy)
        target = np.clip(aim, model.lower[player], model.upper[player])
        residual = target - policy[:, player]
        jacobian = response.best_derivative()
        if self.aims[player].bias:
            for j in range(len(self.aims)):
                np.einsum("bss->bs", jacobian[:, :, j])[...] += self._bias(player, policy, j)
        jacobian[target != aim] = 0.0
        jacobian[:, :, player] -= np.eye(len(model.states))

        weight = self._gap_weight(player)
        near_tie = weight * response.gap < np.abs(residual)
        if near_tie.any():
            signed = weight * np.sign(residual[near_tie])
            jacobian[near_tie] = signed[:, None, None] * response.gap_derivative()[near_tie]
            residual[near_tie] = signed * response.gap[near_tie]
        return residual, jacobian, weight * response.gap < ROOT * model.width[player]

    def _gap_weight(self, player: int) -> float:
        return _GAP_WEIGHT * self.model.width[player] / self.model.stakes[player]

    def pieces(self, point: Array) -> Indexes:
        """[coordinate]: which formula the field follows at a point that is at rest, or nearly."""
        model, policy, pieces = self.model, point.reshape(1, *self.model.shape), []
        for player, (lower, upper) in enumerate(zip(model.lower, model.upper, strict=True)):
            response, aim = self.respond(player, policy)
            margin = ROOT * (upper - lower)
            miss = np.abs(np.clip(aim, lower, upper) - policy[:, player])
            tied = self._gap_weight(player) * response.gap < np.maximum(miss, margin)
            cases = [
                tied | (miss > _JUMP * (upper - lower)),
                aim < lower + margin,
                aim > upper - margin,
            ]
            pieces.append(np.select(cases, [Piece.TIED, Piece.LOWER, Piece.UPPER], Piece.FREE))
        return np.hstack(pieces)[0]

    def _bias(self, player: int, policy: Array, *by: int) -> Array:
        formulas = self.aims[player].bias
        if not formulas:
            return np.zeros_like(policy[:, player])
        return np.hstack(
            [self.model.evaluate((g,), policy[..., s], by) for s, g in enumerate(formulas)]
        )

    def rest_points(self, timescales: Timescales | None = None) -> RestPoints[ResponseField]:
        search = find_rest_points(self.versions(), _SymmetricStarts(self.model))
        timescales = timescales or Timescales.single(len(self.lower))
        return RestPoints(self.versions()[search.version], search, timescales)


@dataclass(frozen=True)
class _SymmetricStarts(Starts):
    model: ContinuousModel

    def relatives(self, points: Array, random: np.random.Generator) -> Array:
        """Policies with players or states shuffled, or all made like one of them."""
        model = self.model
        players, states = model.shape
        unit = (points.reshape(-1, players, states) - model.lower[:, None]) / model.width[:, None]
        images = [
            np.roll(unit, random.integers(1, max(2, players)), axis=1),
            np.roll(unit, random.integers(1, max(2, states)), axis=2),
            unit[:, random.permutation(players)][:, :, random.permutation(states)],
            unit[:, [random.integers(players)] * players],
            unit[:, :, [random.integers(states)] * states],
        ]
        policies = model.lower[:, None] + np.concatenate(images) * model.width[:, None]
        return policies.reshape(-1, players * states)


def true_aim(model: ContinuousModel, player: int, bias: Expressions | None = None) -> Aim:
    known = TrueModel(model, player)
    return Aim([BestResponder(known, refinement) for refinement in (1, 16, FINEST_GRID)], bias)


def best_response_field(model: ContinuousModel) -> ResponseField:
    """F_B, whose rest points are the stationary equilibria."""
    return ResponseField(model, [true_aim(model, player) for player in range(len(model.players))])
