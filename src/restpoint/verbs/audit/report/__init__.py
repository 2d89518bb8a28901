"""What an audit saves, and its sections of the report."""

from restpoint.results.sections import Section, Stored
from restpoint.verbs.audit.report import (
    answer,
    as_json,
    calls,
    evidence,
    evidence_tables,
    reading,
    tables,
)

_EVIDENCE = ("evidence",)
DATASETS = {
    "audit": Stored(("runs",), 90),
    "controls": Stored(("audit",), 100),
    "log": Stored(),
    "calls": Stored(table_rank=95),
    "evidence": Stored(),
    "needed": Stored(_EVIDENCE, 91),
    "estimates": Stored(_EVIDENCE, 92),
    "responses": Stored(_EVIDENCE, 93),
}
SECTIONS = [
    Section(
        1,
        "evidence",
        evidence.finding,
        evidence_tables.firms,
        "audit.report.evidence_figures:evidence_figures",
    ),
    Section(
        2,
        "evidence",
        evidence.what_would_settle,
        evidence_tables.tables,
        json=evidence_tables.evidence_json,
    ),
    Section(3, "evidence", evidence.limits),
    Section(50, "audit", answer.sentences, tables.tables, "audit.report.figures:audit_figures"),
    Section(51, "audit", tables=tables.test_tables, json=as_json.add_audit),
    Section(52, "calls", calls.sentences, json=calls.calls_json),
    Section(52, "log", reading.sentences, json=reading.log_json),
]
