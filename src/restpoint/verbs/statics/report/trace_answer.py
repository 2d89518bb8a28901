"""A trace in plain sentences."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from restpoint.results.facts import Facts
from restpoint.results.wording import count, figure, listing
from restpoint.verbs.statics.report.stretches import Range, Stretch, Traced, numbered

EVENTS = {"fold": "fold", "branch": "branch point", "hopf": "Hopf point", "boundary": "boundary"}

NEAR = 0.05  # a run this near its nearest branch, as a share of the box, is on it

_MOST_TOLD = 3


def sentences(facts: Facts) -> Iterator[str]:
    traced = Traced(facts["branches"])
    low, high = (figure(end, 9) for end in traced.whole)
    number = traced.data.sizes["number"]
    branches = f"{number} branch{('es' if number != 1 else '')} of rest points"
    found = branches + _events(facts, traced)
    yield f"As {traced.name} goes from {low} to {high}, the trace finds {found}."
    yield from _static_nash(traced)
    yield from _named(traced)
    yield from _learnable(traced)
    if number and not traced.data.attrs["trace_in_doubt"]:
        may_hold = traced.union(
            stretch for stretch in traced.stretches if stretch.stability != "unstable"
        )
        repel = traced.union(
            stretch for stretch in traced.stretches if stretch.stability == "unstable"
        )
        if bare := [span for span in traced.outside(may_hold) if _covers(repel, span)]:
            yield f"No rest point found is stable {traced.where(bare)}."
    if "traced_cycles" in facts:
        values = np.unique(facts["traced_cycles"]["parameter"])
        ends = " to ".join(dict.fromkeys(map(traced.number, values[[0, -1]])))
        yield f"Cycles were found at {count(len(values), 'value')} of {traced.name}: {ends}."
    if "traced_runs" in facts:
        runs = facts["traced_runs"]
        values = np.unique(runs["parameter"])
        stable = ((runs["stability"] == "stable") & (runs["distance"] <= NEAR)).sum().item()
        tried = f"{count(runs.sizes['run'], 'run')} at {count(len(values), 'value')}"
        yield f"Of {tried} of {traced.name}, {stable:,} ended on a stable branch."


def _covers(ranges: list[Range], inner: Range) -> bool:
    return any(low <= sum(inner) / 2 <= high for low, high in ranges)


def _events(facts: Facts, traced: Traced) -> str:
    events = facts["events"]
    places = zip(events["kind"].values, map(traced.number, events["parameter"].values), strict=True)
    told = [f"a {EVENTS[kind]} at {value}" for kind, value in dict.fromkeys(places)]
    if len(told) > _MOST_TOLD:
        return f", with {count(events.sizes['event'], 'event')}"
    return f", with {listing(told) or 'no event'}"


def _static_nash(traced: Traced) -> Iterator[str]:
    learnt, shunned = (
        traced.union(
            stretch
            for stretch in traced.stretches
            if stretch.is_nash and stretch.stability == verdict
        )
        for verdict in ("stable", "unstable")
    )
    told = [f"cannot be learnt {traced.where(shunned)}"] if shunned else []
    told += [f"can be learnt {traced.where(learnt)}"] if learnt else []
    if told:
        yield f"With these learners, the static Nash equilibrium {', and '.join(told)}."


def _named(traced: Traced) -> Iterator[str]:
    """Where each of Q-learners' well-known policies is stable."""
    groups: dict[str, list[Stretch]] = defaultdict(list)
    for stretch in traced.stretches:
        if stretch.stability == "stable" and (name := traced.named(stretch)):
            groups[name].append(stretch)
    for name, group in [*groups.items()][: 2 * _MOST_TOLD]:
        verb = "stay about" if name.startswith("a sliding") else "settle at"
        yield f"Learners can {verb} {name} {traced.where(traced.union(group))}."


def _learnable(traced: Traced) -> Iterator[str]:
    """The other stable stretches. Those over the same range share a sentence."""
    groups: dict[str, list[Stretch]] = defaultdict(list)
    for stretch in traced.stretches:
        if stretch.stability == "stable" and not (stretch.is_nash or traced.named(stretch)):
            groups[traced.where([stretch.range])].append(stretch)
    if len(groups) > _MOST_TOLD:
        every = [stretch for group in groups.values() for stretch in group]
        groups = {traced.where(traced.union(every)): every}
    for where, group in groups.items():
        branches = numbered("branch", "branches", (stretch.branch for stretch in group))
        gains = traced.gains(group)
        earning = f", at a profit gain of {gains}" if gains else ""
        yield f"Learners can settle on {branches} {where}{earning}."


def cautions(facts: Facts) -> Iterator[str]:
    data = facts["branches"]
    if stalled := data["number"].values[(data["ends"].values == "stalled").any(axis=1)].tolist():
        which = numbered("branch", "branches", stalled)
        yield f"The trace stalled on {which}, and is incomplete there."
    if "kind" in data and ((data["kind"] == "sliding") & (data["stability"] == "stable")).any():
        yield (
            "Where a sliding point stops holding paths is known only to about a fortieth of the "
            "range."
        )
    if facts["rest_points"].attrs.get("dies_out") and "exploration" not in data.attrs["parameter"]:
        yield (
            "The trace is of the rest points once exploration has died out. Runs can freeze short "
            "of them."
        )
    if data.attrs["trace_in_doubt"]:
        yield "The trace may have missed some branches."
    if values := [*map(Traced(data).number, data["unfollowed"].values)]:
        yield (
            f"At {Traced(data).name} {listing(values)} there are rest points that the trace did "
            "not follow, such as a continuum."
        )
