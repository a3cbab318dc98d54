"""Scenes and agents, for use inside your own Temporal workflows."""

from scenecall._sandbox import outside_sandbox

with outside_sandbox():
    from scenecall.content.tools import Tool
    from scenecall.contract.agent_tools import WorkflowTool
    from scenecall.contract.child_tools import SceneTool, SubAgent
    from scenecall.contract.mcp_tools import McpTools
    from scenecall.flows.calling import agent, call, spent
    from scenecall.flows.embedding import embed

__all__ = [
    "McpTools",
    "SceneTool",
    "SubAgent",
    "Tool",
    "WorkflowTool",
    "agent",
    "call",
    "embed",
    "spent",
]
