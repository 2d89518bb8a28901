"""Values, best responses, exploitability and the static benchmarks of a market."""
