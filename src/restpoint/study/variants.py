"""A study with some of its numbers changed, and which numbers it has."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from itertools import islice
from typing import Any

from restpoint.core.errors import InputError
from restpoint.core.settings import Settings, is_list
from restpoint.games.continuous import checks
from restpoint.games.game import Game
from restpoint.learners.schedule import Schedule
from restpoint.study.overrides import apply_overrides
from restpoint.study.study import Study

_TABLES = ("game.payoffs.", "game.transitions.")
_NO_LEVERS = ("start", "policy", "transitions", "actions", "grid", "buyers")
_MOST_GAMES = 8  # that are kept built
_MOST_PAYOFFS = 32  # that count as levers


class Variants:
    """With `same_learners`, defaults that follow the game keep the values of the study's own."""

    def __init__(self, study: Study, same_learners: bool = True) -> None:
        self.study = study
        resolved = study.model_copy(update=study.learner_settings()) if same_learners else study
        self._table = {
            key: value
            for key, value in resolved.given().items()
            if key not in ("trace", "remedies", "sweep")
        }
        self._written_out: dict[str, Any] = {}
        self._games: dict[Any, Game] = {}

    def at(self, changes: Mapping[str, Any], checked: bool = False) -> Study:
        """Unless `checked`, formulas are not searched for faults, which takes most of the time."""
        game, table = self.study.game, self._table
        changes_game = any(key.startswith("game") for key in changes)
        by_entry = any(key.startswith(_TABLES) for key in changes)
        if changes_game and (by_entry or getattr(game, "file", None)):
            self._written_out = self._written_out or game.as_arrays().given()
            table = table | {"game": self._written_out}
        changed = apply_overrides(table, changes)
        with nullcontext() if checked else checks.skipped():
            if not changes_game:
                return Study(**changed | {"game": game})
            # Studies that differ only in their learners share a game, and so its model.
            key = (
                repr([change for change in changes.items() if change[0].startswith("game")]),
                checked,
            )
            study = Study(**changed | {"game": self._games.get(key, changed["game"])})
            self._games = dict([*self._games.items()][-_MOST_GAMES:]) | {key: study.game}
            return study

    def nearby(self, changes: Mapping[str, Any], checked: bool = False) -> Study:
        """The variant from `at`, if its policies have the form of the study's own."""
        if form_of(variant := self.at(changes, checked)) != form_of(self.study):
            raise InputError(", ".join(changes), "changes the game's states or actions.")
        return variant

    def value(self, key: str) -> float | None:
        """The study's own value of a dotted key; None if that is not one number."""
        game, learners, (table, *rest) = self.study.game, self.study.player_learners, key.split(".")
        if key.startswith(_TABLES):
            game = game.as_arrays()
        roots: dict[str, list[Any]] = {"game": [game], "learner": learners, "learners": [learners]}
        found = roots.get(table, [])
        for part in rest:
            found = [dict(_parts(value)).get(part) for value in found]
        found = [
            value.limit if isinstance(value, Schedule) and not any(value.order) else value
            for value in found
        ]
        first, *others = [
            part for value in found for part in (value if is_list(value) else [value])
        ] or [""]
        is_one = isinstance(first, float | int) and all(other == first for other in others)
        return float(first) if is_one else None

    def levers(self) -> dict[str, float]:
        """Every number of the game and the learners that can change by a little."""
        study = self.study
        learners = study.learner_settings()
        found = dict(_numbers("game", study.game))
        if study.game.kind == "finite":
            entries = _numbers("game.payoffs", study.game.as_arrays().given()["payoffs"])
            payoffs = dict(islice(entries, _MOST_PAYOFFS + 1))
            found |= payoffs if len(payoffs) <= _MOST_PAYOFFS else {}
        # A learner's setting that is 0 switches something off, and any change is a jump.
        return found | {
            k: value for name in learners for k, value in _numbers(name, learners[name]) if value
        }


def form_of(study: Study) -> tuple[Any, ...]:
    """What must stay the same along a parameter, for rest points to be followed."""
    model = study.model
    return model.shape, getattr(model, "sizes", None), getattr(model, "why_unlisted", "")


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Settings):
        yield from ((name, getattr(value, name)) for name in type(value).model_fields)
    elif isinstance(value, Mapping):
        yield from value.items()
    elif is_list(value):
        yield from ((str(position), entry) for position, entry in enumerate(value, start=1))


def _numbers(key: str, value: Any) -> Iterator[tuple[str, float]]:
    if isinstance(value, float):
        yield key, float(value)
    elif isinstance(value, Schedule):
        if not (value.power or value.decay or value.floor):
            yield key, value.scale
        else:
            yield (f"{key}.floor", value.floor) if value.floor else (f"{key}.scale", value.scale)
    else:
        skipped: tuple[str, ...] = (*_NO_LEVERS, "payoffs") if isinstance(value, Settings) else ()
        if choice := getattr(value, "choice", None):  # a Q-learner uses one of its two schedules
            skipped = (*skipped, "exploration" if choice == "boltzmann" else "temperature")
        for name, part in _parts(value):
            if name not in skipped:
                yield from _numbers(f"{key}.{name}", part)
