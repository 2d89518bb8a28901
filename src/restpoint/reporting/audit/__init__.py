"""An audit in sentences, tables, figures and JSON."""
