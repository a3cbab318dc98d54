"""The two activities of an MCP server: list its tools, and call one."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict
from typing import Any

from temporalio import activity

from scenecall import wire
from scenecall.contract.failures import as_failures
from scenecall.contract.tool_context import tool_context
from scenecall.contract.versions import read_request
from scenecall.errors import Unavailable
from scenecall.mcp_client import listing
from scenecall.mcp_client.server import McpServer
from scenecall.wire import McpListing, McpSource

logger = logging.getLogger(__name__)

CONTEXT_KEY = "scenecall/context"
_CONTEXT_FIELDS = ("id", "agent_id", "flow", "tenant", "user", "tags")


def activities_of(server: McpServer) -> list[Callable[..., Any]]:
    @activity.defn(name=wire.mcp_activity(server.name, lists=True))
    async def list_tools(sent: dict[str, Any]) -> McpListing:
        with as_failures():
            source = read_request(McpSource, sent)
            async with _cancelled_in_time(server):
                listed = await server.list_tools()
            chosen, left_out = await asyncio.to_thread(listing.choose, source, listed)
        for problem in left_out:
            logger.warning("MCP server '%s': %s", server.name, server.without_secrets(problem))
        return chosen

    @activity.defn(name=wire.mcp_activity(server.name))
    async def call_tool(name: str, arguments: dict[str, Any]) -> str:
        with as_failures():
            meta = {CONTEXT_KEY: _context()} if server.sends_context else {}
            async with _cancelled_in_time(server):
                return await server.call(name, arguments, meta)

    return [list_tools, call_tool]


def _context() -> dict[str, Any]:
    return {name: v for name, v in asdict(tool_context()).items() if name in _CONTEXT_FIELDS}


@contextlib.asynccontextmanager
async def _cancelled_in_time(server: McpServer) -> AsyncIterator[None]:
    """Cancel the request when the agent is cancelled, or just before Temporal would retry it."""
    timeout = activity.info().start_to_close_timeout
    seconds = timeout.total_seconds() if timeout else 60
    heartbeats = asyncio.create_task(_keep_beating())
    try:
        async with asyncio.timeout(seconds - min(seconds / 10, 0.5)):
            yield
    except TimeoutError:
        raise Unavailable(f"MCP server '{server.name}' gave no answer in {seconds:g} s.") from None
    finally:
        heartbeats.cancel()


async def _keep_beating() -> None:
    """An activity hears of a cancellation only in the reply to a heartbeat."""
    while True:
        await asyncio.sleep(1)
        activity.heartbeat()
