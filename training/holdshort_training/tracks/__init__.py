"""Movements measured from recorded positions."""
