"""Where two records of a study differ. A record is the study's JSON, defaults included."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from restpoint.study.study import Study

_WITH_DEFAULTS = {"learner", "learners", "simulation"}


def differing_keys(first: str, second: str) -> list[str]:
    """The dotted keys of the settings that differ, or that only one record has."""
    records = [json.loads(first), json.loads(second)]
    if players := max(len(record.get("learners") or ()) for record in records):
        for record in records:
            if learner := record.pop("learner", None):
                record["learners"] = [learner] * players
    ours, theirs = (dict(_settings(record)) for record in records)
    keys = [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
    # The one order of keys that matters is that of a continuous game's players.
    ours_order, theirs_order = (
        [key for key in settings if key.startswith("game.actions.")] for settings in (ours, theirs)
    )
    if not keys and ours_order != theirs_order and ours["game.kind"] == "continuous":
        return ["game.actions"]
    return keys


def are_defaults(keys: list[str], study: Study) -> bool:
    """Whether all the keys are settings of the learners or the simulation that were not given."""
    given = study.model_dump(include=_WITH_DEFAULTS, exclude_unset=True)
    given_keys = {_for_any_player(key) for key, _ in _settings(given)}
    return all(
        key.partition(".")[0] in _WITH_DEFAULTS and _for_any_player(key) not in given_keys
        for key in keys
    )


def _for_any_player(key: str) -> str:
    return re.sub(r"^learners\.\d+", "learner", key)


def _settings(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value that is not a table, with its dotted key."""
    for name, value in table.items():
        key = f"{prefix}{name}"
        if key == "learners" and value:
            value = dict(enumerate(value, start=1))
        if isinstance(value, Mapping) and value:
            yield from _settings(value, f"{key}.")
        else:
            yield key, value
