"""Pure equilibria of a finite game, by best-reply iteration from many starts.

A pure profile is [..., player, state], the number of each action. From each start the players reply
all at once, and also in turn with each of them first. A player keeps an action that ties for best,
so every pure equilibrium is a fixed point. Later starts are equilibria with a few actions changed,
since the equilibria of a stochastic game often differ only in a few states.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from restpoint.core.arrays import Array, Indexes
from restpoint.games.tabular.dense import DenseGame
from restpoint.solvers.tabular.decisions import best_replies, improve

_TIE = 1e-10  # as a share of the stakes
_WORK = 3_000_000  # entries of the players' decision problems, over the starts of one round
_MOST_STARTS = 1500
_MOST_ROUNDS, _QUIET_ROUNDS = 12, 2
_MOST_REPLIES = 24  # in one iteration
_ENOUGH = 2000


def pure_equilibria(model: DenseGame) -> Array:
    """[equilibrium, player, state, action]: those that the iteration reaches."""
    players, states, actions = model.shape
    random = np.random.default_rng(2)
    count = int(np.clip(_WORK // (players * states**2 * actions), 4, _MOST_STARTS))
    count = int(min(count, np.exp(min(np.log(model.counts).sum() + 1, 20))))
    found = np.empty((0, players, states), dtype=np.intp)
    seen: list[set[bytes]] = [set() for _ in range(players + 1)]
    quiet = 0
    for _ in range(_MOST_ROUNDS):
        before = len(found)
        starts = np.concatenate([*_starts(model, found, random, count // 4)])
        found = np.unique(np.concatenate([found, *_iterate(model, starts, seen)]), axis=0)
        quiet = quiet + 1 if len(found) == before else 0
        if quiet >= _QUIET_ROUNDS or len(found) >= _ENOUGH:
            break
    return np.eye(actions)[found]


def _starts(model: DenseGame, known: Indexes, random: Generator, count: int) -> Iterator[Indexes]:
    """Random profiles, best replies to mixed policies, and profiles near the known equilibria."""

    def drawn() -> Indexes:
        return random.integers(model.counts, size=(count, *model.counts.shape))

    yield drawn()
    few = max(1, min(count // 2, _WORK // model.transitions.size))
    yield best_replies(model, model.draw(random, few, 0.3))[0].argmax(axis=-1)
    # Conventions such as a focal price take one action in many states.
    habits = model.draw(random, count, 0.15)[:, :1, :1].cumsum(axis=-1)
    habitual = (habits < random.random((count, *model.counts.shape, 1))).sum(axis=-1)
    yield habitual % model.counts
    if len(known):
        for _ in range(2):
            first, second = known[random.integers(len(known), size=(2, count))]
            chance = random.uniform(0.5, 4, (count, 1, 1)) / (model.counts > 1).sum()
            blended = np.where(random.random(first.shape) < chance, second, first)
            yield np.where(random.random(first.shape) < chance, drawn(), blended)


def _iterate(model: DenseGame, starts: Indexes, seen: list[set[bytes]]) -> Iterator[Indexes]:
    """The fixed points that are reached. A path ends where an earlier one has been.

    `seen` has the profiles from which each player has replied in turn, and then all at once.
    """
    players = len(model.players)
    profiles = [starts] * (players + 1)
    for _ in range(_MOST_REPLIES):
        profiles = [_unseen(*pair) for pair in zip(profiles, seen, strict=True)]
        if not any(map(len, profiles)):
            return
        together = profiles[-1]
        at_once, in_turn, content = together.copy(), list[Indexes](), []
        for player, before in enumerate(profiles[:-1]):
            replies = _reply(model, player, np.concatenate([before, together]))
            after = before.copy()
            after[:, player], at_once[:, player] = np.split(replies, [len(before)])
            in_turn.insert((player + 1) % players, after)
            content.append(after[(after == before).all(axis=(1, 2))])
        yield together[(at_once == together).all(axis=(1, 2))]
        # Where one player is content, the replies of all at once show whether the rest are too.
        profiles = [*in_turn, np.concatenate([at_once, *content])]


def _unseen(profiles: Indexes, seen: set[bytes]) -> Indexes:
    """The profiles that are not yet in `seen`, to which they are added."""
    keys = (profile.tobytes() for profile in profiles)
    new = {key: position for position, key in enumerate(keys) if key not in seen}
    seen.update(new)
    return profiles[[*new.values()]]


def _reply(model: DenseGame, player: int, profiles: Indexes) -> Indexes:
    """[profile, state]: the player's best reply."""
    others = [profiles[:, j] for j in range(len(model.players)) if j != player]
    cells = (np.arange(len(model.states)), *others)
    payoffs = np.moveaxis(model.payoffs[player], 1 + player, -1)[cells]
    moves = np.moveaxis(model.transitions, (2 + player, 0), (-2, -1))[cells]
    payoffs = np.where(model.allowed[player, :, : payoffs.shape[-1]], payoffs, -np.inf)
    tie = _TIE * model.stakes[player]
    return improve(payoffs, model.discount[player] * moves, profiles[:, player], tie)[0]
