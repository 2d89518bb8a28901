"""Study files and the bundled examples."""

import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from restpoint.core.errors import InputError
from restpoint.core.files import reading
from restpoint.study.bundled import EXAMPLES, example_path
from restpoint.study.overrides import apply_overrides
from restpoint.study.study import Study

type StudyLike = Study | str | PathLike[str]

MAX_FILE_BYTES = 1_000_000


def load_study(study: StudyLike, overrides: Mapping[str, Any] | None = None) -> Study:
    """A study from a file, the name of a bundled example or another study.

    `overrides` maps dotted keys to values, as in `{"game.discount": 0.9}`.
    """
    return Study(**_table(study, overrides))


def load_market(study: StudyLike, overrides: Mapping[str, Any] | None = None) -> Study:
    """A study of which only the game is needed, so that its file may name no learner."""
    table = _table(study, overrides)
    if not table.keys() & {"learner", "learners"}:
        table["learner"] = {"kind": "q-learning"}
    return Study(**table)


def _table(study: StudyLike, overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    # A study is built anew even without overrides, since its lists and tables can be edited.
    table = study.given() if isinstance(study, Study) else _load(_find(Path(study)))
    return apply_overrides(table, overrides or {})


def _find(path: Path) -> Path:
    if path.is_file():
        return path
    if path.suffix or len(path.parts) != 1:
        fix = f"Give a study file, or an example: {', '.join(EXAMPLES)}."
        raise InputError(str(path), f"no such file. {fix}")
    return example_path(path.name)


def _load(path: Path) -> dict[str, Any]:
    """The file's tables, with the path of a game file taken from the study's own folder."""
    table = _read(path)
    if isinstance(game := table.get("game"), dict) and isinstance(game.get("file"), str):
        game["file"] = path.absolute().parent / game["file"]
    return table


def _read(path: Path) -> dict[str, Any]:
    with reading(path, MAX_FILE_BYTES, "a study file"):
        text = path.read_text(encoding="utf-8-sig")
    try:
        # Text copied from a web page is often spaced with these.
        return tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else None
        reads = f" That line reads: {line.strip()[:80]}" if line else ""
        fix = 'Write key = value, with text in "straight quotes" and decimals with a point.'
        raise InputError(str(path), f"is not valid TOML: {error}. {fix}{reads}") from None
