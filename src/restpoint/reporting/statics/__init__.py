"""Sentences, tables and figures of comparative statics."""
