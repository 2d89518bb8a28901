"""Every Nash equilibrium of a two-player normal-form game, degenerate or not.

An extreme equilibrium is a pair of vertices of the players' best-response polytopes, such that each
player mixes only best replies to the other. Extreme equilibria that share a mix are joined by a
segment of equilibria, and such segments link every connected set (Avis, Rosenberg, Savani and von
Stengel, 2010).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.dynamics.sets import RestSet, in_order
from restpoint.games.tabular.dense import padded
from restpoint.solvers.tabular.polytope import Integers, Vertices, vertices
from restpoint.solvers.tabular.whole_payoffs import whole_payoffs

# Work is vertices times payoffs. This is enough for the 24,752 vertices that a polytope of a
# 12 x 12 game can have, even in whole numbers.
MOST_WORK = 64_000_000
_LITTLE_WORK = 1_000_000
_HOPELESS = math.comb(34, 17)  # pairs of supports; a larger game gets only a little work
_MOST_EQUILIBRIA = 25_000
_BATCH_ENTRIES = 4_000_000
_TIE = 1e-9
_SAMPLES = 64  # of each continuum, besides its extreme equilibria


@dataclass(frozen=True)
class Equilibria:
    """The extreme equilibria of a game."""

    tables: tuple[Array, Array]  # positive payoffs, [row, column], with the game's best replies
    rows: Array  # [mix, action]: player 1's mixes
    columns: Array
    pairs: Indexes  # [equilibrium, player]: the positions of its mixes
    regular: Mask  # [equilibrium]: whether every best reply is played
    complete: bool

    @cached_property
    def points(self) -> Array:
        """[equilibrium, coordinate]: the equilibria as flattened policies."""
        return self._flat(self.rows[self.pairs[:, 0]], self.columns[self.pairs[:, 1]])

    def sets(self) -> list[RestSet]:
        """The isolated equilibria and the connected sets of them."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        ends = self.pairs[:, 0], len(self.rows) + self.pairs[:, 1]
        size = len(self.rows) + len(self.columns)
        graph = coo_array((np.ones(len(self.pairs)), ends), shape=(size, size))
        labels = connected_components(graph, directed=False)[1][ends[0]]
        parts = (np.flatnonzero(labels == label) for label in np.unique(labels))
        return in_order(
            RestSet(self.points[part], self._index(part[0]))
            if len(part) == 1
            else RestSet(self._members(part), None)
            for part in parts
        )

    def _flat(self, rows: Array, columns: Array) -> Array:
        actions = max(self.tables[0].shape)
        return np.hstack([padded(rows, actions), padded(columns, actions)])

    def _index(self, position: int) -> int | None:
        """Shapley's index, from the payoffs among the actions played."""
        if not self.regular[position]:
            return None
        row, column = self.pairs[position]
        played = np.ix_(self.rows[row] > 0, self.columns[column] > 0)
        signs = [np.linalg.slogdet(table[played]).sign for table in self.tables]
        return int((-1) ** (played[0].size + 1) * signs[0] * signs[1])

    def _members(self, part: Indexes) -> Array:
        """A central equilibrium of a connected set, its extreme ones, and a sample of the rest."""
        (ours, row), (theirs, column) = (
            np.unique(own, return_inverse=True) for own in self.pairs[part].T
        )
        linked = np.zeros((len(ours), len(theirs)), dtype=np.float32)
        linked[row, column] = 1
        # If each of some rows' mixes goes with each of some columns' mixes, so do their blends.
        partners = np.vstack([linked, _common(linked.T, linked.T)])
        weights = [_common(partners, linked), partners]
        random = np.random.default_rng(0)
        drawn = random.integers(len(partners), size=_SAMPLES)
        blends = []
        for own, mixes in zip(weights, (self.rows[ours], self.columns[theirs]), strict=True):
            both = np.vstack([own, own[drawn] * random.exponential(size=own[drawn].shape)])
            blends.append(both @ mixes / both.sum(axis=1, keepdims=True))
        centres, sample = np.split(self._flat(*blends), [len(partners)])
        gaps = np.linalg.norm(centres - self.points[part].mean(axis=0), axis=1)
        return np.vstack([centres[gaps.round(9).argmin()], self.points[part], sample])


def _common(chosen: Array, linked: Array) -> Array:
    """[choice, row of `linked`]: 1 where the row is linked to every column that is chosen."""
    return (chosen @ (1 - linked.T) == 0).astype(np.float32)


def extreme_equilibria(payoffs: Array, work: int = MOST_WORK) -> Equilibria:
    """The equilibria of [player, row, column]; past the limit of `work`, some of small support."""
    first, second = whole_payoffs(payoffs[0]), whole_payoffs(payoffs[1].T)
    doubt = max(first.doubt, second.doubt)
    tables = [first.table, second.table]  # [own action, rival's action]
    kept = _undominated(tables, doubt)
    if math.comb(len(kept[0]) + len(kept[1]), len(kept[0])) > _HOPELESS:
        work = min(work, _LITTLE_WORK)
    found: dict[int, Vertices] = {}
    for player in sorted((0, 1), key=lambda player: len(kept[player])):
        rival = 1 - player
        found[player] = _mixes(tables[rival], kept[rival], kept[player], work)
        if found[player].complete:  # an action that is never a best reply is never played
            kept[rival] = np.flatnonzero((found[player].regrets <= doubt).any(axis=0))
        else:
            work = min(work, _LITTLE_WORK)
    # Both are [vertex, (row, column)]. In an equilibrium, one of the two is 0 in each place.
    ours = np.hstack([found[0].mixes, found[0].regrets])
    theirs = np.hstack([found[1].regrets, found[1].mixes])
    pairs = _complementary(ours > doubt, theirs > doubt, len(tables[0]))
    within_limits = found[0].complete and found[1].complete and len(pairs) <= _MOST_EQUILIBRIA
    pairs = pairs[:_MOST_EQUILIBRIA]
    entries = np.array([ours[pairs[:, 0]], theirs[pairs[:, 1]]])
    is_sure = first.faithful and second.faithful and not entries[entries <= doubt].any()
    return Equilibria(
        tables=(tables[0].astype(float), tables[1].T.astype(float)),
        rows=found[0].mixes,
        columns=found[1].mixes,
        pairs=pairs,
        regular=entries.any(axis=0).all(axis=1),
        complete=within_limits and is_sure,
    )


def _undominated(tables: list[Integers], doubt: float) -> list[Indexes]:
    """Each player's actions that survive the repeated removal of strictly dominated ones."""
    kept = [np.arange(len(table)) for table in tables]
    payoffs = [table.astype(np.int64) for table in tables]
    while True:
        before = sum(map(len, kept))
        for player, own in enumerate(payoffs):
            margin, own = int(doubt * own.max()), own[np.ix_(kept[player], kept[1 - player])]
            beaten = [((own - row).min(axis=1) > margin).any() for row in own]
            kept[player] = kept[player][np.logical_not(beaten)]
        if sum(map(len, kept)) == before:
            return kept


def _mixes(table: Integers, rows: Indexes, columns: Indexes, work: int) -> Vertices:
    """The vertices of a part of the table, with a place for each action that is left out."""
    part = table[np.ix_(rows, columns)]
    found = vertices(part, work // part.size)
    mixes = np.zeros((len(found.mixes), table.shape[1]))
    regrets = np.ones((len(found.mixes), table.shape[0]))
    mixes[:, columns], regrets[:, rows] = found.mixes, found.regrets
    return Vertices(mixes, regrets, found.complete)


def _complementary(first: Mask, second: Mask, rows: int) -> Indexes:
    """[pair, 2]: the positions of vertices, one from each, that are nowhere both positive.

    Ordinary vertices are positive in as many places as the rival has actions. Two of them pair only
    if they are opposites, so they are looked up.
    """
    ordinary = first.sum(axis=1) == first.shape[1] - rows, second.sum(axis=1) == rows
    opposites = {(~second[k]).tobytes(): k for k in np.flatnonzero(ordinary[1]).tolist()}
    tried = ((k, opposites.get(first[k].tobytes())) for k in np.flatnonzero(ordinary[0]).tolist())
    pairs = [
        np.array([pair for pair in tried if pair[1] is not None], dtype=np.intp).reshape(-1, 2)
    ]
    everyone = np.ones(len(second), dtype=bool)
    for ours, theirs in ((~ordinary[0], everyone), (ordinary[0], ~ordinary[1])):
        found = _disjoint(first[ours], second[theirs])
        places = np.flatnonzero(ours)[found[:, 0]], np.flatnonzero(theirs)[found[:, 1]]
        pairs.append(np.column_stack(places))
    return np.concatenate(pairs)


def _disjoint(first: Mask, second: Mask) -> Indexes:
    """The same pairs, by comparing each row with each, until there are too many to list."""
    size, across = max(1, _BATCH_ENTRIES // max(1, len(second))), second.T.astype(np.float32)
    pairs = [np.empty((0, 2), dtype=np.intp)]
    for start in range(0, len(first), size):
        shared = first[start : start + size].astype(np.float32) @ across
        pairs.append(np.argwhere(shared == 0) + np.array([start, 0]))
        if sum(map(len, pairs)) > _MOST_EQUILIBRIA:
            break
    return np.concatenate(pairs)


def join_components(tables: Array, sets: list[RestSet]) -> list[RestSet]:
    """Merges sets of equilibria where player 1's mix in one goes with player 2's in another.

    This serves a search where the enumeration is not complete. Both `tables` range over about 1.
    """
    from scipy.sparse.csgraph import connected_components

    owners = np.repeat(np.arange(len(sets)), [len(found.members) for found in sets])
    mixes = np.concatenate([found.members for found in sets]).reshape(len(owners), 2, -1)
    first, second = np.nonzero(
        _are_equilibria(tables, *(mixes[:, i, : tables.shape[1 + i]] for i in (0, 1)))
    )
    linked = np.zeros((len(sets), len(sets)), dtype=bool)
    linked[owners[first], owners[second]] = True
    count, labels = connected_components(linked, directed=False)
    groups = [[sets[k] for k in np.flatnonzero(labels == label)] for label in range(count)]
    return [
        RestSet(np.concatenate([found.members for found in group]), None) if group[1:] else group[0]
        for group in groups
    ]


def _are_equilibria(tables: Array, rows: Array, columns: Array) -> Mask:
    """[mix of rows, mix of columns]: whether neither plays an action that is not best."""

    def worse(payoffs: Array) -> Mask:
        return payoffs < payoffs.max(axis=1, keepdims=True) - _TIE

    ours = np.hstack([rows > _TIE, worse(rows @ tables[1])], dtype=np.float32)
    theirs = np.hstack([worse(columns @ tables[0].T), columns > _TIE], dtype=np.float32)
    return ours @ theirs.T == 0
