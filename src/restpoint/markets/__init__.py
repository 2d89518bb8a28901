"""Ready-made markets: each one's demand and costs, for continuous and for grid actions."""
