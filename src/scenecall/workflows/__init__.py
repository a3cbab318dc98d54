"""Deterministic orchestration. All I/O is in the activities that these workflows run."""
