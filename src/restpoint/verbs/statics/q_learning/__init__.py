"""Comparative statics for epsilon-greedy Q-learners, and by simulation for large games."""
