"""The learners of tabular games, and their limiting ODE."""
