"""Finite games, normal-form and stochastic: their arrays, their sources and their files."""
