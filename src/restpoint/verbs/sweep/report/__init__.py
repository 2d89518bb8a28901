"""What a sweep saves, and its sections of the report."""

from restpoint.results.sections import Section, Stored
from restpoint.verbs.sweep.report import answer

DATASETS = {"sweep": Stored(table_rank=20)}
SECTIONS = [
    Section(10, "sweep", figures="sweep.report.heat_maps:sweep_figure"),
    Section(11, "sweep", tables=answer.tables),
    Section(55, "sweep", answer.sentences, json=answer.sweep_json, warnings=answer.unsettled),
]
