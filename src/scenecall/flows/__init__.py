"""Scenes and agents, for use inside your own Temporal workflows."""

from scenecall import _outside_sandbox

with _outside_sandbox():
    from scenecall.flows.calling import agent, call, spent
    from scenecall.tools import Tool

__all__ = ["Tool", "agent", "call", "spent"]
