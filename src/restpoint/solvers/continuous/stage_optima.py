"""The static Nash equilibrium and the joint optimum of each state of a continuous game."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.field import Restricted
from restpoint.dynamics.search import find_rest_points
from restpoint.dynamics.starts import Starts
from restpoint.formulas.codegen import Expressions, entry
from restpoint.games.continuous.model import ContinuousModel
from restpoint.solvers.continuous.field import ResponseField, best_response_field

TIE = 1e-7  # between payoffs, as a share of the stakes


def stage_policies(model: ContinuousModel) -> Array | None:
    """[2, player, state]: both, within the bounds; None if some state has no pure equilibrium."""
    used = _parameters_in(model.payoffs, len(model.parameters))
    numbers = np.concatenate([model.lower, model.upper, model.parameters[used]])
    return _solve_stages(_Stages(model.payoffs, numbers.tobytes(), model))


@dataclass(frozen=True)
class _Stages:
    """A model, known by all that its benchmarks depend on."""

    payoffs: tuple[Expressions, ...]
    numbers: bytes
    model: ContinuousModel = field(compare=False)


@lru_cache(maxsize=64)
def _parameters_in(payoffs: tuple[Expressions, ...], count: int) -> list[int]:
    symbols = {symbol for row in payoffs for payoff in row for symbol in payoff.free_symbols}
    return [k for k in range(count) if entry("p", k) in symbols]


@lru_cache(maxsize=256)
def _solve_stages(stages: _Stages) -> Array | None:
    model = stages.model
    myopic = best_response_field(replace(model, discount=np.zeros_like(model.discount)))
    solved: dict[Expressions, tuple[Array, Array]] = {}
    for state, payoffs in enumerate(model.payoffs):
        if payoffs not in solved:
            nash = _stage_nash(myopic, state)
            if nash is None:
                return None
            solved[payoffs] = nash, stage_optimum(model, payoffs, nash)
    return np.stack([solved[row] for row in model.payoffs], axis=-1)


class _FewStarts(Starts):
    """Where best responses jump, the indexes need not sum to 1 however long the search lasts."""

    @property
    def most(self) -> int:
        return 500


def _stage_nash(myopic: ResponseField, state: int) -> Array | None:
    model = myopic.model
    free = np.tile(np.arange(len(model.states)) == state, len(model.players))
    fields = [Restricted(version, myopic.lower, free) for version in myopic.versions()]
    search = find_rest_points(fields, _FewStarts() if model.has_kinks else Starts())
    if not search.sets:
        return None
    profiles = np.concatenate([found.members for found in search.sets])
    payoffs = model.evaluate(model.payoffs[state], profiles)
    # A rest point between two tied best responses is no equilibrium unless it ties with them.
    policy = model.in_every_state(profiles)
    content = np.ones(len(profiles), dtype=bool)
    for player in range(len(model.players)):
        deviation = profiles.copy()
        deviation[:, player] = myopic.respond(player, policy)[0].best[:, state]
        gain = model.outcome(player, state, deviation)[:, 0] - payoffs[:, player]
        content &= gain <= TIE * model.stakes[player]
    return profiles[content][payoffs[content].sum(axis=1).argmax()] if content.any() else None


def stage_optimum(model: ContinuousModel, payoffs: Expressions, nash: Array) -> Array:
    from scipy.optimize import minimize

    players = range(len(model.players))
    level, scale = model.evaluate(payoffs, nash).sum(), model.stakes.sum()

    def loss(unit: Array) -> tuple[float, Array]:
        profile = np.minimum(model.lower + unit * model.width, model.upper)
        slopes = np.array([model.evaluate(payoffs, profile, (j,)).sum() for j in players])
        slopes = np.clip(np.nan_to_num(slopes * model.width / scale), -1e6, 1e6)
        return float(level - model.evaluate(payoffs, profile).sum()) / float(scale), -slopes

    probes = model.probes(4096)
    best = probes[np.argsort(-model.evaluate(payoffs, probes).sum(axis=1))[:8]]
    box, options = [(0, 1)] * len(players), {"ftol": 1e-15, "gtol": 1e-11}
    climbs = [
        minimize(loss, start, jac=True, bounds=box, method="L-BFGS-B", options=options)
        for start in (np.array([nash, *best]) - model.lower) / model.width
    ]
    # Many profiles can share the top, as in Cournot; the climb from Nash is the even-handed one.
    lowest = min(climb.fun for climb in climbs)
    unit = next(climb.x for climb in climbs if climb.fun <= lowest + 1e-12)
    return np.minimum(model.lower + unit * model.width, model.upper)
