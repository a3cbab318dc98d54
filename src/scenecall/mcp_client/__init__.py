"""A worker's side of MCP. Its modules need the extra `mcp`, and so are imported only on need."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from scenecall.errors import ConfigError
from scenecall.project.mcp_servers import McpServerConfig

if TYPE_CHECKING:
    from scenecall.mcp_client.server import McpServer


def server_for(name: str, settings: McpServerConfig, config_path: Path) -> "McpServer":
    """Return a server that is not yet connected. Raise ConfigError if this process cannot be."""
    if find_spec("mcp") is None or find_spec("mcp_types") is None:  # Version 1 has no mcp_types.
        raise ConfigError("it needs the extra `mcp`: pip install 'scenecall[mcp]'")
    from scenecall.mcp_client.server import McpServer

    return McpServer(name, settings, config_path.resolve().parent)
