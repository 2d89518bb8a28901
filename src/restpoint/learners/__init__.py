"""Learning rules: their settings, their compiled steps and their limiting fields."""
