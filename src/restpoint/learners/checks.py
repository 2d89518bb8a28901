"""Assumptions of the theory that are checked alike in every kind of game."""

from collections.abc import Sequence
from typing import NamedTuple

from restpoint.core.arrays import Array
from restpoint.dynamics.stability import Stability
from restpoint.games.game import Model
from restpoint.learners.schedule import Schedule
from restpoint.solvers.chains import long_run_matrix

_RARE = 1e-12  # a state with a smaller share of time is, for any run, never visited
_LISTED = 6


class Assumption(NamedTuple):
    name: str
    source: str
    holds: bool
    detail: str


def judged(name: str, source: str, claim: str, faults: Sequence[str], upshot: str) -> Assumption:
    """Holds, with `claim` as its detail, unless there are `faults`."""
    if not faults:
        return Assumption(name, source, True, claim)
    listed = "; ".join(list(dict.fromkeys(faults))[:_LISTED])
    return Assumption(name, source, False, f"Fails: {listed}. {upshot}")


def irreducible(model: Model, policies: Array) -> Assumption:
    least = long_run_matrix(model.chain_in_play(policies)).min(axis=(0, 1))
    rare = [state for state, share in zip(model.states, least, strict=True) if share < _RARE]
    return judged(
        "irreducibility",
        "Definition 6",
        f"At every profile tried, each state's share of time is {least.min():.2g} or more.",
        [f"at some profiles, play all but never returns to {state}" for state in rare],
        "A learner that needs data may not learn its action there.",
    )


def robbins_monro(steps: Sequence[tuple[str, Schedule]]) -> Assumption:
    """Each step comes with the name of what it moves."""
    faults = []
    for name, step in steps:
        decay, power = step.order
        if decay or power > 1:
            faults.append(f"the steps of {name} have a finite sum, so it can stop anywhere")
        elif not power:
            faults.append(f"the steps of {name} do not vanish, so it keeps fluctuating")
        elif power <= 0.5:
            faults.append(f"the squared steps of {name} have no finite sum")
    claim = "Every step falls with a power above 0.5 and at most 1."
    fix = "Use a power above 0.5 and at most 1."
    return judged("Robbins-Monro steps", "Definition 3 (7)", claim, faults, fix)


def hyperbolic(verdicts: Sequence[Stability]) -> Assumption:
    undecided = (Stability.NON_HYPERBOLIC, Stability.NOT_APPLICABLE)
    return judged(
        "hyperbolic rest points",
        "Definition 5",
        "Where the field is single-valued, eigenvalues decide every rest point.",
        [f"at rest point {k + 1}" for k, verdict in enumerate(verdicts) if verdict in undecided],
        "Eigenvalues do not say whether it can be learnt.",
    )


def one_fast_rest_point(claim: str, faults: Sequence[str]) -> Assumption:
    upshot = "The slow ODE then holds only near a rest point, if at all."
    return judged(
        "one attracting fast rest point", "two timescales (Leslie)", claim, faults, upshot
    )
