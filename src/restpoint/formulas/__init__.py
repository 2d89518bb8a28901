"""Formulas that users write: how they are parsed, differentiated and turned into code."""
