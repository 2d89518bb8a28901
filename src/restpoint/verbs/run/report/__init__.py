"""The match of the runs to the rest points, the causes of high prices, and their sections."""

from restpoint.results.facts import Facts
from restpoint.results.sections import Section, Stored
from restpoint.verbs.run.report import causes, q_match
from restpoint.verbs.run.report.answer import match_json, sentences, tables


def _by_kind(facts: Facts) -> bool:
    return "kind" in facts["match"]


DATASETS = {
    "match": Stored(("rest_points", "runs"), 110),
    "causes": Stored(("match", "audit"), 112),
}
SECTIONS = [
    Section(10, "causes", causes.sentences, causes.tables, json=causes.causes_json),
    Section(
        30,
        "match",
        sentences,
        tables,
        "run.report.figures:shares_figure",
        applies=lambda facts: not _by_kind(facts),
    ),
    Section(
        30, "match", q_match.sentences, q_match.tables, json=q_match.kinds_json, applies=_by_kind
    ),
    Section(30, "match", json=match_json),
]
