"""An MCP server as one worker sees it. All of that worker's calls share one connection."""

import asyncio
import json
import logging
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import mcp
import mcp_types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from scenecall.errors import InvalidInput, Unavailable
from scenecall.helpers.proxies import proxy_for
from scenecall.helpers.text import shorten, storable
from scenecall.mcp_client.connection import Connection
from scenecall.mcp_client.results import text_of
from scenecall.project.mcp_servers import McpServerConfig

logger = logging.getLogger(__name__)

MAX_PAGES = 1000
MAX_LISTED_TOOLS = 10_000

_REFUSALS = (mcp_types.INVALID_PARAMS, mcp_types.METHOD_NOT_FOUND)
"""The same request would be refused again."""

T = TypeVar("T")


class McpServer:
    """Its methods raise Unavailable for what another attempt might cure."""

    def __init__(self, name: str, settings: McpServerConfig, directory: Path) -> None:
        self.name, self.sends_context = name, settings.send_context
        self._settings, self._secrets = settings.filled(), settings.secrets()
        self._directory = directory
        self._connections: list[Connection] = []
        if self._settings.url:
            proxy_for(self._settings.url)

    async def list_tools(self) -> list[mcp_types.Tool]:
        tools = await self._ask(_all_tools)
        for tool in tools:
            tool.description = self.without_secrets(tool.description or "")
        return tools

    async def call(self, tool: str, arguments: dict[str, Any], meta: dict[str, Any]) -> str:
        """Return the tool's result, or its error, as text for a model."""

        async def call_tool(client: mcp.Client) -> str:
            try:
                result = await client.call_tool(tool, arguments, meta=cast(Any, meta or None))
            except ValidationError:  # It has run, and must not be run again.
                return "Error: the tool's result is not in a form that MCP allows."
            except MCPError as error:
                if error.code not in _REFUSALS or isinstance(error, SessionNotFoundError):
                    raise
                return f"Error: {error}"
            return text_of(result)

        return self.without_secrets(await self._ask(call_tool))

    async def close(self) -> None:
        """Close every connection, and wait until its process has ended."""
        for connection in self._connections:
            connection.close()
        if self._connections:
            await asyncio.wait([connection.task for connection in self._connections])

    def without_secrets(self, text: str) -> str:
        for variable, value in sorted(self._secrets.items(), key=lambda item: -len(item[1])):
            for form in (value, json.dumps(value)[1:-1]):
                text = text.replace(form, f"${{{variable}}}")
        return text

    async def _ask(self, request: Callable[[mcp.Client], Awaitable[T]], again: bool = True) -> T:
        connection = self._connection()
        try:
            async with connection.use() as client:
                return await request(client)
        except InvalidInput:
            raise
        except Exception as error:
            if self._settings.url:  # Not every server says 404 of a session that it has lost.
                connection.retire()
            if again and isinstance(error, SessionNotFoundError):  # So it has run nothing.
                return await self._ask(request, again=False)
            problem = f"MCP server '{self.name}' failed: {self._explain(error, connection)}."
            logger.warning("%s", problem)
            raise Unavailable(problem) from None

    def _connection(self) -> Connection:
        if not (self._connections and self._connections[-1].is_usable):
            closing = [each for each in self._connections if not each.task.done()]
            self._connections = [*closing, Connection(self._settings, self._directory)]
        return self._connections[-1]

    def _explain(self, error: Exception, connection: Connection) -> str:
        """Return the cause with no command, URL or secret, since a history will hold it."""
        if isinstance(error, OSError) and error.strerror:
            return f"its command could not be run in its cwd ({error.strerror})"
        if isinstance(error, ConnectionClosedError):
            if not self._settings.url:
                return "its process ended. What it wrote to stderr is in the worker's"
            return f"the connection failed ({type(error.__cause__ or error).__name__})"
        text = self.without_secrets(str(error) or type(error).__name__)
        text = shorten(storable(re.sub(r"https?://\S+", "[url]", text)), 500).rstrip(".")
        return f"{text} (HTTP {connection.refused_with})" if connection.refused_with else text


async def _all_tools(client: mcp.Client) -> list[mcp_types.Tool]:
    tools: list[mcp_types.Tool] = []
    cursor = None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if len(tools) > MAX_LISTED_TOOLS:
            break
        if not (cursor := page.next_cursor):
            return tools
    raise InvalidInput(
        f"The MCP server's list does not end within {MAX_PAGES:,} pages "
        f"and {MAX_LISTED_TOOLS:,} tools."
    )
