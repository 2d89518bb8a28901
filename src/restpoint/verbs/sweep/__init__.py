"""`sweep`: simulations over a grid of settings."""
