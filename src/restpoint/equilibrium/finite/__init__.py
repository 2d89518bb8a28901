"""Finite games: values, logit and Nash equilibria, and minimax."""
