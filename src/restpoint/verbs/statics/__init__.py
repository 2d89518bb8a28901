"""`trace`, `basins`, `sensitivities` and `remedies`: how an outcome would change."""
