"""The settings of a `logit-products` market, from results that PyBLP has estimated.

Only PyBLP's public methods are used. Each agent's utilities follow from its choice probabilities,
and its sensitivity to price from how those change when all prices rise. The demand that this gives
is then compared with PyBLP's own at other prices, so a model that it cannot hold is refused.
"""

from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.core.errors import InputError
from restpoint.markets.mixed_logit import MixedLogit

_AGREEMENT = 1e-7  # between shares, as a share of each
_TINY = 1e-300


def pyblp_settings(results: Any, market_id: Any) -> dict[str, Any]:
    if not hasattr(results, "compute_probabilities") or not hasattr(results, "problem"):
        raise InputError("results", "should be what PyBLP's Problem.solve returns.")
    problem, market_id = results.problem, _market(results.problem, market_id)
    products = problem.products[problem.products.market_ids[:, 0] == market_id]
    if not products.firm_ids.size or products.ownership.size:
        raise InputError("results", "should have `firm_ids`, and no custom ownership matrices.")
    prices = products.prices[:, 0].astype(float)
    nests, nesting = _nests(results, products)

    def utilities_at(prices: Array) -> Array:
        chances = results.compute_probabilities(prices[:, None], market_id=market_id).T
        return _utilities(np.maximum(chances[np.isfinite(chances[:, 0])], _TINY), nests, nesting)

    rise, utilities = 0.05 * np.abs(prices).mean(), utilities_at(prices)
    likeliest = np.arange(len(utilities)), utilities.argmax(axis=1)
    sensitivities = (utilities - utilities_at(prices + rise))[likeliest] / rise
    if (unmoved := np.count_nonzero(~(sensitivities > 0))) > 0:
        problem_text = f"has {unmoved} of {len(utilities)} agents who do not dislike higher prices"
        fix = "So no price maximises profit. Choose another market, or a log-normal coefficient."
        raise InputError("market_id", f"{problem_text}. {fix}", str(market_id))
    weights = np.ones(1)
    if problem.K2:
        weights = problem.agents.weights[problem.agents.market_ids[:, 0] == market_id, 0]
    at_zero = utilities + np.outer(sensitivities, prices)
    _check(MixedLogit(at_zero, sensitivities, weights, nests, nesting), results, market_id, prices)

    names, firms = _product_names(products), [*map(str, products.firm_ids[:, 0])]
    qualities, costs = weights @ at_zero / weights.sum(), results.compute_costs(market_id=market_id)
    labels = [*map(str, products.nesting_ids[:, 0])] if problem.H else [""] * len(names)
    listed = zip(names, qualities.tolist(), costs[:, 0].tolist(), labels, strict=True)
    types = zip(
        weights.tolist(), sensitivities.tolist(), (at_zero - qualities).tolist(), strict=True
    )
    return {
        "products": {name: {"quality": q, "cost": c, "nest": nest} for name, q, c, nest in listed},
        "ownership": {
            firm: [name for name, owner in zip(names, firms, strict=True) if owner == firm]
            for firm in dict.fromkeys(firms)
        },
        "nesting": dict(zip(labels, nesting.tolist(), strict=True)) if problem.H else 0.0,
        "buyers": [{"weight": w, "price_sensitivity": s, "tastes": own} for w, s, own in types],
    }


def _market(problem: Any, market_id: Any) -> Any:
    known = problem.unique_market_ids.tolist()
    if market_id is None and len(known) == 1:
        return known[0]
    if market_id not in known:
        some = ", ".join(map(str, known[:8]))
        raise InputError(
            "market_id", f"is no market of the results. Give one, such as {some}.", market_id
        )
    return market_id


def _nests(results: Any, products: Any) -> tuple[Indexes, Array]:
    """[product]: the number of its nest, and that nest's rho."""
    if not results.problem.H:
        return np.zeros(len(products), dtype=np.intp), np.zeros(len(products))
    nests = np.searchsorted(results.problem.unique_nesting_ids, products.nesting_ids[:, 0])
    return nests, np.broadcast_to(np.ravel(results.rho), results.problem.H)[nests].astype(float)


def _utilities(chances: Array, nests: Indexes, nesting: Array) -> Array:
    """[agent, product], by Berry's (1994) inversion of each agent's chances."""
    outside = np.maximum(1 - chances.sum(axis=1, keepdims=True), _TINY)
    within = chances / (chances @ np.equal.outer(nests, nests))
    return np.asarray(np.log(chances) - np.log(outside) - nesting * np.log(within))


def _check(demand: MixedLogit, results: Any, market_id: Any, prices: Array) -> None:
    others = prices * np.linspace(0.9, 1.4, len(prices))
    theirs = results.compute_shares(others[:, None], market_id=market_id)[:, 0]
    if not np.allclose(demand.sales_and_surplus(others[None])[0][0], theirs, _AGREEMENT, 0):
        problem = (
            "have a demand that restpoint cannot hold. Each agent's utility must be linear in "
            "price, with one coefficient for all products, and no agent may be all but sure to buy."
        )
        raise InputError("results", problem)


def _product_names(products: Any) -> list[str]:
    names = [*map(str, products.product_ids[:, 0])] if products.product_ids.size else []
    numbered = [f"product {k}" for k in range(1, len(products) + 1)]
    return names if len({*names}) == len(products) else numbered
