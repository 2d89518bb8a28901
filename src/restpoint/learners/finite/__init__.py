"""The learners of Leslie's "Multiple-timescales learning in games", for finite games."""
