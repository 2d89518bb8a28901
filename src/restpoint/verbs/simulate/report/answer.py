"""What the simulated runs showed, in plain sentences."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.core.arrays import Indexes
from restpoint.results.facts import FAULTS, LEAST_SETTLED, Facts
from restpoint.results.wording import count, figure, listing
from restpoint.verbs.predict.report.gains import SLIGHT


def unsettled(facts: Facts) -> Iterator[str]:
    """The warning that goes before any number, if few runs had settled."""
    if "runs" not in facts or "settled" not in facts.summary.index:
        return
    match = facts.datasets.get("match", xr.Dataset())
    # A Q-learner at rest still changes its policy now and then, in states that it seldom visits.
    if np.isin(match.get("kind", ""), ("strict", "smooth")).mean() >= LEAST_SETTLED:
        return
    if (share := facts.summary.at["settled", "mean"]) < LEAST_SETTLED:
        which = "Most" if share < 0.5 else "Many"
        yield (
            f"{which if share else 'The'} runs had not settled when they ended, so the simulated "
            "figures describe play that was still moving."
        )
        if share:
            yield f"Only {share:.0%} had settled."
        if np.any(match.get("kind", "") == "sliding"):
            yield "Runs about a sliding rest point never settle."
        elif not np.any(match.get("on_cycle", False)):
            yield "Try more `simulation.periods`; if that does not help, play may never settle."


def sentences(facts: Facts) -> Iterator[str]:
    runs = facts["runs"]
    total, ends = runs.sizes["run"], Counter(runs["status"].values.tolist())
    periods = count(facts.study["simulation"]["periods"], "period")
    if ends["given"]:
        yield f"The policies of {count(total, 'run')} were given."
    elif ends["converged"] or ends["period-limit"]:
        took = runs["periods"].values[runs["status"].values == "converged"]
        median = f", after a median of {np.median(took):,.0f} periods" if len(took) else ""
        yield f"Of {count(total, 'simulated run')}, {len(took):,} converged{median}."
        if late := ends["period-limit"]:
            yield f"{late:,} hit the limit of {periods} first, and count with their last policies."
    elif not ("match" in facts and (facts.points() or "kind" in facts["match"])):
        yield f"Of {length_of(facts)}, {facts.completed.sum():,} completed."
    for status in filter(ends.get, FAULTS):
        yield f'{count(ends[status], "run")} stopped early, as "{status}"; means leave them out.'
    if "learning" in facts and "critic_error" in facts["learning"]:
        last = facts["learning"]["critic_error"].values[:, -1]
        if np.isfinite(last).any():
            yield f"The median critic ended within {figure(np.nanmedian(last), 2)} of the true Q."
    if "profit_gain" in runs and np.isfinite(facts.summary.at["profit_gain", "mean"]):
        mean, error = facts.summary.loc["profit_gain"]
        spread = f" (standard error {error:.1%})" if np.isfinite(error) else ""
        yield f"The runs' mean profit gain is {mean:z.1%}{spread}."
        yield from earnings(facts)
    if "cycle_length" in runs:
        yield from _limit_cycles(facts)


def length_of(facts: Facts) -> str:
    periods = count(facts.study["simulation"]["periods"], "period")
    return f"{count(facts['runs'].sizes['run'], 'simulated run')} of {periods}"


def _limit_cycles(facts: Facts) -> Iterator[str]:
    runs = facts["runs"]
    if "learning_gain" in runs:
        yield f"Over whole runs, it is {runs['learning_gain'].mean().item():z.1%}."
    # A rival that favours no action has no cycle worth telling.
    is_decided = "mixed_policy" not in runs or runs["mixed_policy"].max("action").median() > 0.5
    if "limit_cycle" in runs and is_decided:
        moves = len(facts.players) if facts.study["game"]["moves"] == "alternating" else 1
        lengths = np.minimum(-(-_shortest_periods(runs) // moves), 3)
        forms = {1: "is constant", 2: "alternates", 3: "follows a longer cycle"}
        told = [
            f"{form} in {(lengths == k).mean():.0%}" for k, form in forms.items() if k in lengths
        ]
        when = "In the long run"
        if "mixed_policy" in runs:
            when = "If every firm keeps to its likeliest actions"
        yield f"{when}, play {listing(told)} of runs."
    if "name" in runs and (runs["several_outcomes"] & (runs["last_state"] < 0)).any():
        yield "A policy with several long-run outcomes is audited at the most profitable."


def _shortest_periods(runs: xr.Dataset) -> Indexes:
    """[run]: the periods after which actions repeat, which can be fewer than a clock's phases."""
    periods = runs["cycle_length"].values.copy()
    for run, (cycle, length) in enumerate(zip(runs["limit_cycle"].values, periods, strict=True)):
        shifts = range(1, length if length <= len(cycle) else 0)
        repeats = (
            k for k in shifts if (np.roll(cycle[:length], k, axis=0) == cycle[:length]).all()
        )
        periods[run] = next(repeats, length)
    return periods


def earnings(facts: Facts) -> Iterator[str]:
    """What the runs earned. An audit says itself if that is less than at Nash."""
    if "earned_gain" not in facts.summary.index:
        return
    mean, error = facts.summary.loc["earned_gain"]
    spread = f" (standard error {error:.1%})" if np.isfinite(error) else ""
    yield (
        "The gain that they really earned in the last tenth of a run, exploration included, is "
        f"{mean:z.1%}{spread}."
    )
    if "audit" not in facts:
        yield from below_nash(facts)


def below_nash(facts: Facts) -> Iterator[str]:
    if "runs" in facts and "earned_gain" in facts.summary.index:
        mean, error = facts.summary.loc["earned_gain"]
        if mean < -max(SLIGHT, 2 * np.nan_to_num(error)):
            yield (
                "The firms really earn less than at the static Nash equilibrium: their earned gain "
                f"is {mean:.1%}."
            )
