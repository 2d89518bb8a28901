"""The limiting ODE of all the players' learners in a finite game, in all their variables.

A point lists the variables' entries for the actions that exist. A mixed action leaves out its last,
so that the coordinates are those of the simplices' tangent space.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Mask
from restpoint.dynamics.stability import Timescales
from restpoint.games.tabular.dense import DenseGame
from restpoint.learners.limit import timescales, why_no_field
from restpoint.learners.tabular.base import MixedLearner, Pace, PlayerView
from restpoint.learners.tabular.frequencies import frequency_paces
from restpoint.learners.tabular.softmax_q import LEAST_FIRST_CHANCE
from restpoint.solvers.tabular.decisions import auxiliary_games, own_payoffs
from restpoint.solvers.tabular.field import EquilibriumField

Variables = Mapping[tuple[int, str], Array]  # by player and name; each is [batch, state, ...]

_MIXED = ("frequency", "policy")
_NOUNS = {"frequency": "frequency", "policy": "policy", "q": "Q", "value": "V"}
_EXACT = 1e-10  # a lower temperature, as a share of the stakes, is lost in rounding
_STAND_IN = 1e-6  # for temperature 0 along a flow, as a share of the stakes
_RAREST = 1e-3  # a rarer action or state moves this fast, or its decay would pass for none
_RAREST_Q = 1e-4  # the same for `q-learning`, but only in its eigenvalues
_BATCH_ENTRIES = 2_000_000


class Block(NamedTuple):
    """One variable of one player, and where it lies in a point."""

    player: int
    name: str
    pace: Pace
    kept: Mask  # the entries that are coordinates
    place: slice


@dataclass(frozen=True)
class LearningODE:
    model: DenseGame  # best `centred`, so that a common level of payoffs costs no digits
    learners: Sequence[MixedLearner]

    @cached_property
    def equilibria(self) -> EquilibriumField:
        """The equations of the policies at its rest points."""
        choosers = [learner.chooser(self.model, i) for i, learner in enumerate(self.learners)]
        return EquilibriumField(self.model, choosers)

    @cached_property
    def temperatures(self) -> Array:
        """[player]: in the limit. Exact best responses are smoothed a little."""
        limits = np.array([chooser.temperature for chooser in self.equilibria.choosers])
        return np.where(limits < _EXACT * self.model.stakes, _STAND_IN * self.model.stakes, limits)

    @cached_property
    def unsmoothed(self) -> Mask:
        """[player]: whether its response jumps, as far as double precision can tell."""
        limits = np.array([chooser.temperature for chooser in self.equilibria.choosers])
        return (limits < _EXACT * self.model.stakes) & (self.model.counts.max(axis=1) > 1)

    @cached_property
    def blocks(self) -> list[Block]:
        model, blocks, end = self.model, [], 0
        public = frequency_paces(model, self.learners)
        for player, learner in enumerate(self.learners):
            paces = {"frequency": public[player]} if public else {}
            for name, pace in (paces | learner.variables(model, player)).items():
                kept = np.arange(model.shape[-1]) < model.counts[player, :, None] - (name in _MIXED)
                kept = np.ones(len(model.states), dtype=bool) if name == "value" else kept
                blocks.append(Block(player, name, pace, kept, slice(end, end + int(kept.sum()))))
                end = blocks[-1].place.stop
        return blocks

    @property
    def size(self) -> int:
        return self.blocks[-1].place.stop if self.blocks else 0

    @cached_property
    def units(self) -> Array:
        """[coordinate]: 1 for a chance, and the player's stakes for an estimate of payoffs."""
        each = [
            1.0 if name in _MIXED else self.model.stakes[player] for player, name, *_ in self.blocks
        ]
        return np.repeat(each, [block.kept.sum() for block in self.blocks])

    def in_units(self, jacobian: Array) -> Array:
        """A Jacobian with the same eigenvalues, whose entries are free of the units of payoff."""
        return jacobian * self.units / self.units[:, None]

    @cached_property
    def timescales(self) -> Timescales:
        sizes = [int(block.kept.sum()) for block in self.blocks]
        return timescales([block.pace.step for block in self.blocks], sizes)

    @property
    def slowness(self) -> float:
        """How many times as long as usual its paths take to settle.

        A `q-learning` player moves one entry at a time, and has no faster way to find its values.
        """
        if not any(block.pace.by_period for block in self.blocks):
            return 1.0
        return float(self.model.shape[-1] / (1 - self.model.discount.max()))

    def why_none(self) -> str | None:
        """Why there is no such ODE, if there is not."""
        if reason := why_no_field(self.model, self.learners):
            return reason
        if not any(
            self.learners[block.player].variables(self.model, block.player) and block.kept.any()
            for block in self.blocks
        ):
            return "No player has anything to learn, so there is no limiting ODE."
        return None

    def name(self, block: Block) -> str:
        return f"{_NOUNS[block.name]} of {self.model.players[block.player]}"

    @property
    def coordinates(self) -> list[str]:
        model, names = self.model, []
        for block in self.blocks:
            for state, *action in np.argwhere(block.kept):
                entry = [
                    model.states[state],
                    *(model.actions[block.player][state][k] for k in action),
                ]
                names.append(f"{self.name(block)} [{', '.join(entry)}]")
        return names

    def pack(self, variables: Variables) -> Array:
        return np.hstack(
            [variables[block.player, block.name][:, block.kept] for block in self.blocks]
        )

    def unpack(self, points: Array) -> Variables:
        variables = {}
        for player, name, _, kept, place in self.blocks:
            whole = variables[player, name] = np.zeros((len(points), *kept.shape), points.dtype)
            whole[:, kept] = points[:, place]
            if name in _MIXED:
                whole[:, self.model.allowed[player] & ~kept] = 1 - whole.sum(axis=-1)
        return variables

    def lift(self, policy: Array, at_rest: bool = False) -> Array:
        """Points that have these policies, with the other variables at what those policies earn.

        Away from rest, a Q that sets the policy is spread so as to give it instead.
        """
        model, policy = self.model, policy if at_rest else self.equilibria.admissible(policy)
        worth = self.equilibria.continuation(policy)[0]
        q = own_payoffs(auxiliary_games(model, worth), policy)
        variables: dict[tuple[int, str], Array] = {}
        for i, learner in enumerate(self.learners):
            own = {
                "frequency": policy[:, i],
                "policy": policy[:, i],
                "q": q[:, i],
                "value": worth[:, i],
            }
            if (
                not at_rest
                and "policy" not in (names := learner.variables(model, i))
                and "q" in names
            ):
                spread = self.temperatures[i] * np.log(np.maximum(policy[:, i], LEAST_FIRST_CHANCE))
                own["q"] = spread + (policy[:, i] * (q[:, i] - spread)).sum(axis=-1, keepdims=True)
            variables |= {(i, name): entries for name, entries in own.items()}
        return self.pack(variables)

    def policies(self, points: Array) -> Array:
        """[batch, player, state, action]: what the learners would publish."""
        parts = []
        for batch in self._batches(points):
            views, plays = self._play(batch)
            for view, learner in zip(views, self.learners, strict=True):
                if "frequency" in learner.variables(self.model, view.player):
                    plays[:, view.player] = view.own["frequency"]
            parts.append(plays)
        return np.concatenate(parts)

    def regrets(self, points: Array) -> Array:
        """[batch, player]: the most that one action would gain on the policy, over the stakes."""
        policy, regrets = self.policies(points), []
        for view in self._play(points)[0]:
            q = view.payoffs(policy, view.own.get("value"))
            best = np.where(self.model.allowed[view.player], q, -np.inf).max(axis=-1)
            regrets.append((best - (policy[:, view.player] * q).sum(axis=-1)).max(axis=-1))
        return np.column_stack(regrets) / self.model.stakes

    def gaps(self, points: Array) -> Array:
        """[batch, coordinate]: each variable's target, less the variable."""
        return np.concatenate([self._gaps(batch)[0] for batch in self._batches(points)])

    def drift(self, points: Array) -> Array:
        """Each level of timescale is in its own time."""
        gaps, plays = self._gaps(points)
        return self._often(plays) * self.timescales.weights * gaps

    def mean_update(self, points: Array) -> Array:
        """[batch, coordinate]: the mean update per period and unit step."""
        gaps, plays = self._gaps(points)
        return self._often(plays, per_period=True) * gaps

    def jacobian(self, rest: Array) -> Array:
        """The Jacobian of the drift at a rest point, before the timescales' weights."""
        return self._often(self._play(rest[None])[1], at_rest=True).T * self.derivative(
            self.gaps, rest
        )

    def derivative(self, function: Callable[[Array], Array], point: Array) -> Array:
        """[entry, coordinate]. Exact, by complex steps, unless a user's rule may not allow them."""
        if not self.equilibria.rules:
            step = 1e-30 * float(self.temperatures.min(initial=1.0))
            return (
                function(point + 1j * step * np.eye(self.size)).imag.reshape(self.size, -1).T / step
            )
        # A rule may not be defined beyond its simplex, so a point on the edge moves in a little.
        policy = self.policies(point[None])
        inner = self.lift(self.model.uniform[None])[0]
        room = (policy - self.equilibria.choices.given)[:, [*self.equilibria.rules]]
        if room[:, self.model.allowed[[*self.equilibria.rules]]].min() < 1e-6:
            point = point + 1e-7 * self.model.shape[-1] * (inner - point)
        nudges = np.diag(5e-8 * self.units)
        change = function(point + nudges) - function(point - nudges)
        return change.reshape(self.size, -1).T / (1e-7 * self.units)

    def _batches(self, points: Array) -> Iterator[Array]:
        size = max(1, _BATCH_ENTRIES // max(self.model.payoffs.size, self.model.allowed.size))
        return (points[first : first + size] for first in range(0, len(points), size))

    def _play(self, points: Array) -> tuple[list[PlayerView], Array]:
        frequencies, plays = np.zeros((2, len(points), *self.model.shape), points.dtype)
        own: list[dict[str, Array]] = [{} for _ in self.learners]
        for (player, name), entries in self.unpack(points).items():
            own[player][name] = entries
            if name == "frequency":
                frequencies[:, player] = entries
        views = [
            PlayerView(self.model, i, self.temperatures[i], variables, frequencies)
            for i, variables in enumerate(own)
        ]
        for view, learner in zip(views, self.learners, strict=True):
            plays[:, view.player] = learner.mixes(view)
        return views, plays

    def _gaps(self, points: Array) -> tuple[Array, Array]:
        views, plays = self._play(points)
        targets: dict[tuple[int, str], Array] = {}
        for i, (view, learner) in enumerate(zip(views, self.learners, strict=True)):
            own = {"frequency": plays[:, i], **learner.targets(view, plays)}
            targets |= {(i, name): target for name, target in own.items()}
        return self.pack(targets) - points, plays

    def _often(self, plays: Array, per_period: bool = False, at_rest: bool = False) -> Array:
        """[batch, coordinate]: the factor on each speed from how often the entry is updated.

        A state with the share m of visits, whose steps fall like visits^-b, moves at m^(1 - b).
        If its steps count periods it moves at m, which has a floor only in a Jacobian `at_rest`.
        """
        states, factors = len(self.model.states), {}
        shares: Array = np.ones((len(plays), 1))
        if states > 1:
            leaving = np.eye(states) - (1 - 1e-9) * self.model.chain_in_play(np.clip(plays, 0, 1))
            shares = np.linalg.solve(leaving.swapaxes(1, 2), np.ones(states))
            shares /= shares.mean(axis=1, keepdims=True)
        for player, name, pace, kept, _ in self.blocks:
            least = (_RAREST_Q if at_rest else 0.0) if pace.by_period else _RAREST
            visits = np.maximum(shares, least)
            by_visits = visits ** (1 - pace.step.order[1])
            factor = visits / states if per_period else visits if pace.by_period else by_visits
            if kept.ndim > 1:
                played = plays[:, player] if pace.when_played else np.ones(kept.shape)
                factor = factor[..., None] * np.maximum(played, least)
            factors[player, name] = np.maximum(factor, least) if pace.by_period else factor
        return self.pack(factors)
