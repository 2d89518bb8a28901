"""Plays batches of seeded runs on threads. Knows no particular learner."""
