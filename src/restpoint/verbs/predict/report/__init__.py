"""What a prediction saves, and its sections of the report."""

from restpoint.results.sections import Section, Stored, has_field, lacks_field
from restpoint.verbs.predict.report import (
    answer,
    as_json,
    cycles,
    decay,
    ladder,
    payoffs,
    q_answer,
    q_tables,
    tables,
)

_POINTS = ("rest_points",)
DATASETS = {
    "rest_points": Stored(table_rank=50),
    "equilibria": Stored(_POINTS, 60),
    "assumptions": Stored(_POINTS),
    "portrait": Stored(_POINTS),
    "market": Stored(table_rank=140),
    "minimax": Stored(_POINTS, 150),
    "rates": Stored(_POINTS),
    "cycles": Stored(_POINTS),
    "attractors": Stored(_POINTS, 52),
    "decay": Stored(_POINTS, 54),
    "cooling": Stored(_POINTS, 56),
    "ladder": Stored(_POINTS, 45),
    "q_portrait": Stored(_POINTS),
}
SECTIONS = [
    Section(20, "", tables=payoffs.tables),
    Section(21, "rest_points", answer.early_sentences, tables.rest_points, applies=has_field),
    Section(21, "rest_points", q_answer.sentences, q_tables.tables, applies=lacks_field),
    Section(21, "rest_points", json=as_json.prediction),
    Section(21, "assumptions", cautions=answer.cautions),
    Section(22, "portrait", figures="predict.report.figures:portraits"),
    Section(22, "q_portrait", figures="predict.report.q_figures:flow_figure"),
    Section(24, "cooling", decay.cooling_sentences, decay.cooling_tables),
    Section(24, "decay", decay.sentences, decay.tables),
    Section(
        25,
        "ladder",
        ladder.sentences,
        ladder.tables,
        "predict.report.q_figures:ladder_figure",
        ladder.ladder_json,
    ),
    Section(23, "cycles", tables=cycles.tables),
    Section(80, "rates", None, tables.convergence, "predict.report.convergence:band_figure"),
    Section(
        81,
        "rest_points",
        figures="predict.report.figures:eigenvalues",
        heading="Eigenvalues",
        applies=has_field,
    ),
    Section(82, "rest_points", answer.late_sentences, tables.details),
    Section(90, "market", tables=tables.market, json=as_json.benchmarks),
    Section(91, "assumptions", tables=tables.assumptions),
]
