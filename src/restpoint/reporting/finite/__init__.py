"""The sentences and figures that are particular to finite games."""
