"""The loss objects."""
