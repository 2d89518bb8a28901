"""Games and markets: formulas, monitoring rules, and the checks that they are well formed."""
