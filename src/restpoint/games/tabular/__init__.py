"""Games with finitely many states and actions: finite games, and markets on a grid."""
