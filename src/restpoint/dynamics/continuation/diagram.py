"""Every branch of rest points that searches, and switching at events, lead to."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.continuation.events import Arc, Cause, Event, Kind
from restpoint.dynamics.continuation.family import Family, Node
from restpoint.dynamics.continuation.walk import End, coincide, walk
from restpoint.dynamics.field import width
from restpoint.dynamics.newton import ROOT, find_roots
from restpoint.dynamics.search import Search
from restpoint.dynamics.sets import SINGULAR, distinct, regularity
from restpoint.dynamics.system import System

MOST_BRANCHES = 120
_MOST_EXTRA_SEARCHES = 6
_SIDE = 3e-4  # how far from an event its branches are looked for
_SAME_SHARE, _SAME_POINT = 2e-5, 5e-3  # events nearer than this are one


class Branch(NamedTuple):
    nodes: list[Node]
    ends: tuple[End, End]
    events: list[Event]

    def reversed(self) -> Branch:
        return Branch(self.nodes[::-1], (self.ends[1], self.ends[0]), self.events)

    def beside(self, place: Array) -> Iterator[tuple[Arc, Array]]:
        """The arcs that pass near a place, each with a guess of its point abreast of it."""
        places = np.array([node.place for node in self.nodes])
        chords, offsets = np.diff(places, axis=0), place - places[:-1]
        squares = (chords**2).sum(axis=1)
        times = np.clip((offsets * chords).sum(axis=1) / (squares + 1e-300), 0, 1)
        misses = ((offsets - times[:, None] * chords) ** 2).sum(axis=1)
        for k in np.flatnonzero(misses < 0.04 * squares):
            arc = Arc(self.nodes[k], self.nodes[k + 1])
            guess = arc.guess(times[k])
            yield arc, guess + arc.chord * (arc.chord @ (place - guess)) / squares[k]

    def meets(self, seen: list[Event]) -> bool:
        """Whether it has this event, or crosses this branch point with no change of its own."""
        place = seen[0].node.place
        return any(event.node in self.nodes for event in seen) or (
            seen[0].kind == Kind.BRANCH
            and any(np.abs(guess - place).max() < 1e-3 for _, guess in self.beside(place))
        )


class Diagram(NamedTuple):
    branches: list[Branch]  # the longest first, each from its lower end
    events: list[list[Event]]  # by parameter; each as every branch through it saw it
    residuals: dict[Node, float]  # on the most exact field
    unfollowed: list[float]  # shares with a continuum or a degenerate rest point
    in_doubt: bool  # whether there is positive evidence that a branch is missing
    searched: int


def trace(at: Callable[[float], System], stations: Array, searched: Sequence[float]) -> Diagram:
    """`stations` rise from 0 to 1. Rest points are searched for at those in `searched`."""
    searches = {share: at(share).search().search for share in searched}
    version, exact = max(search.version for search in searches.values()), len(at(0.0).fields) - 1
    diagram = _Tracer(Family(at, version), stations, searches).run()
    if version != exact and max(diagram.residuals.values(), default=0) > ROOT:
        return _Tracer(Family(at, exact), stations, searches).run()
    return diagram


@dataclass
class _Tracer:
    family: Family
    stations: Array
    searches: dict[float, Search]
    branches: list[Branch] = field(default_factory=list)
    events: list[list[Event]] = field(default_factory=list)
    residuals: dict[Node, float] = field(default_factory=dict)
    by_share: dict[float, list[Node]] = field(default_factory=lambda: defaultdict(list))

    def run(self) -> Diagram:
        for share in self.searches:
            self._follow(self._seeds(share))
        for _ in range(_MOST_EXTRA_SEARCHES):
            if not (short := [share for share in self._unbalanced() if share not in self.searches]):
                break
            share = short[len(short) // 2]
            self.searches[share] = self.family.at(share).search().search
            self._follow(self._seeds(share))
        branches = [
            branch if branch.nodes[0].share <= branch.nodes[-1].share else branch.reversed()
            for branch in self._joined()
        ]
        in_doubt = len(self.branches) >= MOST_BRANCHES or not all(
            search.settled for search in self.searches.values()
        )
        return Diagram(
            sorted(branches, key=_rank),
            sorted(
                filter(self._matters, self.events),
                key=lambda seen: seen[0].node.place[::-1].round(6).tolist(),
            ),
            self.residuals,
            sorted(filter(self._leaves_some, self.searches)),
            in_doubt or bool(self._unbalanced()),
            len(self.searches),
        )

    def _matters(self, seen: list[Event]) -> bool:
        """Not where the field changes its form at an end, such as temperature 0. Nor where only
        the box has a kink, which puts one in every curve of shares of that box.
        """
        kind, node, cause, *_ = seen[0]
        if kind != Kind.BOUNDARY:
            return True
        if not 2e-6 < node.share < 1 - 2e-6:
            return False
        if cause != Cause.KINK or len(seen) != 2:
            return True
        sides = [
            self.family.field(share)
            for share in np.clip(node.share + _SAME_SHARE * np.arange(-1, 2), 0, 1)
        ]
        bend = np.abs(np.diff([[side.lower, side.upper] for side in sides], 2, axis=0)) / width(
            sides[1]
        )
        alike = abs(node.reading.relative_leading - seen[1].node.reading.relative_leading) < 1e-3
        return not (alike and bend.max() > 1e-3 * _SAME_SHARE)

    def _seeds(self, share: float) -> Array:
        roots = [rest.point for rest in self.searches[share].sets if not rest.is_continuum]
        return self._regular(np.reshape(roots, (-1, len(self.family.field(share).lower))), share)

    def _regular(self, roots: Array, share: float) -> Array:
        least, _ = regularity(self.family.field(share), roots)
        return self.family.places(roots[least >= SINGULAR], share)

    def _leaves_some(self, share: float) -> bool:
        """Whether the search here found a continuum, or a point that no branch comes near."""
        nodes = [node.place for node in self.residuals if abs(node.share - share) < _SAME_SHARE]
        return any(
            rest.is_continuum
            or not nodes
            or np.abs(nodes - self.family.places(rest.point[None], share)).max(axis=1).min() > 0.01
            for rest in self.searches[share].sets
        )

    def _unbalanced(self) -> list[float]:
        """Stations at which the indexes do not sum to 1, where the searches say that they must."""
        if not any(search.index_sum == 1 for search in self.searches.values()):
            return []
        events = np.array([seen[0].node.share for seen in self.events])
        return [
            share
            for share in self.stations.tolist()
            if not (np.abs(events - share) < _SAME_SHARE).any()
            and sum(node.index for node in self.by_share[share]) != 1
            and (share not in self.searches or self.searches[share].index_sum is not None)
        ]

    def _follow(self, seeds: Array) -> None:
        waiting = deque(seeds)
        while waiting and len(self.branches) < MOST_BRANCHES:
            seed = waiting.popleft()
            if self._is_on_a_branch(seed) or not (branch := self._through(seed)):
                continue
            if End.MERGES in branch.ends and all(
                self._is_known(other) for other in branch.nodes if other.share in self.stations
            ):
                continue
            self.branches.append(branch)
            for node in branch.nodes[branch.ends[0] == End.CLOSED :]:
                self.by_share[node.share].append(node)
            self.residuals |= {node: self._residual(node) for node in branch.nodes}
            for event in branch.events:
                if self._is_new(event) and event.kind in (Kind.BRANCH, Kind.BOUNDARY):
                    waiting.extend(self._exits(event.node))
            for end, node in zip(branch.ends, (branch.nodes[0], branch.nodes[-1]), strict=True):
                if end == End.STALLED:
                    waiting.extend(self._exits(node))

    def _is_known(self, node: Node) -> bool:
        return any(coincide(node, other) for other in self.by_share[node.share])

    def _through(self, seed: Array) -> Branch | None:
        if not (start := self.family.correct(seed, np.eye(len(seed))[-1], 1e-3, held=True)):
            return None
        up = walk(start, self.stations, self._is_known)
        if up.end == End.CLOSED:
            first = next(k for k, other in enumerate(up.nodes) if coincide(other, up.nodes[-1]))
            return Branch(up.nodes[first:], (up.end, up.end), _among(up.events, up.nodes[first:]))
        down = walk(replace(start, tangent=-start.tangent), self.stations, self._is_known)
        turned = {other: _turned(other) for other in down.nodes[1:]} | {down.nodes[0]: start}
        events = [event._replace(node=turned[event.node]) for event in down.events] + up.events
        nodes = [turned[other] for other in down.nodes[:0:-1]] + up.nodes
        return Branch(nodes, (down.end, up.end), events)

    def _residual(self, node: Node) -> float:
        exact = self.family.at(node.share).fields[-1]
        return float(np.abs(exact.equations(node.root[None]).residual / width(exact)).max())

    def _is_new(self, event: Event) -> bool:
        if (seen := self._event_at(event.node, event.kind)) is None:
            self.events.append([event])
            return True
        seen.append(event)
        # A branch that goes through an event places it better than one that turns there.
        seen.sort(
            key=lambda event: (event.cause == Cause.KINK, event.ends, self.residuals[event.node])
        )
        return False

    def _event_at(self, node: Node, kind: Kind) -> list[Event] | None:
        for seen in self.events:
            gap = np.abs(seen[0].node.place - node.place)
            near = gap[-1] < _SAME_SHARE and gap.max() < _SAME_POINT
            if near and (seen[0].kind == Kind.HOPF) == (kind == Kind.HOPF):
                return seen
        return None

    def _is_on_a_branch(self, seed: Array) -> bool:
        if any(np.abs(other.place - seed).max() < 1e-6 for other in self.by_share[float(seed[-1])]):
            return True
        for arc, guess in (other for branch in self.branches for other in branch.beside(seed)):
            node = self.family.correct(guess, arc.chord / arc.length, 0.3 * arc.length, held=False)
            if node and np.abs(node.place - seed).max() < 1e-5:
                return True
        return False

    def _exits(self, node: Node) -> Iterator[Array]:
        """Rest points close by on either side, from starts along the flattest directions."""
        _, sizes, directions = np.linalg.svd(self.family.equations(node.place)[1])
        flat = directions[sizes < 1e-3] if sizes[-1] < 1e-3 else directions
        random, count = np.random.default_rng(0), 12 * min(len(flat), 5) ** 2
        moves = random.normal(size=(count, len(flat))) @ flat
        moves *= np.geomspace(_SIDE / 3, 0.15, count)[:, None] / np.abs(moves).max(axis=1)[:, None]
        for share in np.clip([node.share - _SIDE, node.share + _SIDE], 0, 1).tolist():
            near = self.family.field(share)
            starts = near.lower + (node.place[:-1] + np.vstack([moves, -moves])) * width(near)
            roots, found = find_roots(near, starts)
            yield from self._regular(distinct(near, roots[found]), share)

    def _unstalled(self, branch: Branch) -> Branch:
        """A curve may stall at an event that another was able to name."""
        ends = list(branch.ends)
        for side, node in enumerate((branch.nodes[0], branch.nodes[-1])):
            if ends[side] == End.STALLED and (seen := self._event_at(node, Kind.BOUNDARY)):
                seen.append(seen[0]._replace(node=node, ends=True))
                ends[side] = End.EVENT
        return branch._replace(ends=(ends[0], ends[1]))

    def _joined(self) -> list[Branch]:
        """Two curves that end at one corner are one branch."""
        branches = [*map(self._unstalled, self.branches)]
        for seen in self.events:
            corners = [event.node for event in seen if event.ends and event.kind == Kind.BOUNDARY]
            owners = [
                branch
                for branch in branches
                if branch.nodes[0] in corners or branch.nodes[-1] in corners
            ]
            if len(corners) == 2 and len(owners) == 1 and len(owners[0].nodes) > 1:
                loop = owners[0]._replace(ends=(End.CLOSED, End.CLOSED))
                branches = [loop if branch is owners[0] else branch for branch in branches]
            elif len(corners) == len(owners) == 2:
                first, second = (
                    owner if owner.nodes[-1] in corners else owner.reversed() for owner in owners
                )
                nodes, ends = first.nodes + second.nodes[::-1], (first.ends[0], second.ends[0])
                branches = [
                    branch for branch in branches if not any(branch is own for own in owners)
                ]
                branches.append(Branch(nodes, ends, first.events + second.events))
        return branches


def _turned(node: Node) -> Node:
    turned = replace(node, tangent=-node.tangent)
    vars(turned).update({k: v for k, v in vars(node).items() if k != "tangent"})  # what it has read
    return turned


def _among(events: list[Event], nodes: list[Node]) -> list[Event]:
    return [seen for seen in events if seen.node in nodes]


def _rank(branch: Branch) -> list[float]:
    places = np.array([node.place for node in branch.nodes])
    return [
        -np.ptp(places[:, -1]).round(4),
        *places[0, ::-1][:1].round(4),
        *places.mean(axis=0).round(3),
    ]
