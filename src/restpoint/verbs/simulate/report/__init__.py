"""What a simulation saves, and its sections of the report."""

from restpoint.results.sections import Section, Stored
from restpoint.verbs.predict.report import gains
from restpoint.verbs.simulate.report import answer, summary

DATASETS = {"runs": Stored(table_rank=10), "learning": Stored(("runs",))}
SECTIONS = [
    Section(
        40,
        "runs",
        answer.sentences,
        summary.tables,
        json=summary.runs_json,
        warnings=answer.unsettled,
    ),
    Section(41, "market", gains.benchmark),
    Section(75, "runs", figures="simulate.report.figures:run_figures", heading="The runs"),
]
