"""What an audit saves, and its sections of the report."""

from restpoint.results.sections import Section, Stored
from restpoint.verbs.audit.report import answer, as_json, tables

DATASETS = {"audit": Stored(("runs",), 90), "controls": Stored(("audit",), 100)}
SECTIONS = [
    Section(50, "audit", answer.sentences, tables.tables, "audit.report.figures:audit_figures"),
    Section(51, "audit", tables=tables.test_tables, json=as_json.add_audit),
]
