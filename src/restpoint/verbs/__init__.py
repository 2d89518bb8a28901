"""A folder for each verb, with its computation, its datasets and its sections of the report."""
