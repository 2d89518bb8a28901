"""A firm's policy, with its uncertainty, from the number of times that it chose each price.

In each state the firm either follows a rule or mixes. Under a rule it sets one price, and departs
from it at a rate that is the same in all states. If it mixes, its chances come from a Dirichlet law
centred on its overall use of each price. The share of states with a rule, the rate of departure and
the law's concentration are those under which the counts are likeliest.

The policy is what the firm does apart from rare departures, as a learner's is apart from exploring.
In a log's common states a fifth of the prices may be departures, since those are the deviations
that the audit needs. Elsewhere fewer may, or a price war that ends by chance would seem endless.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, gammaln, logit, logsumexp, softmax

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.games.tabular.policies import as_chances

_CLEAR_SHARE, _CLEAR_VISITS = 0.8, 10  # in a common state, a price set so often is a rule
_RARE = (
    0.25  # a price is a departure below this part of the likeliest's share; so are as many in all
)
_RARE_ELSEWHERE = 0.08  # outside the common states, it must also be below this share


@dataclass(frozen=True)
class PolicyEstimate:
    counts: NDArray[np.int64]  # [state, action]
    is_common: Mask  # [state]
    rule_share: float
    departure_rate: float
    prior: Array  # [action]: the Dirichlet law's parameters

    @classmethod
    def certain(cls, counts: NDArray[np.int64]) -> PolicyEstimate:
        """For a firm that is known never to depart from its rule."""
        return cls(
            counts, np.zeros(len(counts), dtype=bool), 1 - 1e-15, 1e-30, np.ones(counts.shape[1])
        )

    @classmethod
    def fitted(cls, counts: NDArray[np.int64], is_common: Mask | bool = False) -> PolicyEstimate:
        is_common = np.broadcast_to(is_common, len(counts))
        table = np.column_stack([is_common, counts])[counts.any(axis=1)]
        rows, repeats = np.unique(table, axis=0, return_counts=True)
        usual = (counts.sum(axis=0) + 0.5) / (counts.sum() + counts.shape[1] / 2)

        def with_parameters(x: Array) -> PolicyEstimate:
            return cls(
                counts, np.asarray(is_common), expit(x[0]), expit(x[1]), np.exp(x[2]) * usual
            )

        def loss(x: Array) -> float:
            """One state of each kind and one departure are added, so that no rate is 0."""
            own = with_parameters(x)
            added = np.log([own.rule_share, 1 - own.rule_share, own.departure_rate]).sum()
            weights = own._log_weights(rows[:, 1:], rows[:, 0] > 0)
            return -float(repeats @ logsumexp(weights, axis=1) + added)

        bounds = (-12, 12), (-16, 0), (0, 12)
        starts = [2, logit(0.05), 1], [-2, logit(0.05), 5]
        fits = (minimize(loss, start, bounds=bounds, options={"ftol": 1e-7}) for start in starts)
        return with_parameters(min(fits, key=lambda fit: fit.fun).x)

    def _log_weights(self, counts: NDArray[Any], is_common: Mask) -> Array:
        """[state, action + 1]: of the rule that sets each price, and then of mixing."""
        visits, actions = counts.sum(axis=1, keepdims=True), counts.shape[1]
        each_other = math.log(self.departure_rate / max(actions - 1, 1))
        rules = counts * math.log1p(-self.departure_rate) + (visits - counts) * each_other
        mixing = (gammaln(counts + self.prior) - gammaln(self.prior)).sum(axis=1, keepdims=True)
        mixing += gammaln(self.prior.sum()) - gammaln(self.prior.sum() + visits)
        is_clear = (visits >= _CLEAR_VISITS) & (
            counts.max(axis=1, keepdims=True) >= _CLEAR_SHARE * visits
        )
        mixing = np.where(
            is_clear & is_common[:, None], -np.inf, mixing + math.log1p(-self.rule_share)
        )
        return np.hstack([rules + math.log(self.rule_share / actions), mixing])

    @cached_property
    def posterior(self) -> Array:
        """[state, action + 1]: the chance that each price is the rule, and then that it mixes."""
        return softmax(self._log_weights(self.counts, self.is_common), axis=1)

    def likeliest(self, states: Indexes) -> Array:
        """[state, action]: the chances under the best estimate."""
        kinds = self.posterior[states].argmax(axis=1)
        return _policy(kinds, self.counts[states] + self.prior, self.is_common[states])

    def resampled(self, states: Indexes, random: np.random.Generator) -> Array:
        """[state, action]: each state's prices are drawn again, and then a policy given those.

        Whether it mixes is drawn from the prices really seen, where no departure counts twice.
        """
        counts, is_common = self.counts[states], self.is_common[states]
        visits = counts.sum(axis=1)
        counts = random.multinomial(visits, counts / visits.clip(1)[:, None])
        rules = self._log_weights(counts, is_common)[:, :-1] + random.gumbel(size=counts.shape)
        mixes = random.random(len(states)) < self.posterior[states, -1]
        kinds = np.where(mixes, counts.shape[1], rules.argmax(axis=1))
        return _policy(kinds, random.gamma(counts + self.prior) + 1e-300, is_common)


def _policy(kinds: Indexes, mixing: Array, is_common: Mask) -> Array:
    """[state, action]: a rule's price; or for the last kind, `mixing` less its rare prices."""
    actions = mixing.shape[1]
    chances, mixes = as_chances(kinds, actions), kinds == actions
    shares = mixing[mixes] / mixing[mixes].sum(axis=1, keepdims=True)
    order = shares.argsort(axis=1)
    up_to = np.take_along_axis(
        np.take_along_axis(shares, order, 1).cumsum(axis=1), order.argsort(axis=1), 1
    )
    least = np.minimum(_RARE * shares.max(axis=1), np.where(is_common[mixes], 1, _RARE_ELSEWHERE))
    shares[(shares < least[:, None]) & (up_to <= _RARE)] = 0
    chances[mixes] = shares / shares.sum(axis=1, keepdims=True)
    return chances
