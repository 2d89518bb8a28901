"""Games whose actions are intervals, and whose payoffs and transitions are formulas."""
