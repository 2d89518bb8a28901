"""What is known of the firms' policies: an estimate for each history that has been seen.

A history is the market's last `length` states as one number, with the latest as its lowest digit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.evaluation.repeated import RepeatedEvaluator
from restpoint.games.tabular.repeated import RepeatedGame
from restpoint.results.wording import listing
from restpoint.verbs.audit.evidence.estimate import PolicyEstimate


@dataclass(frozen=True)
class Known:
    evaluator: RepeatedEvaluator
    length: int
    histories: Indexes  # rising; in each, every firm that moves has been seen to choose
    firms: Sequence[PolicyEstimate]  # whose states are the positions in `histories`

    @property
    def model(self) -> RepeatedGame:
        return self.evaluator.model

    @cached_property
    def states(self) -> Indexes:
        """[history]: its latest state."""
        return self.histories % self.model.state_count

    @cached_property
    def visits(self) -> Indexes:
        """[history]: the fewest choices seen of any firm that moves in it."""
        choices = np.array([firm.counts.sum(axis=1) for firm in self.firms])
        most = np.iinfo(np.intp).max
        return np.asarray(choices.min(axis=0, where=self.model.moves[:, self.states], initial=most))

    def position(self, histories: Indexes) -> Indexes:
        """Each one's position among those seen, or -1."""
        places = np.searchsorted(self.histories, histories)
        return np.where(np.append(self.histories, -2)[places] == histories, places, -1)

    def following(self, seen: Indexes, next_states: Indexes) -> Indexes:
        """The histories that these next states make of those at the positions `seen`."""
        count = self.model.state_count
        return self.histories[seen] % count ** (self.length - 1) * count + next_states

    def chances(self, seen: Indexes, random: np.random.Generator | None = None) -> list[Array]:
        """[firm][history, action]: the best estimate, or with `random` a resampled one."""
        found = []
        for firm, moves in zip(self.firms, self.model.moves[:, self.states[seen]], strict=True):
            own = firm.resampled(seen, random) if random else firm.likeliest(seen)
            own[~moves] = np.arange(own.shape[1]) == 0  # which leaves its price as it stands
            found.append(own)
        return found

    def described(self, seen: Indexes) -> list[str]:
        """Each history in words: the firms' prices, from the oldest period to the latest."""
        model, texts = self.model, []
        ages = model.state_count ** np.arange(self.length)[::-1]
        states = self.histories[seen, None] // ages % model.state_count
        depths = range(model.space.depth)[::-1]
        prices = np.stack([model.levels[0][model.space.signal(age)] for age in depths], axis=1)
        for own in states:
            periods = prices[own].reshape(-1, len(model.players))
            spells = groupby(listing([f"{price:.4g}" for price in row]) for row in periods)
            lengths = [(told, len([*same])) for told, same in spells]
            text = ", then ".join(told + f" for {k} periods" * (k > 1) for told, k in lengths)
            if model.cost_shocks is not None:
                shifts = dict.fromkeys(f"{shift:+.4g}" for shift in model.cost_shocks[own[-1]])
                text += f", cost {' and '.join(shifts)}"
            texts.append(
                text
                + (f", phase {model.space.phase[own[-1]]}" if model.space.clock.phases > 1 else "")
            )
        return texts


def with_earlier(codes: Indexes, length: int, count: int) -> Indexes:
    """[period]: its last `length` codes, each below `count`, as one number; -1 if any is -1."""
    found = codes.copy()
    for age in range(1, length):
        older = np.append([-1] * age, codes)[: len(codes)]
        found = np.where((found < 0) | (older < 0), -1, found + older * count**age)
    return found
