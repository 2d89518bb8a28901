"""The verbs, and the result objects that users hold."""
