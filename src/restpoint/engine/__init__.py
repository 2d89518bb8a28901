"""Plays batches of seeded runs on threads or a GPU. It knows no particular game or learner."""
