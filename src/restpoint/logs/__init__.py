"""Price logs: finding their columns, reading them, and putting their prices on a clock."""
