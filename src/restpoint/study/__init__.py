"""The study: its settings, its file, and changes to it."""
