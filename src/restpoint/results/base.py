"""The base of all results: xarray datasets that print, plot, save and open again."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from restpoint.core.errors import InputError, suggest
from restpoint.results import storage, tidy
from restpoint.results.exporting import write_files
from restpoint.results.facts import Facts
from restpoint.results.finite_facts import FiniteFacts
from restpoint.results.grid_facts import GridFacts
from restpoint.results.merging import without_orphans
from restpoint.results.sections import answer, as_json, available_figures, tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAIN_FIGURES = ("portrait", "flow", "diagram", "curves", "paths", "effects")
_FACTS = {"action_name": FiniteFacts, "grid": GridFacts}  # by the coordinate that marks each


class Results:
    """`datasets` holds every dataset by name."""

    def __init__(self, datasets: Mapping[str, xr.Dataset]) -> None:
        self.datasets = dict(datasets)
        shown = without_orphans(self.datasets)
        coords = {name for dataset in shown.values() for name in dataset.coords}
        self.facts = next((_FACTS[name] for name in _FACTS if name in coords), Facts)(shown)

    @property
    def answer(self) -> str:
        """The finding, in a few plain sentences."""
        return " ".join(answer(self.facts))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return as_json(self.facts)

    @property
    def sweep(self) -> xr.Dataset | None:
        """The summaries by cell, if these results were opened from a folder with a sweep."""
        return self.datasets.get("sweep")

    @property
    def table_names(self) -> list[str]:
        return tidy.names(self.facts)

    def table(self, name: str | None = None) -> pd.DataFrame:
        """A tidy table, by one of `table_names`."""
        known = self.table_names
        if (name := name or known[0]) not in known:
            raise InputError("name", f"is no table of these results. {suggest(name, known)}", name)
        return tidy.table(self.facts, name)

    @property
    def figure_names(self) -> list[str]:
        return [*available_figures(self.facts)]

    def plot(self, name: str | None = None) -> Figure:
        """A figure of the report, by one of `figure_names`."""
        figures = available_figures(self.facts)
        name = name or next(
            (key for key in (*_MAIN_FIGURES, *figures) if key in figures), "portrait"
        )
        if name not in figures:
            raise InputError(
                "name", f"is no figure of these results. {suggest(name, figures)}", name
            )
        return figures[name].draw()

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the datasets and the report, and return the report's path."""
        with storage.holding(Path(folder), self.facts.game.attrs["study"]):
            return save_in_held(Path(folder), self.datasets)

    def export(
        self, folder: str | PathLike[str], formats: str | Sequence[str] | None = None
    ) -> list[Path]:
        """Write tables (csv, parquet, stata, latex) and figures (pdf, svg, png); by default all."""
        return write_files(self.facts, Path(folder), formats)

    def _repr_html_(self) -> str:
        from restpoint.results.page import for_notebook

        return for_notebook(self.facts)

    def __repr__(self) -> str:
        shown = (
            f"{shown.title}\n{shown.frame().to_string(index=False)}" for shown in tables(self.facts)
        )
        return "\n\n".join([self.facts.title, self.answer, *shown])


def save_in_held(folder: Path, datasets: Mapping[str, xr.Dataset]) -> Path:
    """Adds the datasets to a folder that is held, and returns the path of its new report."""
    storage.save(datasets, folder)
    return draw_report(folder)


def draw_report(folder: Path) -> Path:
    from restpoint.results.page import render

    return storage.save_report(render(Results(storage.read(folder)).facts), folder)
