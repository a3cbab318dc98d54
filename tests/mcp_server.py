"""An MCP server made with the official SDK. It serves stdio, or HTTP if it is given a port.

What it does is noted in `notes.txt`, in its working directory.
"""

import json
import os
import socket
import sys
import time
from pathlib import Path

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.responses import PlainTextResponse

TOKEN = "token-5f3a9c1e77"

server = MCPServer("shop", log_level="CRITICAL")
arrivals = []


def note(line):
    with Path("notes.txt").open("a") as notes:
        print(line, file=notes)


@server.tool(name="orders.refund")
def refund(amount: int) -> str:
    """Refund an amount."""
    note(f"refund {amount}")
    return f"refunded {amount}"


@server.tool()
def fail() -> str:
    note("fail")
    raise ToolError("no such order")


@server.tool()
async def meet(people: int) -> int:
    """Return this process's id, once so many calls are in flight."""
    arrivals.append(1)
    while len(arrivals) < people:
        await anyio.sleep(0.01)
    return os.getpid()


@server.tool()
async def hang() -> str:
    note("hanging")
    try:
        await anyio.sleep_forever()
    finally:
        note("cancelled")


@server.tool()
def die() -> str:
    os._exit(1)


@server.tool()
def picture() -> Image:
    return Image(data=b"x" * 2_000_000, format="png")


@server.tool()
def environment() -> str:
    return json.dumps(dict(os.environ))


@server.tool()
def whose(ctx: Context) -> str:
    return json.dumps((ctx.request_context.meta or {}).get("scenecall/context"))


def serve_http(port, has_sessions):
    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        headers = dict(scope.get("headers", []))
        if scope["type"] == "http" and headers.get(b"authorization") != f"Bearer {TOKEN}".encode():
            await PlainTextResponse("Who is it?", 401)(scope, receive, send)
        elif has_sessions and headers.get(b"mcp-method") == b"server/discover":
            await PlainTextResponse("As an older server would.", 400)(scope, receive, send)
        else:
            if b"mcp-session-id" in headers:
                note("session")
            await app(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", port))
    note(f"port {listener.getsockname()[1]}")
    uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([listener])


if __name__ == "__main__":
    note(f"pid {os.getpid()}")
    if sys.argv[1:2] == ["--port"]:
        serve_http(int(sys.argv[2]), "--sessions" in sys.argv)
    else:
        server.run()
        if "--linger" in sys.argv:
            time.sleep(120)
