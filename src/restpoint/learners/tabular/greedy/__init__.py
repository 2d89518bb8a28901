"""The limit of epsilon-greedy Q-learners, which is a differential inclusion in Q-space."""
