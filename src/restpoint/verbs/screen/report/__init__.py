"""What a screen saves, and its sections of the report."""

from restpoint.results.sections import Section, Stored
from restpoint.verbs.screen.report import answer, as_json, tables

_SERIES = ("series",)
DATASETS = {
    "series": Stored(("log",), 1),
    "groups": Stored(_SERIES, 2),
    "stretches": Stored(_SERIES, 3),
    "drawn": Stored(_SERIES),
}
SECTIONS = [
    Section(1, "series", answer.sentences, tables.ranking, "screen.report.figures:price_figure"),
    Section(2, "series", answer.limits, tables.tables, json=as_json.screen_json),
]
