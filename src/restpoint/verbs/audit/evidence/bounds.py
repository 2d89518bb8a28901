"""The verdict that holds however the unseen states are filled in, across draws of the policies.

The exact audit is run twice on each draw. In the `lenient` case a firm that reaches an unseen
history earns the market's highest payoff for ever, and in the `harsh` case its lowest. Every way of
filling in the policies lies between the two. So if both give one verdict, all ways do.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from restpoint.core.arrays import Indexes
from restpoint.evaluation.play import Options, Play
from restpoint.verbs.audit.evidence.known import Known
from restpoint.verbs.audit.evidence.reach import MOST_EDGES, Reach, TooMixedError
from restpoint.verbs.audit.firm import Firm
from restpoint.verbs.audit.verdict import NOT_IDENTIFIED, verdicts

DRAWS = 200
AGREEMENT = 0.95  # the share of the draws that must give the verdict
_UNANIMOUS = 60  # slow draws stop here if all agree, since a twentieth that differ would have shown
_FIRST_DRAWS = 8
_MOST_NODES = 20_000_000  # possible in one batch of draws
_EXTREMES = {"harsh": np.min, "lenient": np.max}


def audit_of(reach: Reach) -> xr.Dataset:
    """Each draw's `verdict`, and the figures behind it by `bound`."""
    evaluator, model = reach.known.evaluator, reach.known.model
    chain, rows, firms = reach.chain(), reach.rows(), range(len(model.players))
    shares = np.zeros(chain.shape[0])
    shares[rows[reach.path]] = reach.shares
    options = [_options(reach, rows, firm) for firm in firms]
    found = []
    for extreme in _EXTREMES.values():
        payoffs = np.tile(extreme(model.rewards, axis=(0, 1)), (len(shares), 1))
        best = np.tile(extreme(model.best_rewards, axis=(0, 1)), (len(shares), 1))
        payoffs[rows], best[rows] = reach.payoffs, reach.best_payoffs
        own = [options[i]._replace(best_rewards=best[:, i] - model.middle[i]) for i in firms]
        play = Play(
            reach.draws,
            model.discount,
            chain,
            shares,
            payoffs,
            payoffs,
            own.__getitem__,
            model.middle,
        )
        found.append([Firm(play, i, evaluator).static_deviation() for i in firms])
    assert evaluator.benchmarks
    gains = np.where(reach.is_lost, np.nan, evaluator.benchmarks.gain_of(play.mean(payoffs)))
    axes = "bound", "player", "run"
    variables = {
        name: (axes, [[firm[name] for firm in case] for case in found]) for name in found[0][0]
    }
    audit = xr.Dataset(variables, {"bound": [*_EXTREMES], "player": [*model.players]})
    whole = audit.expand_dims("deviation").assign(profit_gain=("run", gains))
    whole["is_best_response"] = xr.zeros_like(audit["temptation"], bool)
    whole["temptation"] = audit["temptation"]
    harsh, lenient = (
        verdicts(whole.sel(bound=bound), evaluator.rules_bar_competition).values
        for bound in _EXTREMES
    )
    verdict = np.where((harsh == lenient) & ~reach.is_lost, harsh, NOT_IDENTIFIED)
    return audit.assign(profit_gain=("run", gains), verdict=("run", verdict))


def _options(reach: Reach, rows: Indexes, firm: int) -> Options:
    """Only the rows of the path have alternatives, and only those that a verdict reads."""
    known, size, path = reach.known, reach.draws * reach.width, rows[reach.path]
    edges, actions = reach.deviations[firm], known.model.sizes[firm]
    rewards, policy = np.full((size, actions), known.model.middle[firm]), np.zeros((size, actions))
    rewards[path], policy[path] = reach.rewards[firm], reach.chances[firm][reach.path]
    moving = np.zeros(size, dtype=bool)
    moving[path] = known.model.moves[firm, known.states[reach.seen[reach.path]]]
    places = rows[edges.sources] * actions + edges.actions, reach.targets(edges, rows)
    moves = csr_array((edges.chances, places), (size * actions, size))
    return Options(rewards, moves, policy, policy, policy, moving, actions)


class Draws(NamedTuple):
    audit: xr.Dataset | None  # None if the policies are too mixed to be followed
    needed: set[int]  # the histories that play came to, seen or not

    @property
    def counts(self) -> dict[str, int]:
        return (
            {}
            if self.audit is None
            else dict(Counter(self.audit["verdict"].values.tolist()).most_common())
        )

    @property
    def verdict(self) -> str:
        least = AGREEMENT * sum(self.counts.values())
        return next((name for name, count in self.counts.items() if count >= least), NOT_IDENTIFIED)


def drawn(known: Known, starts: Indexes, random: np.random.Generator | None) -> Draws:
    """One draw from each of the `starts`. Without `random`, each is of the best estimate."""
    parts, needed, size, done = [], set[int](), _FIRST_DRAWS, 0
    while done < len(starts):
        try:
            reach = Reach(known, starts[done : done + size], random)
        except TooMixedError:
            if size == 1:
                return Draws(None, needed)
            size //= 2
            continue
        parts.append(audit_of(reach))
        needed |= reach.unseen | {*known.histories[reach.seen].tolist()}
        done += reach.draws
        found = Draws(xr.concat(parts, "run"), needed)
        is_slow = reach.edge_count / reach.draws * len(starts) > MOST_EDGES
        is_open = found.counts.get(NOT_IDENTIFIED, 0) > 2 * (1 - AGREEMENT) * len(starts)
        if is_slow and (is_open or (done >= _UNANIMOUS and len(found.counts) == 1)):
            break
        size = max(
            1,
            min(
                MOST_EDGES // 3 * reach.draws // reach.edge_count,
                _MOST_NODES // len(known.histories),
            ),
        )
    return found
