"""What an agent and a worker say of an MCP server. They name it, and never say how to reach it."""

from dataclasses import dataclass

from scenecall.wire.agents import AgentTool

NEEDS_MCP = "scenecall.mcp"
"""The `prompt_hash` in the request of an agent that has MCP tools. Its steps are sent without it.

Release 0.1.0 would drop those tools and answer anyway, but it refuses a prompt that it lacks.
"""


@dataclass(frozen=True)
class McpListing:
    tools: list[AgentTool]
    definitions: str
    """OpenAI's list of tools, as JSON text."""


def mcp_activity(server: str, *, lists: bool = False) -> str:
    """Return the name of a server's activity. Only a worker that has the server registers it."""
    return f"scenecall.mcp_{'list' if lists else 'call'}.{server}"
