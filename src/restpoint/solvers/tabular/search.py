"""The search for all logit or Nash equilibria of a finite game."""

from dataclasses import replace

import numpy as np

from restpoint.core.errors import InputError
from restpoint.dynamics.newton import ROOT
from restpoint.dynamics.search import Search, find_rest_points
from restpoint.dynamics.sets import RestSet, distinct, in_order
from restpoint.games.tabular.dense import DenseGame
from restpoint.solvers.tabular.bimatrix import MOST_WORK, extreme_equilibria, join_components
from restpoint.solvers.tabular.field import EquilibriumField
from restpoint.solvers.tabular.replies import pure_equilibria
from restpoint.solvers.tabular.starts import PolicyStarts
from restpoint.solvers.tabular.whole_payoffs import unit_payoffs

MAX_COORDINATES = 2400

_WORK_FOR_STARTS = MOST_WORK // 4  # of an enumeration that cannot prove the list complete


def find_equilibria(field: EquilibriumField, game: DenseGame) -> Search:
    """`game` is the field's model before centring, which shows how its payoffs were rounded."""
    if (size := len(field.lower)) > MAX_COORDINATES:
        counted = f"players x states x actions is {size:,}, and the limit is {MAX_COORDINATES:,}"
        raise InputError(
            "game", f"is too large to search: {counted}. `simulate` has no such limit."
        )
    order = field.orders[0]
    search = _search(field.standard, order.game(game))
    sets = [RestSet(order.undone(found.members), found.index) for found in search.sets]
    return replace(search, sets=in_order(sets if search.complete else _mirrored(field, sets)))


def _mirrored(field: EquilibriumField, sets: list[RestSet]) -> list[RestSet]:
    """The sets, and any point not among them that is one of them with the players exchanged."""
    regular = [found for found in sets if found.index is not None]
    for mirror in field.orders[1:] if regular else ():
        known = np.array([found.point for found in regular])
        images = mirror.undone(field.orders[0].applied(known))
        rests = np.abs(field.drift(images)).max(axis=1) < ROOT
        new = {root.tobytes() for root in distinct(field, np.vstack([known, images]))[len(known) :]}
        regular += [
            RestSet(images[[k]], regular[k].index)
            for k in np.flatnonzero(rests)
            if images[k].tobytes() in new
        ]
    return regular + [found for found in sets if found.index is None]


def _search(field: EquilibriumField, game: DenseGame) -> Search:
    size, (players, states, actions) = len(field.lower), game.shape
    is_bimatrix = (players, states) == (2, 1) and not game.lasts_by_chance
    is_nash = not any(chooser.temperature or np.any(chooser.given) for chooser in field.choosers)
    versions = _versions(field, game)
    field = versions[-1]
    if is_bimatrix:
        listed = extreme_equilibria(game.payoffs[:, 0], MOST_WORK if is_nash else _WORK_FOR_STARTS)
        if is_nash and listed.complete:
            return Search(listed.sets(), 0, settled=True, complete=True)
        exact, source = listed.points, "Nash equilibria by enumeration"
    elif states == 1 and not game.lasts_by_chance:
        exact = np.eye(actions)[np.argwhere(game.pure_equilibria[0])]
        source = "the pure Nash equilibria"
    else:
        exact, source = pure_equilibria(versions[0].model), "the ends of best-reply iteration"
    starts = PolicyStarts(versions[0], exact.reshape(-1, size), source)
    search = find_rest_points(versions, starts)
    # The sign of a one-sided Jacobian is not the index, and a rule may rest on the boundary.
    sets = [
        RestSet(
            field.polish(found.members),
            None if field.rules or field.has_tie(found.point) else found.index,
        )
        for found in search.sets
    ]
    if sets and is_bimatrix and not any(chooser.temperature for chooser in field.choosers):
        sets = join_components(field.model.payoffs[:, 0] / field.choices.stakes, sets)
    settled = search.settled and len(exact) <= starts.most_exact
    return replace(search, sets=sets, settled=settled, refinement=0.0, version=0)


def _versions(field: EquilibriumField, game: DenseGame) -> list[EquilibriumField]:
    """The field to search, and then the field itself if the first only approximates it.

    With exact responses the last bit of a payoff can decide where a start leads, so the search is
    made in standard units.
    """
    if field.rules or all(chooser.temperature for chooser in field.choosers):
        return [field]
    sizes = [np.abs(own).max() or 1.0 for own in field.model.payoffs]
    largest = [np.abs(own).max() for own in game.payoffs]
    payoffs, exact = zip(*map(unit_payoffs, field.model.payoffs, largest, strict=True), strict=True)
    choosers = [
        chooser._replace(temperature=chooser.temperature / size)
        for chooser, size in zip(field.choosers, sizes, strict=True)
    ]
    standard = EquilibriumField(replace(field.model, payoffs=np.array(payoffs)), choosers)
    return [standard] if all(exact) else [standard, field]
