"""Training of the taxi-out models."""
