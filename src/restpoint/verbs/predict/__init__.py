"""`predict`: the rest points of the learners' limiting ODE, and their stability."""
