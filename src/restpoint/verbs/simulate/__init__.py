"""`simulate`: many seeded runs, and what their last policies are worth."""
