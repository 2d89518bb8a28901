"""The prediction in plain sentences. Each says only what the datasets show."""

from collections.abc import Iterator
from itertools import chain

import xarray as xr

from restpoint.results.facts import HIGH_GAIN, Facts
from restpoint.results.wording import count, figure, listing
from restpoint.verbs.predict.report import cycles, gains, rates
from restpoint.verbs.predict.report import finite_answer as finite

_MOST_DESCRIBED = 3
_LONGEST_POLICY = 12  # actions
_LONGEST_TEXT = 260
_VERDICTS = {
    "unstable": "unstable, so noisy learners cannot settle there",
    "non-hyperbolic": "non-hyperbolic: eigenvalues do not say whether learners can settle there",
    "set-valued": "set-valued: the response is not unique there, and learners may or may not stay",
    "not-applicable": "on a kink of the field, where eigenvalues give no verdict",
}


def early_sentences(facts: Facts) -> Iterator[str]:
    """The prediction, unless there is none and the runs are the answer."""
    if not ("runs" in facts and "reason" in facts.game.attrs):
        yield from chain(_prediction(facts), finite.minimax(facts))


def late_sentences(facts: Facts) -> Iterator[str]:
    if "runs" in facts and "reason" in facts.game.attrs:
        yield from chain(_prediction(facts), finite.minimax(facts))


def _prediction(facts: Facts) -> Iterator[str]:
    if reason := facts["rest_points"].attrs.get("reason"):
        yield reason
        return
    points = facts.points()
    stable = [point for point in points if point["stability"] == "stable"]
    unsmoothed = facts["rest_points"].attrs.get("unsmoothed")
    if not points:
        yield "The search found no rest point of these learners' ODE."
    elif unsmoothed:
        yield from finite.unsmoothed(facts)
    elif stable:
        found = f"{len(stable):,} of the {len(points):,} rest points found"
        yield f"These learners can settle at {found if points[1:] else 'the one rest point found'}."
    else:
        yield f"The search found {count(len(points), 'rest point')}, and no stable one."
    others = [point for point in points if point["stability"] not in ("stable", "unstable")]
    if len(stable) > _MOST_DESCRIBED:
        described = []
        if "profit_gain" in stable[0]:
            found_gains = [point["profit_gain"].item() for point in stable]
            yield f"Their profit gains run from {min(found_gains):z.0%} to {max(found_gains):z.0%}."
    else:
        described = (stable + others)[:_MOST_DESCRIBED]
    for point in described:
        yield _outcome(facts, point)
    yield from gains.predicted_earnings(described or stable)
    if any("profit_gain" in point and not _is_static_nash(point) for point in stable + described):
        yield "Profit gain is 0% at the static Nash equilibrium and 100% at the joint optimum."
    for verdict, meaning in _VERDICTS.items():
        alike = [point for point in points if point["stability"] == verdict]
        if alike and not unsmoothed:
            yield f"{_subject(alike)} {meaning}."
    best = [point for point in points if point.get("best") and point["profit_gain"] > HIGH_GAIN]
    if best and all(point["stability"] == "unstable" for point in best):
        gain = best[0]["profit_gain"].item()
        yield (
            f"The most profitable rest point found, with a profit gain of {gain:.0%}, "
            "cannot be learnt."
        )
    stalls = facts["rest_points"].attrs.get("stalled_paths")
    if moving := list(cycles.sentences(facts)):
        yield from moving
    elif points and all(point["stability"] == "unstable" for point in points) and not stalls:
        yield "Unless the search missed a stable rest point, expect play to cycle or wander."
    if stalls:
        yield (
            f"The ODE stalls away from any rest point on {count(stalls, 'path')} of those "
            "followed: "
            "a learner has all but stopped trying an action, so its estimate of that action is out "
            "of date. Runs can freeze in the same way."
        )
    if caveat := facts["rest_points"].attrs.get("caveat"):
        yield caveat
    biases = [point["bias"].item() for point in stable if "bias" in point]
    if biases and float(facts.action(max(biases))):
        epsilon = figure(max(point["exploitability"].item() for point in stable), 2)
        yield (
            f"The learners are biased: where they settle is up to {facts.action(max(biases))} "
            f"from the nearest equilibrium, and a best response would gain up to {epsilon}."
        )
        yield from gains.unbiased(facts, stable)
    yield from gains.bounds(facts, stable)


def _numbers(points: list[xr.Dataset]) -> str:
    if len(points) > 6:
        return count(len(points), "rest point")
    noun = "rest points" if len(points) > 1 else "rest point"
    return f"{noun} {listing([point['point'].item() for point in points])}"


def _is_static_nash(point: xr.Dataset) -> bool:
    return "static_nash" in point and bool(point["static_nash"])


def _outcome(facts: Facts, point: xr.Dataset) -> str:
    lines = facts.policy_lines(point)
    plays = "; ".join(f"{who} chooses {listing(what)}" for who, what in lines)
    name = _numbers([point])
    if sum(len(what) for _, what in lines) > _LONGEST_POLICY or len(plays) > _LONGEST_TEXT:
        plays = "the players choose as the table shows"
    if point["continuum"]:
        return f"{name.capitalize()} is a continuum, over which {plays}."
    if _is_static_nash(point):
        plays += ", which is the static Nash equilibrium"
    elif "profit_gain" in point:
        plays += f", for a profit gain of {point['profit_gain'].item():z.0%}"
    return f"At {name}, {plays}."


def _subject(points: list[xr.Dataset]) -> str:
    """These rest points, the static Nash equilibrium by name, and "is" or "are"."""
    nash = [point for point in points if _is_static_nash(point)]
    rest = [point for point in points if not _is_static_nash(point)]
    names = [f"the static Nash equilibrium ({_numbers([point])})" for point in nash]
    text = listing([*names, _numbers(rest)] if rest else names)
    return f"{text[0].upper()}{text[1:]} {'is' if len(points) == 1 else 'are'}"


def cautions(facts: Facts) -> Iterator[str]:
    yield from rates.cautions(facts)
    checks = facts["assumptions"]
    if failed := checks["assumption"].values[~checks["holds"].values].tolist():
        verb = "fails" if len(failed) == 1 else "fail"
        yield f"Of the theory's assumptions, {len(failed)} {verb} here: {'; '.join(failed)}."
    if any(dataset.attrs.get("search_in_doubt") for dataset in facts.datasets.values()):
        yield "The search for rest points did not settle, so its list may be incomplete or inexact."
