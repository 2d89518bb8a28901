"""Changes to a study by dotted key, as `--set` makes them."""

import logging
import re
import tomllib
from collections.abc import Mapping
from typing import Any

import numpy as np

from restpoint.core.errors import InputError, suggest
from restpoint.core.settings import Settings, choose_kind, inside
from restpoint.games.continuous import checks
from restpoint.games.continuous.model import MEASURES
from restpoint.games.tabular.finite import IN_FILE
from restpoint.study.kinds import GAMES, LEARNERS, from_table
from restpoint.study.study import Study

Table = dict[str, Any]

_FORMULAS = ("payoffs", "payoff_noise", "transitions", "signals", "define", "bias")

_log = logging.getLogger("restpoint")


def parse_override(text: str) -> tuple[str, Any]:
    """`dotted.key=VALUE`, where VALUE is TOML or else plain text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key or not value:
        raise InputError("--set", "is not KEY=VALUE. Write, say, simulation.runs=20.", text)
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except ValueError, RecursionError:
        if value[0] in "[{\"'":
            fix = 'Write lists as [1, 2], tables as { power = 0.8 } and text inside them as "text".'
            raise InputError(key, f"is not a TOML value. {fix}", value) from None
        return key, value


def apply_overrides(study: Mapping[str, Any], overrides: Mapping[str, Any]) -> Table:
    """A changed copy, which does not depend on the order of the overrides."""
    changed = _copy(study)
    for key in sorted(overrides, key=_turn):
        _start_from_games_default(changed, key.split("."))
        _apply(changed, key.split("."), overrides[key])
    for key in overrides:
        _check_new_name_is_used(study, changed, key, overrides[key])
    return changed


def _turn(key: str) -> tuple[int, int, bool, str]:
    """The game, then all learners, then single ones; wholes before parts; kinds before settings."""
    path = key.split(".")
    return {"learner": 1, "learners": 2}.get(path[0], 0), len(path), path[-1] != "kind", key


def _copy(value: Any) -> Any:
    """Plain tables and lists, of which no two are the same object."""
    if isinstance(value, Settings):
        return value.given()
    if isinstance(value, Mapping):
        return {key: _copy(part) for key, part in value.items()}
    return [_copy(part) for part in value] if isinstance(value, list | tuple) else value


def _apply(study: Table, path: list[str], value: Any) -> None:
    match path:
        case ["learner" | "learners" as name]:
            study.pop("learner" if name == "learners" else "learners", None)
            study[name] = _copy(value)
        case ["learner", *rest] if isinstance(study.get("learners"), list):
            for number in range(1, len(study["learners"]) + 1):
                _apply(study, ["learners", str(number), *rest], value)
        case ["learners", _]:
            _list_each_learner(study)
            _set(study, path, value)
        case ["learners", number, *rest] if rest:
            _list_each_learner(study)
            learners = study.get("learners")
            with inside("learners"):
                learner = _entry(learners, _key(learners, number))
            with inside(f"learners.{number}"):
                _set_in_kind(learner, LEARNERS, rest, value)
        case ["learner" | "game" as name, *rest] if rest:
            with inside(name):
                _set_in_kind(
                    _entry(study, name), GAMES if name == "game" else LEARNERS, rest, value
                )
        case _:
            _set(study, path, value)


def _start_from_games_default(study: Table, path: list[str]) -> None:
    """Before one part of a schedule is changed, write out the default that suits this game."""
    match path:
        case ["learner", name, _] | ["learners", _, name, _]:
            tables = study["learners"] if "learners" in study else [study.get("learner")]
        case _:
            return
    if not isinstance(tables, list) or not any(_left_to_game(table, name) for table in tables):
        return
    with checks.skipped():
        learners = Study(
            **{key: study.get(key) for key in ("game", "learner", "learners")}
        ).player_learners
    defaults = [getattr(learner, name, None) for learner in learners]
    if any(default != defaults[0] for default in defaults):
        _list_each_learner(study)
    for table, default in zip(study.get("learners") or tables, defaults, strict=False):
        if _left_to_game(table, name) and isinstance(default, Settings):
            table[name] = default.given()


def _left_to_game(learner: Any, name: str) -> bool:
    if not isinstance(learner, dict) or name in learner or learner.get("kind") not in [*LEARNERS]:
        return False
    return name in LEARNERS[learner["kind"]].follows_game


def _list_each_learner(study: Table) -> None:
    if "learner" in study and "learners" not in study:
        with inside("game"):
            players = from_table(GAMES, study.get("game")).model.players
        learner = study.pop("learner")
        study["learners"] = [_copy(learner) for _ in players]


def _set_in_kind(
    table: Any, kinds: Mapping[str, type[Settings]], path: list[str], value: Any
) -> None:
    _key(table, path[0])
    if path == ["kind"]:
        before = (
            choose_kind(table["kind"], kinds).model_fields if table.get("kind") in [*kinds] else {}
        )
        after = choose_kind(value, kinds).model_fields
        table.pop("code", None)  # of a user's rule, it goes with the kind
        if dropped := [key for key in table if key in before and key not in after]:
            _log.warning('Note: kind "%s" has no %s; dropped.', value, ", ".join(dropped))
        for key in dropped:
            del table[key]
    elif path == ["file"]:
        if dropped := [key for key in IN_FILE if table.pop(key, None) is not None]:
            _log.warning("Note: the file takes the place of %s; dropped.", ", ".join(dropped))
    elif len(path) > 1:
        # One part of a schedule changes; the others stay as they were, by default or as a number.
        field = choose_kind(table.get("kind"), kinds).model_fields.get(path[0])
        if field and isinstance(field.default, Settings):
            schedule = table.get(path[0], field.default.given())
            table[path[0]] = schedule if isinstance(schedule, dict) else {"scale": schedule}
    _set(table, path, value)


def _set(container: Any, path: list[str], value: Any) -> None:
    key = _key(container, path[0])
    if len(path) == 1:
        container[key] = _copy(value)
    else:
        with inside(path[0]):
            _set(_entry(container, key), path[1:], value)


def _entry(container: Any, key: str | int) -> Any:
    entry = container.setdefault(key, {}) if isinstance(container, dict) else container[key]
    if isinstance(entry, np.ndarray):
        entry = container[key] = entry.tolist()
    return entry


def _key(container: Any, part: str) -> str | int:
    if isinstance(container, dict):
        return part
    if not isinstance(container, list):
        raise InputError("", f'has no part "{part}". Set it as a whole.', container)
    if part not in [str(position + 1) for position in range(len(container))]:
        raise InputError(part, f"is not a position in the list. Count from 1 to {len(container)}.")
    return int(part) - 1


def _check_new_name_is_used(before: Mapping[str, Any], after: Table, key: str, value: Any) -> None:
    """A misspelt parameter would otherwise be added, and the study run unchanged."""
    match key.split("."):
        case ["game", "parameters" | "define" as table, name]:
            game = before.get("game")
            known = game.get(table, {}) if isinstance(game, dict) else {}
            is_new = isinstance(known, dict) and name not in known
            if is_new and name not in _names_used(after).union(MEASURES * (table == "define")):
                raise InputError(key, f"no formula uses this name. {suggest(name, known)}", value)


def _names_used(value: Any, in_formula: bool = False) -> set[str]:
    if isinstance(value, dict):
        parts = [_names_used(part, in_formula or key in _FORMULAS) for key, part in value.items()]
    elif isinstance(value, list):
        parts = [_names_used(part, in_formula) for part in value]
    else:
        return set(re.findall(r"\w+", str(value))) if in_formula else set()
    return set().union(*parts)
