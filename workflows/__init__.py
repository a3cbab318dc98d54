"""Flows built from scene calls."""
