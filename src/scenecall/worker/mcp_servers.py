"""The MCP servers that one worker serves."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from scenecall import mcp_client
from scenecall.errors import ConfigError
from scenecall.project import Project

logger = logging.getLogger(__name__)


class McpServers:
    """A server that this worker cannot use has no activities here, and is left to other workers."""

    def __init__(self, project: Project) -> None:
        self._servers = []
        for name, settings in project.config.mcp_servers.items():
            try:
                self._servers.append(mcp_client.server_for(name, settings, project.path))
            except ConfigError as error:
                logger.warning("This worker does not serve MCP server '%s': %s", name, error)

    def activities(self) -> list[Callable[..., Any]]:
        if not self._servers:
            return []
        from scenecall.activities.mcp import activities_of

        return [each for server in self._servers for each in activities_of(server)]

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers))
