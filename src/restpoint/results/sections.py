"""The sections of a report, which the verbs hand over, and the whole that is made of them.

A verb's package `report` lists its `DATASETS` and its `SECTIONS`. Every section is made from
datasets alone, so saved results can be reported without computing again.
"""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from operator import attrgetter
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from restpoint.commands import folders
from restpoint.results.facts import Facts
from restpoint.results.table import Table

if TYPE_CHECKING:
    from restpoint.results.style import Plan

type Sentences = Callable[[Facts], Iterable[str]]


class Stored(NamedTuple):
    """What is known of a dataset that a verb saves."""

    sources: tuple[str, ...] = ()  # the datasets that it was computed from, or refers to by number
    table_rank: int | None = None  # its place among the tidy tables, if it is one


class Section(NamedTuple):
    """One part of the report. It is shown if the results have the dataset that it `needs`."""

    position: int  # sections come in this order
    needs: str  # or "" if it needs none
    sentences: Sentences | None = None  # its paragraph of the answer
    tables: Callable[[Facts], Iterable[Table]] | None = None
    figures: str = ""  # "module:function" in `verbs`, which is imported only to draw
    json: Callable[[Facts, dict[str, Any]], dict[str, Any]] | None = None  # given those so far
    warnings: Sentences | None = None  # what must be read before any number
    cautions: Sentences | None = None  # what ends the answer
    heading: str = ""  # on the page, above figures that no table introduces
    applies: Callable[[Facts], bool] = lambda facts: True  # a further condition on showing it

    def shown_tables(self, facts: Facts, brief: bool) -> list[Table]:
        tables = self.tables(facts) if self.tables else ()
        return [table for table in tables if table.rows and table.if_brief in (None, brief)]

    def plans(self, facts: Facts) -> dict[str, Plan]:
        return resolve_name(f"restpoint.verbs.{self.figures}")(facts) if self.figures else {}


@cache
def _reports() -> list[Any]:
    return [import_module(f"restpoint.verbs.{folder}.report") for folder in folders()]


def stored_datasets() -> dict[str, Stored]:
    """Every dataset by name, with each source before the datasets that were computed from it."""
    return {name: stored for report in _reports() for name, stored in report.DATASETS.items()}


def sections_of(facts: Facts) -> list[Section]:
    every = (section for report in _reports() for section in report.SECTIONS)
    return sorted(
        (own for own in every if own.needs in ("", *facts.datasets) and own.applies(facts)),
        key=attrgetter("position"),
    )


def answer(facts: Facts) -> list[str]:
    """The finding, in paragraphs of plain sentences."""

    def joined(parts: Iterable[Sentences | None]) -> str:
        return " ".join(sentence for part in parts if part for sentence in part(facts))

    sections = sections_of(facts)
    paragraphs = [
        joined(section.warnings for section in sections),
        *(joined([section.sentences]) for section in sections),
        joined(section.cautions for section in sections),
    ]
    return [*filter(None, paragraphs)]


def tables(facts: Facts, brief: bool = True) -> list[Table]:
    """`brief` leaves out the benchmarks, and the assumptions that hold."""
    return [table for section in sections_of(facts) for table in section.shown_tables(facts, brief)]


def available_figures(facts: Facts) -> dict[str, Plan]:
    return {name: plan for own in sections_of(facts) for name, plan in own.plans(facts).items()}


def as_json(facts: Facts) -> dict[str, Any]:
    """The object that `--json` prints. A number that is missing or not finite is null."""
    found = {"title": facts.title, "answer": " ".join(answer(facts)), **facts.about_game()}
    for section in sections_of(facts):
        found |= section.json(facts, found) if section.json else {}
    return found


def has_field(facts: Facts) -> bool:
    """A condition for `Section.applies`, as is `lacks_field`."""
    return facts.has_field


def lacks_field(facts: Facts) -> bool:
    return not facts.has_field
