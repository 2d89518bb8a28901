"""Nested logit demand with several types of buyer, and the prices at which owners are content.

A buyer of type i gets V_ij = utility_ij - sensitivity_i x price_j from product j, and 0 from the
outside good. If j is in the nest h, whose nesting parameter is rho,

    I_ih = (1 - rho) log sum_{k in h} exp(V_ik / (1 - rho))
    chance_ij = exp((V_ij - I_ih) / (1 - rho)) x exp(I_ih) / (1 + sum_g exp(I_ig)).

This is the model of Berry, Levinsohn and Pakes (1995), with Brenkers and Verboven's nests.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from restpoint.core.arrays import Array, Indexes

_MOST_ROUNDS = 20_000
_BATCH_ENTRIES = 2_000_000


@dataclass(frozen=True, eq=False)
class MixedLogit:
    utilities: Array  # [type, product]: at a price of 0
    sensitivities: Array  # [type]
    weights: Array  # [type]
    nests: Indexes  # [product]
    nesting: Array  # [product]: the rho of its nest

    def choices(self, prices: Array) -> tuple[Array, Array, Array]:
        """The chances [..., type, product], those within the nests, and the inclusive values."""
        values = self.utilities - self.sensitivities[:, None] * prices[..., None, :]
        scaled = values / (1 - self.nesting)
        nests, first, own = np.unique(self.nests, return_index=True, return_inverse=True)
        sums = np.stack(
            [np.logaddexp.reduce(scaled[..., self.nests == nest], axis=-1) for nest in nests],
            axis=-1,
        )
        by_nest = sums * (1 - self.nesting[first])
        inclusive = np.logaddexp.reduce(by_nest, axis=-1, initial=0.0)
        within = np.exp(scaled - sums[..., own])
        return within * np.exp(by_nest - inclusive[..., None])[..., own], within, inclusive

    def sales_and_surplus(self, prices: Array) -> tuple[Array, Array]:
        """The shares [row, product] and the consumer surplus [row], at prices [row, product]."""
        shares, surplus = [], []
        for batch in np.array_split(
            prices, 1 + len(prices) * self.utilities.size // _BATCH_ENTRIES
        ):
            chances, _, inclusive = self.choices(batch)
            shares.append(self.weights @ chances)
            surplus.append(inclusive @ (self.weights / self.sensitivities))
        return np.concatenate(shares), np.concatenate(surplus)

    def under(self, shocks: Sequence[float], chances: Array) -> MixedLogit:
        """Expected demand, if one of these shocks is added to the utility of every product."""
        return replace(
            self,
            utilities=np.vstack([self.utilities + shock for shock in shocks]),
            sensitivities=np.tile(self.sensitivities, len(shocks)),
            weights=np.outer(chances, self.weights).ravel(),
        )

    def equilibrium(self, costs: Array, owners: Indexes) -> Array | None:
        """The prices at which no owner gains by a small change; None if they are not found.

        It iterates the markup equation of Morrow and Skerlos (2011), from the costs.
        """
        same_owner, same_nest = (np.equal.outer(own, own) for own in (owners, self.nests))
        markups, pull = np.zeros(len(costs)), self.weights * self.sensitivities
        for _ in range(_MOST_ROUNDS):
            chances, within, _ = self.choices(costs + markups)
            leaving = pull[:, None] * chances  # buyers lost for each unit of price, before nesting
            nested = same_nest * (self.nesting / (1 - self.nesting))[:, None] * (leaving.T @ within)
            recaptured = (same_owner * (leaving.T @ chances + nested)) @ markups
            if not (lost := leaving.sum(axis=0) / (1 - self.nesting)).all():
                return None
            before, markups = markups, (self.weights @ chances + recaptured) / lost
            if np.abs(markups - before).max() <= 1e-14 * np.abs(costs + markups).max():
                return np.asarray(costs + markups)
        return None
