"""`run`, which does the work of the other verbs at once, and the verbs of saved results."""
