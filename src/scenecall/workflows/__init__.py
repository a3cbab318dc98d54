"""Deterministic code only: no I/O, no config, and light imports."""
