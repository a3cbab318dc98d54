"""Thin Temporal entry points. The rules that they run are in `calls`."""
