"""Scenes and agents, for use inside your own Temporal workflows."""

from scenecall._sandbox import outside_sandbox

with outside_sandbox():
    from scenecall.content.tools import Tool
    from scenecall.flows.calling import agent, call, spent
    from scenecall.flows.embedding import embed

__all__ = ["Tool", "agent", "call", "embed", "spent"]
