"""What comparative statics save, and their sections of the report."""

from restpoint.results.facts import Facts
from restpoint.results.sections import Section, Stored
from restpoint.verbs.statics.report import (
    basins,
    effects,
    levers,
    mapping,
    remedies,
    simulated,
    trace_answer,
)
from restpoint.verbs.statics.report.as_json import statics_json
from restpoint.verbs.statics.report.trace_tables import branch_table, event_tables

_POINTS, _BRANCHES = ("rest_points",), ("branches",)
_MAP = "What can be learnt over two parameters"
DATASETS = {
    "basins": Stored(_POINTS, 120),
    "sensitivities": Stored(_POINTS, 130),
    "branches": Stored(_POINTS, 30),
    "events": Stored(_BRANCHES, 40),
    "traced_cycles": Stored(_BRANCHES),
    "traced_runs": Stored(_BRANCHES),
    "map": Stored(_POINTS, 70),
    "simulated_trace": Stored(_POINTS, 35),
    "simulated_levers": Stored(_POINTS, 135),
    "remedies": Stored(_POINTS, 80),
    "mildest": Stored(("remedies",), 85),
}


def _effects(position: int) -> list[Section]:
    figure = "statics.report.effect_intervals:effects_figure"
    return [
        Section(
            position,
            "remedies",
            effects.sentences,
            effects.tables,
            figure,
            cautions=effects.cautions,
        ),
        Section(position, "mildest", effects.mildest_sentences, effects.mildest_tables),
    ]


def _is_the_question(facts: Facts) -> bool:
    """The remedies come first, unless there are runs of the market as it is to tell of."""
    return effects.has_effects(facts) and "runs" not in facts


def _follows_runs(facts: Facts) -> bool:
    return effects.has_effects(facts) and "runs" in facts


SECTIONS = [
    Section(60, "basins", basins.sentences, basins.tables, "statics.report.regions:basins_figure"),
    Section(
        61,
        "branches",
        trace_answer.sentences,
        branch_table,
        "statics.report.diagram:diagram_figure",
    ),
    Section(62, "branches", tables=event_tables, cautions=trace_answer.cautions),
    Section(63, "map", mapping.sentences, None, "statics.report.regions:map_figure", heading=_MAP),
    Section(
        63,
        "simulated_trace",
        simulated.trace_sentences,
        simulated.trace_tables,
        "statics.report.diagram:simulated_figure",
    ),
    Section(64, "simulated_levers", simulated.lever_sentences, simulated.lever_tables),
    Section(64, "sensitivities", levers.sentences, levers.tables),
    *(section._replace(applies=_is_the_question) for section in _effects(5)),
    *(section._replace(applies=_follows_runs) for section in _effects(65)),
    Section(
        65,
        "remedies",
        remedies.sentences,
        remedies.tables,
        "statics.report.remedy_bars:remedy_figure",
        effects.remedies_json,
    ),
    Section(66, "rest_points", json=statics_json),
]
