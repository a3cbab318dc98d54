"""One connection to an MCP server: a child process, or a session over HTTP."""

import asyncio
import contextlib
import contextvars
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import anyio
import httpx2
import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from scenecall.helpers.http_transport import CONNECT_TIMEOUT_SECONDS, http_transport
from scenecall.project.mcp_servers import McpServerConfig

MAX_EVENT_BYTES = 32 * 1024 * 1024
"""The SDK's 1 MiB would fail a result for holding one picture."""


class Connection:
    """A task of its own holds it, since the SDK must be left by the task that entered it."""

    def __init__(self, settings: McpServerConfig, directory: Path) -> None:
        self._settings, self._directory = settings, directory
        self._client: mcp.Client | None = None
        self._failure: Exception = ConnectionError("the connection was closed")
        self._settled = asyncio.Event()
        self._scope = anyio.CancelScope()
        self._users = 0
        self.is_usable = True
        self.refused_with: int | None = None
        """The latest HTTP status that was an error. The SDK does not report it."""
        # With no context, or it would keep that of the activity that came first.
        self.task = asyncio.create_task(self._hold(), context=contextvars.Context())

    @contextlib.asynccontextmanager
    async def use(self) -> AsyncIterator[mcp.Client]:
        """Yield the client once it is connected, or raise what kept it from connecting."""
        self._users += 1
        try:
            await self._settled.wait()
            if self._client is None:
                raise self._failure
            yield self._client
        finally:
            self._users -= 1
            if not self.is_usable:
                self.retire()

    def retire(self) -> None:
        """Take no more calls, and close once those in flight have ended."""
        self.is_usable = False
        if not self._users:
            self.close()

    def close(self) -> None:
        """Begin to close. Cancelling the task would skip the SDK's steps that end the process."""
        self.is_usable = False
        self._scope.cancel()

    async def _hold(self) -> None:
        seconds = self._settings.start_timeout_seconds
        self._scope.deadline = anyio.current_time() + seconds
        transport = self._over_http() if self._settings.url else self._over_stdio()
        try:
            with self._scope:
                # A result that breaks its schema is still the result of a tool that has run.
                async with mcp.Client(transport, cache=None, validate_tool_results=False) as client:
                    self._client, self._scope.deadline = client, float("inf")
                    self._settled.set()
                    await asyncio.Event().wait()
            if self.is_usable:
                self._failure = ConnectionError(f"it did not answer within {seconds:g} s")
        except Exception as error:
            self._failure = _first_cause(error)
        finally:
            self.is_usable, self._client = False, None
            self._settled.set()

    @contextlib.asynccontextmanager
    async def _over_stdio(self) -> AsyncIterator[Any]:
        """Yield the process's streams. The SDK would not tell of its end until a call failed."""
        settings = self._settings
        process = mcp.StdioServerParameters(
            command=str(settings.command),
            args=settings.args,
            env=settings.env,
            cwd=self._directory / settings.cwd,
        )
        to_client, from_server = anyio.create_memory_object_stream[Any]()

        async def relay(output: Any) -> None:
            with to_client, contextlib.suppress(anyio.BrokenResourceError):
                async for message in output:
                    await to_client.send(message)
                self.retire()

        async with (
            stdio_client(process, errlog=sys.__stderr__ or sys.stderr) as (output, to_server),
            anyio.create_task_group() as tasks,
            from_server,
        ):
            tasks.start_soon(relay, output)
            yield from_server, to_server
            tasks.cancel_scope.cancel()

    @contextlib.asynccontextmanager
    async def _over_http(self) -> AsyncIterator[Any]:
        url = str(self._settings.url)
        async with (
            httpx2.AsyncClient(
                transport=http_transport(url, limits=httpx2.Limits(max_connections=None)),
                headers=self._settings.headers,
                timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT_SECONDS),
                event_hooks={"response": [self._note_status]},
            ) as http,
            streamable_http_client(
                url,
                http_client=http,
                max_sse_event_size=MAX_EVENT_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.refused_with = response.status_code if response.is_error else None


def _first_cause(error: Exception) -> Exception:
    return _first_cause(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
