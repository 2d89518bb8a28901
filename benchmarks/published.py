"""Reproduces the published simulations from the bundled studies, and prints ours beside theirs.

    python benchmarks/published.py [ballestero ...]

The last column is the difference in standard errors of a difference, with theirs taken to equal
ours, as both have 1,000 runs.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd

import restpoint


def row(name: str, published: float | str, by_run: object) -> None:
    values = pd.Series(np.asarray(by_run, dtype=float))
    mean, error = values.mean(), values.sem()
    apart = "" if isinstance(published, str) else f"{(mean - published) / (2**0.5 * error):+.1f}"
    print(f"| {name} | {published} | {mean:.3f} | {error:.3f} | {apart} |", flush=True)


def calvano_2020() -> None:
    results = restpoint.audit("calvano-2020", controls=True)
    runs, audit, gains = results.runs, results.audit, results.controls.profit_gain
    row("profit gain", 0.849, runs.profit_gain)
    row("its standard deviation", "0.112", [runs.profit_gain.std()] * 2)
    row("millions of periods", "about 1.85", runs.periods / 1e6)
    for length, published in zip((1, 2, 3), (0.643, 0.238, 0.119), strict=True):
        name = f"cycles of length {length}" + " or more" * (length == 3)
        row(name, published, np.minimum(runs.cycle_length, 3) == length)
    row("no one-period deviation pays", 0.505, audit.one_period_test.all("player"))
    tempting = audit.isel(deviation=0)
    share = (tempting.unprofitable * audit.tempted_share).fillna(0).mean("player")
    row("the static best response is unprofitable", 0.936, share)
    row("the same, where it is a deviation", "", tempting.unprofitable.mean("player"))
    for name in ("re-paired, still learning", "re-paired, frozen", "no memory", "no patience"):
        row(f"gain, {name}", "about 0.20" * ("still" in name), gains.sel(control=name))
    row(
        "gain, three firms",
        0.643,
        restpoint.simulate("calvano-2020", {"game.firms": 3}).runs.profit_gain,
    )


def calvano_2021() -> None:
    row("profit gain", 0.7625, restpoint.simulate("calvano-2021").runs.profit_gain)
    certain = restpoint.simulate("calvano-2021", {"game.demand_shocks": [0]})
    row("gain, with certain demand", 0.896, certain.runs.profit_gain)


def klein() -> None:
    results = restpoint.audit("klein")
    optimal = abs(results.audit.learnt_value / results.audit.best_value - 1) < 1e-5
    row("Nash by the learnt Q, 7 prices", 0.667, optimal.all("player"))
    row("profit per firm", "", results.runs.mean_payoff.mean("player"))
    fine = restpoint.simulate("klein", {"game.grid_points": 25}).runs
    row("prices cycle, 25 prices", "Edgeworth cycles", fine.cycle_length > 2)


def asker() -> None:
    for update, published in (("synchronous", "2.13"), ("asynchronous", "8.39")):
        prices = restpoint.simulate("asker", {"learner.update": update}).runs.price
        medians = np.median(np.random.default_rng(0).choice(prices, (200, len(prices))), axis=1)
        ours = f"{prices.median():.3f} | {medians.std():.3f}"
        print(f"| median price, {update} | {published} | {ours} | |")


def ballestero() -> None:
    """His gain starts at a profit of 0.059. A run cycles if it has no focal price."""
    papers = {0.5: (0.404, 0.524, 0.812), 0.9: (0.401, 0.525, 0.636)}
    for (persistence, published), stale in product(papers.items(), (True, False)):
        changes = {"game.shocks.cost.persistence": persistence, "learner.stale_shocks": stale}
        results = restpoint.simulate("ballestero", changes)
        runs, joint = results.runs, results.datasets["market"].mean_payoff[1].mean()
        steady = runs.isel(state=(runs.cost_shock == runs.last_cost_shock).values)
        figures = {
            "price": runs.price,
            "gain": (runs.mean_payoff.mean("player") - 0.059) / (joint - 0.059),
            "runs that cycle": ~(steady.policy == steady.rival_price).all("player").any("state"),
        }
        for (name, ours), theirs in zip(figures.items(), published, strict=True):
            row(f"{name}, persistence {persistence}, stale shocks {stale}", theirs, ours)


def directions() -> None:
    """The studies that are known only by the direction of their result."""
    for name in ("auctions", "bandits", "steering", "repricer"):
        table = restpoint.remedies(name).remedies.isel(learner=0).drop_dims("other").to_dataframe()
        shown = ["expected_price", "price_change_low", "price_change_high", "expected_earned_gain"]
        print(name, table[shown].round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    papers = calvano_2020, calvano_2021, klein, asker, ballestero, directions
    for paper in (own for own in papers if own.__name__ in sys.argv or not sys.argv[1:]):
        print(f"\n{paper.__name__}\n| | published | ours | standard error | apart |")
        paper()
