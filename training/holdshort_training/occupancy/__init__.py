"""Training of the runway occupancy network."""
