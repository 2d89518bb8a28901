"""Markets in which firms choose from a grid, and remember what they saw."""
