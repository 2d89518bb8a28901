"""The study file and saved results."""
