"""The play that a verdict needs of partly known policies: the path, and deviations from it.

Each draw of the policies has its own nodes, which are the histories that it reaches. All histories
that were never seen share one more row, which play does not leave.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from restpoint.core.arrays import Array, Indexes
from restpoint.solvers.chains import Sparse, long_run_shares
from restpoint.verbs.audit.evidence.known import Known

MOST_EDGES = 3_000_000


class TooMixedError(Exception):
    """The policies lead to more outcomes than can be listed."""


class Edges(NamedTuple):
    sources: Indexes  # nodes
    actions: Indexes  # of the firm that deviates, if one does
    targets: Indexes  # nodes, or -1 for a history that was never seen
    chances: Array


class Reach:
    """`starts` has each draw's first history, as a position among those seen."""

    def __init__(
        self, known: Known, starts: Indexes, random: np.random.Generator | None = None
    ) -> None:
        self.known, self.draws, self._random = known, len(starts), random
        model = known.model
        self._nodes = np.full((self.draws, len(known.histories)), -1, dtype=np.int32)
        self.draw_of, self.seen = np.empty((2, 0), dtype=np.intp)  # [node]
        self.chances = [np.empty((0, size)) for size in model.sizes]  # [firm][node, action]
        self.payoffs, self.best_payoffs = np.empty((2, 0, len(model.players)))  # [node, firm]
        self.unseen: set[int] = set()  # the histories that play came to
        self.edge_count = 0
        self._edges: list[Edges] = []
        firsts = self._nodes_of(np.arange(self.draws), starts)
        self._follow()
        chain, rows = self.chain(), self.rows()
        first = np.zeros(chain.shape[0])
        first[rows[firsts]] = 1
        shares = long_run_shares(chain, first.reshape(self.draws, -1))
        self.is_lost = shares.reshape(self.draws, -1)[:, -1] > 0  # [draw]: its path is not known
        self.path = np.flatnonzero((shares[rows] > 0) & ~self.is_lost[self.draw_of])  # nodes
        self.shares = shares[rows[self.path]]
        self.rewards = [self._rewards(firm) for firm in range(len(model.players))]
        self.deviations = [self._deviation(firm) for firm in range(len(model.players))]
        self._follow()

    @property
    def width(self) -> int:
        """The rows of each draw, of which the last stands for all that was never seen."""
        return int(np.bincount(self.draw_of).max()) + 1

    def rows(self) -> Indexes:
        """[node]: its row of the chain."""
        return (
            self.draw_of * self.width
            + pd.Series(self.draw_of).groupby(self.draw_of).cumcount().to_numpy()
        )

    def targets(self, edges: Edges, rows: Indexes) -> Indexes:
        """[edge]: the row that it leads to."""
        last = (self.draw_of[edges.sources] + 1) * self.width - 1
        return np.where(edges.targets < 0, last, rows[edges.targets])

    def chain(self) -> Sparse:
        edges = Edges(*map(np.concatenate, zip(*self._edges, strict=True)))
        rows, size = self.rows(), self.draws * self.width
        others = np.setdiff1d(np.arange(size), rows)
        places = (
            np.append(rows[edges.sources], others),
            np.append(self.targets(edges, rows), (others // self.width + 1) * self.width - 1),
        )
        return csr_array((np.append(edges.chances, np.ones(len(others))), places), (size, size))

    def _nodes_of(self, draws: Indexes, seen: Indexes) -> Indexes:
        """A history gets its node, and its draw of the policies, when play first comes to it."""
        is_new, count = (seen >= 0) & (self._nodes[draws, seen] < 0), self._nodes.shape[1]
        new_draws, new_seen = np.divmod(np.unique(draws[is_new] * count + seen[is_new]), count)
        self._nodes[new_draws, new_seen] = len(self.seen) + np.arange(len(new_seen))
        self.draw_of, self.seen = np.append(self.draw_of, new_draws), np.append(self.seen, new_seen)
        drawn = self.known.chances(new_seen, self._random)
        self.chances = [np.vstack(pair) for pair in zip(self.chances, drawn, strict=True)]
        return np.where(seen < 0, -1, self._nodes[draws, seen])

    def _follow(self) -> None:
        """Adds what follows each node under the policies, until no node is new."""
        model = self.known.model
        while len(nodes := np.arange(len(self.payoffs), len(self.seen))):
            places, _, profiles, chances = joint = self._joint(nodes)
            stages = model.stages[self.known.states[self.seen[nodes[places]]]]
            mean = csr_array((chances, (places, np.arange(len(places)))))
            self.payoffs = np.vstack([self.payoffs, mean @ model.rewards[stages, profiles]])
            best = mean @ model.best_rewards[stages, profiles]
            self.best_payoffs = np.vstack([self.best_payoffs, best])
            self._edges.append(self._moves(nodes, joint))

    def _joint(self, nodes: Indexes, firm: int = -1, actions: Any = None) -> tuple[Any, ...]:
        """[outcome]: a position in `nodes`, the firm's action, the profile, and its chance.

        The `firm` takes each of its `actions` [node, action] with certainty.
        """
        model, states = self.known.model, self.known.states[self.seen[nodes]]
        places, chances = np.arange(len(nodes)), np.ones(len(nodes))
        own = profiles = np.zeros(len(nodes), dtype=np.intp)
        for i, policy in enumerate(self.chances):
            weights = actions if i == firm else policy[nodes]
            if self.edge_count + np.count_nonzero(weights, axis=1)[places].sum() > MOST_EDGES:
                raise TooMixedError
            kept, chosen = np.nonzero((weights > 0)[places])
            places, own = places[kept], chosen if i == firm else own[kept]
            profiles = profiles[kept] + model.taken(i, states[places], chosen) * model.strides[i]
            chances = chances[kept] * weights[places, chosen]
        return places, own, profiles, chances

    def _moves(self, nodes: Indexes, joint: tuple[Any, ...]) -> Edges:
        known, (places, actions, profiles, chances) = self.known, joint
        seen = self.seen[nodes[places]]
        states, onward = known.model.successors(known.states[seen], profiles)
        weights = chances[:, None] * np.broadcast_to(onward, states.shape)
        outcomes, _ = possible = np.nonzero(weights)
        histories = known.following(seen[outcomes], states[possible])
        sources, reached = nodes[places[outcomes]], known.position(histories)
        self.unseen.update(np.unique(histories[reached < 0]).tolist())
        self.edge_count += len(sources)
        targets = self._nodes_of(self.draw_of[sources], reached)
        return Edges(sources, actions[outcomes], targets, weights[possible])

    def _rewards(self, firm: int) -> Array:
        """[path, action]: what the firm would earn at once; -inf if it has no such action."""
        model, states = self.known.model, self.known.states[self.seen[self.path]]
        allowed = model.allowed[firm, model.observed[firm, states], : model.sizes[firm]]
        allowed = allowed | (self.chances[firm][self.path] > 0)
        places, actions, profiles, chances = self._joint(self.path, firm, allowed)
        rewards = np.where(allowed, 0.0, -np.inf)
        earned = model.rewards[model.stages[states[places]], profiles, firm]
        np.add.at(rewards, (places, actions), chances * earned)
        return rewards

    def _deviation(self, firm: int) -> Edges:
        """From the path, by the firm's static best response and by its usual actions."""
        rewards = self.rewards[firm]
        is_best = np.arange(rewards.shape[1]) == rewards.argmax(axis=1)[:, None]
        actions = is_best | (self.chances[firm][self.path] > 0)
        return self._moves(self.path, self._joint(self.path, firm, actions))
