"""Best replies, logit and Nash equilibria, and minimax in finite games."""
