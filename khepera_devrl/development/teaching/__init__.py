"""Learning from a person's driving, live or from a bag."""
