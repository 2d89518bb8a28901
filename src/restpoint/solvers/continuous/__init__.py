"""Best responses and gradients in continuous games."""
