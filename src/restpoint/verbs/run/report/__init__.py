"""The match of the runs to the rest points, and its section of the report."""

from restpoint.results.sections import Section, Stored
from restpoint.verbs.run.report.answer import match_json, sentences, tables

DATASETS = {"match": Stored(("rest_points", "runs"), 110)}
SECTIONS = [Section(30, "match", sentences, tables, "run.report.figures:shares_figure", match_json)]
