"""Saved results as plain tables."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from restpoint.api.results import load_results
from restpoint.core.errors import InputError
from restpoint.core.files import replacing, writing

_FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")


def export(folder: str | PathLike[str], out: str | PathLike[str] | None = None) -> list[Path]:
    """Write each table of the results in `folder` as CSV, to `out` or else to `folder`/export."""
    results, target = load_results(folder), Path(out or Path(folder, "export"))
    files = {
        target / f"{name}.csv": _as_text(results.table(name)).to_csv(index=False).encode()
        for name in results.table_names
    }
    with writing(target):
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(
                    str(path), "holds other data. Move it away, or choose another folder."
                )
        target.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        with replacing(path) as draft:
            draft.write_bytes(content)
    return [*files]


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet would run a name that starts like a formula."""

    def guarded(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_MARKS) else cell

    texts = {name: it.map(guarded) for name, it in table.items() if it.dtype.kind not in "biuf"}
    return table.assign(**texts).rename(columns=guarded)
