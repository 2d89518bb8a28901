"""The learners of continuous games, and their limiting ODE."""
