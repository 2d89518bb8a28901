"""Sentences, tables, figures and the HTML page, all made from datasets."""
