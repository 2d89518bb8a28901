"""Comparative statics: traces, maps, basins, sensitivities and remedies."""
