"""`audit`: whether policies collude, or only keep prices high."""
