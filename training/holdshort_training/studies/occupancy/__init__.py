"""The occupancy paper's experiments."""
