"""The audit of evidence that gives only part of each policy: a price log, or pricing code."""
