"""The report: one HTML file that needs no network."""

import base64
import io
import json
import re
from pathlib import Path

import jinja2

from restpoint.reporting.answer import answer
from restpoint.reporting.facts import Facts
from restpoint.reporting.figures import available_figures
from restpoint.reporting.finite.facts import FiniteFacts
from restpoint.reporting.style import Plan, styled
from restpoint.reporting.tables import tables

_NUMBERS = re.compile(r"\[\n[-+.,e0-9\s]*\]")  # a list of numbers, which is shown on one line


def render(facts: Facts) -> str:
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(
        title=facts.title,
        finite=isinstance(facts, FiniteFacts),
        answer=answer(facts),
        tables={table.name: table for table in tables(facts, brief=False)},
        figures={name: _shown(plan) for name, plan in available_figures(facts).items()},
        study=_NUMBERS.sub(
            lambda row: " ".join(row[0].split()),
            json.dumps(facts.study, indent=2, ensure_ascii=False),
        ),
        versions=json.loads(facts.game.attrs["versions"]),
    )


def _shown(plan: Plan) -> tuple[str, str, bool]:
    """The image, its caption, and whether it takes the page's whole width."""
    svg, figure = io.BytesIO(), plan.draw()
    with styled():
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type"]))
    image = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return image, plan.caption, figure.get_figwidth() > 7
