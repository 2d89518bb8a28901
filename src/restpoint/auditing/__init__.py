"""Whether given policies collude, or only keep prices high. Knows no learners."""
