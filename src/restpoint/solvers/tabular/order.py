"""A standard order of a finite game's players, states and actions, found from its numbers alone.

A search from random starts finds what its starts lead to. In the standard order the starts are the
same however the user listed the game, and so is the answer.

Actions are ranked by colour refinement: each is scored by the payoffs and ranks that surround it,
and equal ranks split by score until none does. Actions that still tie are almost always alike under
a symmetry of the game, so any one may go first, and then the refinement goes on.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.games.tabular.dense import DenseGame

_EQUAL = 1e-6  # between scores; well above what a shift of payoffs by 1e7 ranges leaves in them
_MOST_SCORINGS = 64  # after these, actions that tie keep the user's order
_WORK = 20_000_000  # entries of tables, over all scorings
_MOST_ORDERS = 6


@dataclass(frozen=True)
class Order:
    """For each new position, the old one."""

    players: Indexes
    states: Indexes
    actions: Indexes  # [new player, new state, new action]; padding stays last

    @classmethod
    def by_rank(cls, ranks: Array) -> Order:
        """The order of ranks [player, state, action]. Players and states rank as first actions."""
        players, states = (ranks.min(axis=(axis, 2)).argsort(kind="stable") for axis in (1, 0))
        return cls(players, states, ranks[players][:, states].argsort(kind="stable"))

    @cached_property
    def _positions(self) -> Indexes:
        places = self.players[:, None, None], self.states[:, None], self.actions
        return np.ravel_multi_index(places, self.actions.shape).ravel()

    def applied(self, points: Array) -> Array:
        """[..., coordinate]: flattened policies, from the old order to the new."""
        return points[..., self._positions]

    def undone(self, points: Array) -> Array:
        """[..., coordinate]: flattened policies, from the new order to the old."""
        return points[..., self._positions.argsort()]

    def game(self, model: DenseGame) -> DenseGame:
        """The same game in the new order."""
        return DenseGame(
            players=tuple(model.players[player] for player in self.players),
            states=tuple(model.states[state] for state in self.states),
            actions=tuple(
                tuple(
                    tuple(
                        model.actions[player][state][k] for k in own[: model.counts[player, state]]
                    )
                    for state, own in zip(self.states, by_state, strict=True)
                )
                for player, by_state in zip(self.players, self.actions, strict=True)
            ),
            payoffs=self._tables(model.payoffs[self.players]),
            transitions=self._tables(model.transitions[self.states]),
            discount=model.discount[self.players],
        )

    def _tables(self, tables: Array) -> Array:
        """Reorders all but the first axis of [table, state, a1, ..., aN]."""
        tables = tables[:, self.states].transpose(0, 1, *(2 + self.players))
        for player, own in enumerate(self.actions):
            positions = _along(own, player, tables.shape[1:])[None]
            tables = np.take_along_axis(tables, positions, 2 + player)
        return np.ascontiguousarray(tables)


def standard_orders(model: DenseGame, traits: Array) -> list[Order]:
    """The standard order, and in a symmetric game others that put another player first.

    `traits`, [player, state, action], are numbers of about 1 that tell the learners apart.
    """
    ranks = _Ranking(model, traits).refined(np.zeros(model.allowed.sum(), dtype=np.intp))
    owners = np.nonzero(model.allowed)[0]
    alike = np.flatnonzero(ranks == 0)
    firsts = alike[np.unique(owners[alike], return_index=True)[1]][:_MOST_ORDERS]
    return [_Ranking(model, traits).order(_put_first(ranks, first)) for first in firsts]


class _Ranking:
    """Ranks are [action that exists], in the order of `model.allowed`, and count from 0."""

    def __init__(self, model: DenseGame, traits: Array) -> None:
        self._model = model
        self._traits = traits + 3 * model.discount[:, None, None]
        self._payoffs = [
            (own - middle) / (spread or 1.0)
            for own, middle, spread in zip(
                model.payoffs, model.middle, model.payoff_range, strict=True
            )
        ]
        work = model.payoffs.size + model.transitions.size // 10
        self._scorings_left = int(np.clip(_WORK // work, 2, _MOST_SCORINGS))

    def order(self, ranks: Indexes) -> Order:
        ranks = self.refined(ranks)
        while self._scorings_left and (tied := np.bincount(ranks)[ranks] > 1).any():
            ranks = self.refined(_put_first(ranks, np.flatnonzero(ranks == ranks[tied].min())[0]))
        whole = np.full(self._model.shape, np.inf)
        whole[self._model.allowed] = ranks
        return Order.by_rank(whole)

    def refined(self, ranks: Indexes) -> Indexes:
        while self._scorings_left and ranks.max() + 1 < len(ranks):
            self._scorings_left -= 1
            scores = self._scores(ranks)
            ranked = np.lexsort((scores, ranks))
            splits = (np.diff(ranks[ranked]) > 0) | (np.diff(scores[ranked]) > _EQUAL)
            if splits.sum() == ranks.max():
                break
            ranks = np.append(0, splits.cumsum())[ranked.argsort()]
        return ranks

    def _scores(self, ranks: Indexes) -> Array:
        """Any smooth function of the surroundings will do, if different ones seldom score alike."""
        model, labels = self._model, np.zeros(self._model.shape)
        labels[model.allowed] = np.cos((1.0 + ranks) ** 2 + self._traits[model.allowed])
        of_states, of_players = np.sin(labels.sum(axis=(0, 2))), np.sin(labels.sum(axis=(1, 2)))
        cells = np.tensordot(2 + of_states, model.transitions, axes=1)
        for player, payoffs in enumerate(self._payoffs):
            own = _along(labels[player], player, cells.shape)
            cells = cells + np.sin(2 * payoffs + own + of_players[player])
        scores = labels + of_states[:, None] / 3 + of_players[:, None, None] / 7
        for player, payoffs in enumerate(self._payoffs):
            rivals = tuple(axis for axis in range(1, cells.ndim) if axis != 1 + player)
            totals = (np.cos(cells + 3 * payoffs) * model.playable).sum(axis=rivals)
            counts = np.maximum(model.playable.sum(axis=rivals), 1)
            scores[player, :, : totals.shape[1]] += totals / counts
        return scores[model.allowed]


def _put_first(ranks: Indexes, action: int) -> Indexes:
    """The ranks with this action ahead of those that tie with it."""
    doubled = 2 * ranks + (np.arange(len(ranks)) != action)
    return np.unique(doubled, return_inverse=True)[1]


def _along[T: (Array, Indexes)](own: T, player: int, shape: tuple[int, ...]) -> T:
    """A player's [state, action], shaped to broadcast over a table of this shape."""
    sizes = [size if axis in (0, 1 + player) else 1 for axis, size in enumerate(shape)]
    return own[:, : shape[1 + player]].reshape(sizes)
