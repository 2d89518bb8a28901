"""Results as files for other programs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from restpoint.core.errors import InputError, suggest
from restpoint.core.files import replacing, writing
from restpoint.core.seals import is_taken
from restpoint.results import tidy
from restpoint.results.facts import Facts
from restpoint.results.formats import DATA, IMAGES, as_image
from restpoint.results.latex import as_latex
from restpoint.results.sections import available_figures, tables

FORMATS = (*DATA, "latex", *IMAGES)

_SPELLINGS = {"dta": "stata", "tex": "latex"}


def write_files(facts: Facts, folder: Path, formats: str | Sequence[str] | None) -> list[Path]:
    """All or none: a file that is there already must hold what would be written."""
    files = {folder / name: content for name, content in _files(facts, _chosen(formats))}
    with writing(folder):
        missing = {path: content for path, content in files.items() if not is_taken(path)}
        for path, content in files.items():
            if path not in missing and not (path.is_file() and path.read_bytes() == content):
                fix = "Move it away, or choose another folder."
                raise InputError(str(path), f"holds other data. {fix}")
        folder.mkdir(parents=True, exist_ok=True)
    for path, content in missing.items():
        with replacing(path) as draft:
            draft.write_bytes(content)
    return [*files]


def _chosen(formats: str | Sequence[str] | None) -> list[str]:
    given = formats if isinstance(formats, str) else ",".join(formats or FORMATS)
    names = [
        _SPELLINGS.get(name, name)
        for name in (name.strip(" .") for name in given.lower().split(","))
    ]
    for name in names:
        if name not in FORMATS:
            raise InputError("format", f"is unknown. {suggest(name, FORMATS)}", name)
    return names


def _files(facts: Facts, formats: list[str]) -> Iterator[tuple[str, bytes]]:
    if writers := [DATA[name] for name in formats if name in DATA]:
        for name in tidy.names(facts):
            table = tidy.table(facts, name)
            yield from ((f"{name}.{suffix}", write(table)) for suffix, write in writers)
    if "latex" in formats:
        yield from (
            (f"{shown.name}.tex", as_latex(shown).encode()) for shown in tables(facts, brief=False)
        )
    if images := [name for name in formats if name in IMAGES]:
        for name, plan in available_figures(facts).items():
            yield from ((f"{name}.{kind}", as_image(plan.draw(), kind)) for kind in images)
