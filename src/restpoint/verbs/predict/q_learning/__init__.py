"""The prediction for studies with a Q-learner."""
