"""How many runs to play, and for how long."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from restpoint.core.errors import InputError
from restpoint.core.settings import IF_GIVEN, Number, Settings, Whole
from restpoint.learners.tabular.q_learning import TimeNeeded

_LEAST_PATIENCE, _MOST_PATIENCE = 100_000, 10_000_000
_LOWEST_LIMIT, _HIGHEST_LIMIT = 10**7, 10**9
_MOST_PERIODS = 10**15

Periods = Annotated[Whole | None, IF_GIVEN, Field(ge=1, le=_MOST_PERIODS)]
Shrink = Annotated[Whole, Field(ge=1, le=1000)]


class Simulation(Settings):
    """How many runs to play, and how near a rest point one must end to count as at it.

    Unless `periods` is given, Q-learners play until they converge, under a limit.
    """

    runs: Whole = Field(100, ge=1, le=10**9)
    periods: Whole = Field(1_000_000, ge=1, le=_MOST_PERIODS)
    seed: Whole = Field(0, ge=0, lt=2**63)
    tolerance: Number | None = Field(
        None, gt=0, description="Give a distance in action units or in probability, such as 0.05."
    )
    stop_when_unchanged_for: Periods = None
    stop_no_earlier_than: Periods = None
    ladder: Annotated[bool | list[Shrink] | None, IF_GIVEN] = Field(
        None, description="Give true, false, or the factors that shrink the step, such as [1, 10]."
    )

    def suited_to(self, model: Any, learners: Sequence[Any]) -> Simulation:
        """These settings, with a length for these learners. What is filled in is not `given`."""
        given = self.given()
        needs = [own.time_needed(model, i) for i, own in enumerate(learners) if own.is_greedy]
        for key in ("stop_when_unchanged_for", "stop_no_earlier_than"):
            if key in given and not needs:
                problem = "applies only if some learner is q-learning."
                raise InputError(key, f"{problem} Remove it, and give `periods`.")
        if self.ladder and not needs:
            raise InputError("ladder", "applies only if some learner is q-learning. Remove it.")
        found = given
        if needs and "periods" not in given:
            found = _until_convergence(needs, given) | given
        if "stop_no_earlier_than" in given and "stop_when_unchanged_for" not in found:
            raise InputError("stop_no_earlier_than", "needs `stop_when_unchanged_for`. Add that.")
        return Simulation.model_construct(set(given), **found)


def _until_convergence(needs: list[TimeNeeded], given: dict[str, Any]) -> dict[str, int]:
    """Calvano et al.'s stopping rule, made safe for small games and for small steps.

    In a small game a policy can stand still while its learners explore, and change once they stop.
    So no run ends before then. With a small step, Q moves for longer before a policy changes.
    """
    exploring = max(need.exploring for need in needs)
    forgetting = round(max(need.forgetting for need in needs))
    patience = min(max(_LEAST_PATIENCE, forgetting), _MOST_PATIENCE)
    rule = {"stop_when_unchanged_for": patience, "stop_no_earlier_than": exploring}
    if "stop_when_unchanged_for" in given:
        rule, patience = {}, given["stop_when_unchanged_for"]
    needed = max(_LOWEST_LIMIT, 10 * exploring, 10 * patience, *(need.trying for need in needs))
    limit = min(10 ** math.ceil(math.log10(needed)), _HIGHEST_LIMIT)
    earliest = max(patience, given.get("stop_no_earlier_than", 0))
    return rule | {"periods": min(max(limit, 10 * earliest), _MOST_PERIODS)}
