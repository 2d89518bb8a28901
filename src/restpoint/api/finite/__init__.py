"""The datasets and functions that are particular to finite games."""
