"""Markov chains, values, best responses, equilibria and the static benchmarks of a market."""
