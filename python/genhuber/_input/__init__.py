"""Turns a user's objects into arrays, masks and labels."""
