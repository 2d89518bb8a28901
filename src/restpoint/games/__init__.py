"""Games as numbers and as settings. Each game gives its own arena for the engine."""
