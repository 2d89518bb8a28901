"""The report, one HTML file that needs no network, and its summary for a notebook."""

import base64
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from restpoint.results.facts import Facts
from restpoint.results.formats import as_image
from restpoint.results.sections import answer, sections_of, tables

if TYPE_CHECKING:
    from restpoint.results.style import Plan

_NUMBERS = re.compile(r"\[\n[-+.,e0-9\s]*\]")  # a list of numbers, which is shown on one line
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(facts: Facts) -> str:
    return _TEMPLATES.get_template("page.html").render(
        title=facts.title,
        mixes=facts.entry == "probability",
        has_rest_points=bool(facts.points() or facts.points("equilibria")),
        has_game="game" in facts.study,
        answer=answer(facts),
        sections=[
            (
                section.heading,
                section.shown_tables(facts, brief=False),
                {name: _shown(plan) for name, plan in section.plans(facts).items()},
            )
            for section in sections_of(facts)
        ],
        study=_NUMBERS.sub(
            lambda row: " ".join(row[0].split()),
            json.dumps(facts.study, indent=2, ensure_ascii=False),
        ),
        releases=_releases(facts),
    )


def _releases(facts: Facts) -> list[tuple[list[str], dict[str, str]]]:
    """The datasets that each set of package versions computed, with those versions."""
    names: dict[str, list[str]] = {}
    for name, dataset in facts.datasets.items():
        if "versions" in dataset.attrs:
            names.setdefault(dataset.attrs["versions"], []).append(name)
    return [(computed, json.loads(versions)) for versions, computed in names.items()]


def for_notebook(facts: Facts) -> str:
    template = _TEMPLATES.get_template("notebook.html")
    return template.render(title=facts.title, answer=answer(facts), tables=tables(facts))


def _shown(plan: Plan) -> tuple[str, str, bool]:
    """The image, its caption, and whether it takes the page's whole width."""
    figure = plan.draw()
    image = "data:image/svg+xml;base64," + base64.b64encode(as_image(figure, "svg", 100)).decode()
    return image, plan.caption, figure.get_figwidth() > 7
