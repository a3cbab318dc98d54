"""What an agent and a worker say of an MCP server. They name it, and never say how to reach it."""

from dataclasses import dataclass

from scenecall.wire.agents import AgentTool


@dataclass(frozen=True)
class McpListing:
    tools: list[AgentTool]
    definitions: str
    """OpenAI's list of tools, as JSON text."""


def mcp_activity(server: str, *, lists: bool = False) -> str:
    """Return the name of a server's activity. Only a worker that has the server registers it."""
    return f"scenecall.mcp_{'list' if lists else 'call'}.{server}"
