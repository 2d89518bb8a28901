"""Flows of the learners' ODE, with its timescales set far apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.field import flow
from restpoint.dynamics.orbits import DURATION, Ending, Fate, Flows, ending, far_apart, integrate
from restpoint.learners.tabular.ode import Block, LearningODE

_MOST_STEPS = 2000
_ENOUGH_STEPS = 400  # in fewer, an oscillation that dies away can pass for a lasting one
_WORK = 2e7  # entries of the game's tables that one call may visit, over all steps and paths
_STILL = 1e-3

# A response this sharp, as a share of the stakes, is followed in fixed steps. They chatter, and
# leave room for timescales only a little apart.
_SHARP = 3e-3
_SHARP_STEPS = 0.5 / np.sqrt(25 + np.arange(1200))
_SHARP_APART, _SHARP_STILL = 10.0, 0.1
_CLEAR_GAIN = 0.02  # as a share of the stakes


@dataclass(frozen=True)
class FiniteMotion:
    ode: LearningODE
    factors: Array  # [variable]: on the drift of each timescale
    lower = np.array(-np.inf)
    upper = np.array(np.inf)

    @classmethod
    def of(cls, ode: LearningODE, slowest: int = 0) -> FiniteMotion:
        """Variables on a timescale below `slowest` are held."""
        return cls(ode, far_apart(ode.timescales.levels - slowest))

    @property
    def speeds(self) -> Array:
        return self.factors * self.ode.timescales.weights

    @cached_property
    def ranges(self) -> Array:
        ode, stakes = self.ode, self.ode.model.stakes
        sizes = {"q": np.clip(ode.temperatures, 0.01 * stakes, stakes), "value": stakes}
        each = [
            sizes[block.name][block.player] if block.name in sizes else 1.0 for block in ode.blocks
        ]
        return np.repeat(each, [block.kept.sum() for block in ode.blocks])

    def drift(self, points: Array) -> Array:
        return self.factors * self.ode.drift(points)

    def draw(self, random: np.random.Generator, count: int) -> Array:
        return self.ode.equilibria.draw(random, count).reshape(count, -1)

    def lift(self, policies: Array) -> Array:
        return self.ode.lift(policies.reshape(-1, *self.ode.model.shape))

    def policies(self, points: Array) -> Array:
        return self.ode.policies(points).reshape(len(points), -1)

    def flows(self, starts: Array) -> Flows:
        return flows(self.ode, starts)


def flows(ode: LearningODE, starts: Array, slowest: int = 0) -> Flows:
    """The paths from these points. Variables on a timescale below `slowest` are held."""
    model, levels = ode.model, ode.timescales.levels - slowest
    work = len(starts) * model.payoffs.size * len(model.states) ** 0.5
    # Entries of Q that are seldom updated make the ODE stiff, and each step dear.
    steps = int(np.clip(_WORK / work, 20, _ENOUGH_STEPS if ode.slowness > 1 else _MOST_STEPS))
    moving = [block for block in ode.blocks if (levels[block.place] >= 0).any()]
    sharp = [
        block
        for block in moving
        if ode.temperatures[block.player] < _SHARP * model.stakes[block.player]
    ]
    if sharp:
        paced = FiniteMotion(ode, np.where(levels >= 0, _SHARP_APART ** (levels - levels.max()), 0))
        times = np.concatenate([[0], _SHARP_STEPS[:steps].cumsum()])
        points = flow(paced, starts, _SHARP_STEPS[:steps])
    else:
        motion, units = FiniteMotion.of(ode, slowest), ode.units
        times, points = integrate(
            lambda scaled: motion.drift(scaled * units) / units,
            starts / units,
            DURATION * ode.slowness,
            steps,
        )
        points *= units
    policies = ode.policies(points.reshape(-1, ode.size)).reshape(*points.shape[:2], -1)
    still = _SHARP_STILL if sharp else _STILL
    endings = [ending(times, path, still) for path in policies.swapaxes(0, 1)]
    for k, end in enumerate(endings):
        moves, late = end.fate in (Fate.CYCLES, Fate.WANDERS), points[len(points) // 2 :, k]
        doubted = moves and (steps < _ENOUGH_STEPS or (sharp and not _is_real(ode, late, sharp)))
        if doubted or (sharp and levels.max()):
            endings[k] = Ending(Fate.UNRESOLVED, end.loop[-1:])
    return Flows(policies, endings, points[-1], max(still, 0.01), bool(sharp))


def _is_real(ode: LearningODE, path: Array, sharp: list[Block]) -> bool:
    """Whether motion is more than fixed steps make of a path that should slide along a jump.

    They flip the policy of a Q learner, and they throw any player off a tie. Real motion always
    leaves some player with a clear gain from changing its policy.
    """
    if any(block.name == "q" for block in sharp):
        return False
    regrets = ode.regrets(path)[:, [block.player for block in sharp]]
    return bool(regrets.max(axis=1).min() > _CLEAR_GAIN)
