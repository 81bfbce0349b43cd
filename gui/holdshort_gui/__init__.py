"""The tower app."""
