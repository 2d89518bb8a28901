"""What given policies are worth in a game. It knows no learners."""
