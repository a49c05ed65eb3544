"""The centers and the scales."""
