"""The search for every rest point of a field. No search proves that it found them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.field import Field, distance, flow, scatter, width
from restpoint.dynamics.newton import find_roots
from restpoint.dynamics.sets import SINGULAR, RestSet, distinct, group, regularity

Relatives = Callable[[Array, np.random.Generator], Array]

_QUIET_ROUNDS = 2
_MAX_ROUNDS = 16
_MAX_STARTS = 5000
_LAST_FLOWS = 256
_MAX_MEMBERS = 1000  # of continua
_SAME_ROOT = 0.03  # a root that moves further when the field is refined was not found truly
_FLOW_STEPS = np.minimum(0.8, 5 / np.arange(1, 15))  # falling, so that flows can settle on a jump


@dataclass(frozen=True)
class Search:
    sets: list[RestSet]
    starts: int
    settled: bool  # whether the last rounds found nothing new, and refining lost nothing
    refinement: float = 0.0  # how far roots moved on the most exact field, as a share of the box
    version: int = 0  # the cheapest version of the field that has these very roots

    @property
    def index_sum(self) -> int | None:
        """By the Poincare-Hopf theorem this is 1 when no rest point is missing."""
        indexes = [found.index for found in self.sets if found.index is not None]
        return sum(indexes) if len(indexes) == len(self.sets) else None

    @property
    def in_doubt(self) -> bool:
        """Whether there is positive evidence that the list is incomplete or inexact."""
        return not self.settled or self.index_sum not in (1, None) or self.refinement > 2e-3


def find_rest_points(fields: Sequence[Field], relatives: Relatives | None = None) -> Search:
    """Search versions of one field, given from the cheapest to the most exact.

    The roots of a cheap version are polished on each later one. If one of them does not survive
    that, the search starts again on the next version. `relatives` maps points to others worth
    trying, such as their images under a symmetry.
    """
    starts = 0
    for first in range(max(1, len(fields) - 1)):
        roots, tried, exhausted = _search(fields[first], relatives)
        starts, survived, moved = starts + tried, True, 0.0
        for field in fields[first + 1 :]:
            polished, found = find_roots(field, roots)
            moved = float(distance(field, roots, polished)[found].max(initial=0.0))
            survived &= bool(found.all()) and moved < _SAME_ROOT
            roots = distinct(field, polished[found])
        if survived or not exhausted:
            break
    version = next(k for k, field in enumerate(fields) if field is fields[-1] or _has(field, roots))
    return Search(group(fields[version], roots), starts, exhausted and survived, moved, version)


def _has(field: Field, roots: Array) -> bool:
    if not len(roots):
        return True
    return bool(np.abs(field.equations(roots).residual / width(field)).max() < 1e-12)


def _search(field: Field, relatives: Relatives | None) -> tuple[Array, int, bool]:
    random = np.random.default_rng(0)
    size = len(field.lower)
    regular: Array = np.empty((0, size))
    singular: Array = np.empty((0, size))
    tried = quiet = index_sum = 0
    for round_number in range(_MAX_ROUNDS):
        count = (32 + 8 * min(size, 16)) * (1 + round_number // 4)
        starts = _starts(field, regular, relatives, random, count)
        tried += len(starts)
        points, found = find_roots(field, starts)
        new = distinct(field, np.concatenate([regular, points[found]]))[len(regular) :]
        least, sign = regularity(field, new)
        isolated = least >= SINGULAR
        regular = np.concatenate([regular, new[isolated]])
        singular = np.concatenate([singular, new[~isolated]])[:_MAX_MEMBERS]
        index_sum += int(sign[isolated].sum())
        quiet = 0 if isolated.any() else quiet + 1
        # The more rest points a field has, the smaller the region that leads to the rarest.
        patience = _QUIET_ROUNDS + min(len(regular) // 8, 3)
        exhausted = quiet >= patience
        if (exhausted and (index_sum == 1 or len(singular))) or tried > _MAX_STARTS:
            break
    if not exhausted:
        # Of too many to list, those that attract matter most, and flows find them.
        ends = flow(field, scatter(field, random, _LAST_FLOWS), _FLOW_STEPS.repeat(2))[-1]
        points, found = find_roots(field, ends)
        regular, tried = np.concatenate([regular, points[found]]), tried + _LAST_FLOWS
    return distinct(field, np.concatenate([regular, singular])), tried, exhausted


def _starts(
    field: Field, known: Array, relatives: Relatives | None, random: np.random.Generator, count: int
) -> Array:
    """Scattered points, some on faces; the ends of flows; and points near and between roots."""
    middle = (field.lower + field.upper) / 2
    anywhere = scatter(field, random, count)
    starts = [middle[None], anywhere, 2 * scatter(field, random, count // 4) - middle]
    starts.append(flow(field, anywhere[: count // 4], _FLOW_STEPS)[-1])
    if relatives:
        starts.append(relatives(np.concatenate([anywhere[: count // 8], known]), random))
    if len(known):
        draws = np.clip(4 * len(known), count // 2, 2 * count)
        first, second = known[random.integers(len(known), size=(2, draws))]
        radius = 10 ** random.uniform(-2.5, -0.5, (draws, 1))
        starts.append(first + radius * random.normal(size=first.shape) * width(field))
        starts.append(first + random.uniform(0.2, 0.8, (draws, 1)) * (second - first))
    return np.concatenate(starts)
