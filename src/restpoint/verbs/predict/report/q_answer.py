"""The prediction for epsilon-greedy Q-learners in plain sentences."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.wording import count, figure, listing
from restpoint.verbs.predict.report import finite_answer

_MOST_NAMED, _MOST_TOLD = 4, 3
_SMALL_STEP = 0.01
_NARROW = 0.3  # a margin, over the square root of the step
_SIMULATED = frozenset({"ladder", "runs", "simulated_trace", "simulated_levers", "remedies"})


def sentences(facts: Facts) -> Iterator[str]:
    points = facts["rest_points"]
    if points.attrs["method"] == "simulation":
        yield points.attrs["search"]
    else:
        yield from _destinations(facts) if "attractors" in facts else ()
        yield from _strict(points)
        yield from _sliding(points)
        if "profit_gain" in points and points.sizes["point"]:
            yield "Profit gain is 0% at the static Nash equilibrium and 100% at the joint optimum."
        if (reason := points.attrs["why_not_followed"]) and "attractors" not in facts:
            yield reason
        elif (step := points.attrs["step"]) > _SMALL_STEP:
            yield (
                f"All this holds for small steps. With this study's step of {figure(step)}, noise "
                "can carry runs elsewhere."
            )
    if points.attrs["method"] == "simulation" and _SIMULATED.isdisjoint(facts.datasets):
        yield (
            "With the ladder turned off, nothing is predicted: `simulate` shows what the learners "
            "do."
        )
    yield from finite_answer.minimax(facts) if "minimax" in facts else ()


def gain_span(gains: xr.DataArray) -> str:
    return " to ".join(
        dict.fromkeys(f"{gain:z.0%}" for gain in (gains.min().item(), gains.max().item()))
    )


def _destinations(facts: Facts) -> Iterator[str]:
    """Attractors at or about one rest point are told as one."""
    ends = facts["attractors"]
    places: dict[str, list[int]] = {}
    for k in np.flatnonzero(ends["own_share"].values).tolist():
        places.setdefault(_place(facts, ends.isel(attractor=k)), []).append(k)
    shares = {place: ends["own_share"].values[own].sum() for place, own in places.items()}
    told = []
    for place in sorted(places, key=shares.__getitem__, reverse=True)[:_MOST_TOLD]:
        own = ends.isel(attractor=places[place])
        has_gain = "profit_gain" in own and own["kind"][0] != "unresolved"
        gain = (
            f", at a profit gain of {np.average(own['profit_gain'], weights=own['own_share']):z.0%}"
            if has_gain
            else ""
        )
        told.append(f"{shares.pop(place):.0%} {place}{gain}")
    told += [f"{sum(shares.values()):.0%} go elsewhere"] if shares else []
    held = ends.attrs["held_at"]
    when = f"While exploration is {held:.0%}, of" if held else "Of"
    yield (
        f"{when} {ends.attrs['own_starts']} paths of the ODE from beside these learners' first Q, "
        f"{'; '.join(told)}."
    )
    yield from () if held else _narrow_margins(facts)
    is_unresolved = ends["kind"].values == "unresolved"
    if ends["own_share"].values[is_unresolved].sum() >= 0.5 and _SIMULATED.isdisjoint(
        facts.datasets
    ):
        yield "For a simulated answer with small steps, set `simulation.ladder = true`."


def _narrow_margins(facts: Facts) -> Iterator[str]:
    """The noise in Q grows like the square root of the step."""
    ends, points = facts["attractors"], facts["rest_points"]
    reached = ends["rest_point"].values[(ends["kind"] == "strict") & (ends["own_share"] > 0)]
    margins = points["margin"].sel(point=reached[reached > 0])
    if narrow := margins["point"].values[margins < _NARROW * points.attrs["step"] ** 0.5].tolist():
        yield (
            f"At rest point {listing(narrow, 'or')}, a greedy action leads by so little that the "
            "noise of this study's step can keep runs switching."
        )


def _place(facts: Facts, end: xr.Dataset) -> str:
    number, kind = end["rest_point"].item(), end["kind"].item()
    if kind == "unresolved":
        return "were still on their way when last seen"
    if not number:
        return "stop at a strict point" if kind == "strict" else "keep switching between actions"
    name = facts["rest_points"]["name"].values[number - 1]
    verb = "stop at" if kind == "strict" else "wander about"
    return f"{verb} rest point {number}" + (f" ({name})" if name else "")


def _strict(points: xr.Dataset) -> Iterator[str]:
    strict = points.isel(point=points["kind"].values == "strict")
    complete, total = points.attrs["search_complete"], strict.sizes["point"]
    when = "Once exploration has died out, these" if points.attrs["dies_out"] else "These"
    if not total:
        yield (
            f"{when} learners have no strict rest point."
            if complete
            else "The search found no strict rest point."
        )
        return
    have = (
        f"{when} learners have {'exactly' if complete else 'at least'} "
        f"{count(total, 'strict rest point')}"
    )
    yield (
        f"{have}. At such a point each greedy policy is the only best reply to the others, and it "
        "attracts."
    )
    named = strict.isel(point=np.flatnonzero(strict["name"].values != "")[:_MOST_NAMED])
    told = [
        name
        + (
            f" (profit gain {named['profit_gain'].values[k]:z.0%})"
            if "profit_gain" in named
            else ""
        )
        for k, name in enumerate(named["name"].values.tolist())
    ]
    if len(told) == total:
        yield f"{'They are' if total > 1 else 'Here it is'} {listing(told)}."
        return
    if told:
        yield f"Among them {'are' if len(told) > 1 else 'is'} {listing(told)}."
    if "profit_gain" in strict:
        yield (
            f"{'Their profit gains are' if total > 1 else 'Its profit gain is'} "
            f"{gain_span(strict['profit_gain'])}."
        )


def _sliding(points: xr.Dataset) -> Iterator[str]:
    sliding = points.isel(point=points["kind"].values == "sliding")
    if not sliding.sizes["point"]:
        return
    stable = sliding.isel(point=sliding["stability"].values == "stable")
    found = (
        f"The search also found {count(sliding.sizes['point'], 'sliding point')}, where each "
        "learner is tied between two actions"
    )
    if not stable.sizes["point"]:
        was_tested = (sliding["stability"] == "unstable").any()
        yield f"{found}." + " No path was seen to stay about any." * bool(was_tested)
        return
    numbers = listing(stable["point"].values[:_MOST_NAMED].tolist(), "or")
    yield f"{found}. Paths stay about rest point {numbers}, but never stop."
    if stable["together"].any():
        yield (
            "There the learners switch at the same moments, so each one's estimate of an action "
            "includes the move that its rival makes with it."
        )
