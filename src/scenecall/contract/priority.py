"""The priority of a critical scene's workflows and activities."""

from temporalio.common import Priority

URGENT = Priority(priority_key=1)
"""A critical scene's tasks go first when workers have a backlog."""
