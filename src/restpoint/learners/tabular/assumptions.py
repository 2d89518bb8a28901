"""Which assumptions of the stochastic approximation hold for learners in a finite game."""

from collections.abc import Iterator

import numpy as np

from restpoint.dynamics.orbits import Fate
from restpoint.dynamics.stability import Stability
from restpoint.learners.checks import (
    Assumption,
    hyperbolic,
    irreducible,
    judged,
    one_fast_rest_point,
    robbins_monro,
)
from restpoint.learners.tabular.flows import flows
from restpoint.learners.tabular.system import LearnersRestPoints

_ANCHORS, _STARTS = 3, 6
_MOST_CHECKED = 3


def assumptions(found: LearnersRestPoints, periods: int) -> Iterator[Assumption]:
    ode, model = found.ode, found.ode.model
    yield judged(
        "smooth responses",
        "Definition 5",
        "Every learner's temperature stays above 0.",
        [f"{name} responds exactly" for name in np.array(model.players)[ode.unsmoothed]],
        "The field jumps, so Definition 5 does not apply and no eigenvalues are given.",
    )
    yield robbins_monro([(f"the {ode.name(block)}", block.pace.step) for block in ode.blocks])
    if len(model.states) > 1:
        # Softmax play is irreducible if uniform play is. Exact responses can shun a state.
        at_rest = found.points.reshape(-1, *model.shape)[: 16 if ode.unsmoothed.any() else 0]
        yield irreducible(model, np.concatenate([model.uniform[None], at_rest]))
    if not ode.unsmoothed.any():
        yield hyperbolic(found.stability)
    if ode.timescales.levels.any():
        yield from _fast_part(found)
        if Stability.STABLE in found.stability:
            yield _far_enough_apart(found, periods)


def _far_enough_apart(found: LearnersRestPoints, periods: int) -> Assumption:
    ode, faults = found.ode, []
    visits = max(periods / len(ode.model.states), 1)
    steps = np.concatenate(
        [[block.pace.step.at(visits)] * block.kept.sum() for block in ode.blocks]
    )
    for k in np.flatnonzero(np.array(found.stability) == Stability.STABLE)[:_MOST_CHECKED]:
        if np.linalg.eigvals(steps[:, None] * np.asarray(found.jacobian(k))).real.max() > 0:
            faults.append(f"at the steps of period {periods:,}, rest point {k + 1} still repels")
    return judged(
        "timescales far enough apart",
        "two timescales (Leslie)",
        f"Each stable rest point tried already attracts at the steps of period {periods:,}.",
        faults,
        "Runs will circle it until later. Make the fast steps larger, or the slow ones smaller.",
    )


def _fast_part(found: LearnersRestPoints) -> Iterator[Assumption]:
    """Gives no verdict if the paths followed show nothing either way."""
    ode, random = found.ode, np.random.default_rng(0)
    levels, shape = ode.timescales.levels, ode.model.shape
    order = np.argsort([verdict != Stability.STABLE for verdict in found.stability], kind="stable")
    held = np.concatenate(
        [found.points[order[:1]].reshape(-1, *shape), ode.equilibria.draw(random, _ANCHORS)]
    )
    anchors = ode.lift(held[:_ANCHORS]).repeat(_STARTS, axis=0)
    scattered = ode.lift(ode.equilibria.draw(random, len(anchors), 0.3))
    faults, settled = [], []
    for level in range(levels.max(), 0, -1):
        fast = (ode.name(block) for block in ode.blocks if (levels[block.place] >= level).any())
        part = f"the fast ODE ({', '.join(fast)})"
        _, endings, _, apart, _ = flows(ode, np.where(levels >= level, scattered, anchors), level)
        rests = np.reshape([ending.fate == Fate.RESTS for ending in endings], (_ANCHORS, _STARTS))
        ends = np.reshape([ending.loop[-1] for ending in endings], (_ANCHORS, _STARTS, -1))
        settled += list(rests.ravel())
        if any(
            np.ptp(end[ok], axis=0).max() > apart
            for end, ok in zip(ends, rests, strict=True)
            if ok.any()
        ):
            faults.append(f"{part} has several attracting rest points")
        if any(ending.fate in (Fate.CYCLES, Fate.WANDERS) for ending in endings):
            faults.append(f"{part} has paths that do not settle")
        if shunned := [k + 1 for k, verdict in enumerate(found.verdicts) if verdict.level == level]:
            faults.append(f"{part} is not attracted to rest point {shunned[0]}")
    claim = (
        f"With slower variables held at {_ANCHORS} points, {sum(settled)} of {len(settled)} paths "
        "of the faster ones came to rest, at one place for each. None kept cycling."
    )
    if faults or any(settled):
        yield one_fast_rest_point(claim, faults)
