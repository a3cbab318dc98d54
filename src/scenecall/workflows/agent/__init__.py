"""The agent's workflow, and its parts."""
