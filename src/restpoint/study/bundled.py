"""The bundled example studies."""

import tomllib
from pathlib import Path

from restpoint.core.errors import InputError, suggest

EXAMPLES = {path.stem: path for path in sorted(Path(__file__).with_name("examples").glob("*.toml"))}


def example_path(name: str) -> Path:
    if name not in EXAMPLES:
        raise InputError(name, f"no such study file or example. {suggest(name, EXAMPLES)}")
    return EXAMPLES[name]


def examples(name: str | None = None) -> dict[str, str] | str:
    """The title of each bundled study by name or, given a name, that study's file as text."""
    if name is not None:
        return example_path(name).read_text(encoding="utf-8")
    return {key: tomllib.loads(path.read_text("utf-8"))["title"] for key, path in EXAMPLES.items()}
