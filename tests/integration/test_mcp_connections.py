"""A worker's connection to real MCP servers, with no Temporal."""

import asyncio
import contextlib
import json
import os
import signal
import sys

import pytest

from scenecall.errors import Unavailable
from scenecall.mcp_client.server import McpServer
from scenecall.project.mcp_servers import McpServerConfig
from tests.deployment import eventually
from tests.mcp_servers import Shop, is_running


@pytest.fixture
def shop(tmp_path, monkeypatch):
    shop = Shop(tmp_path, monkeypatch)
    yield shop
    shop.stop()


@pytest.fixture
async def server_with(tmp_path):
    async with contextlib.AsyncExitStack() as stack:

        def make(settings):
            server = McpServer("shop", McpServerConfig(**settings), tmp_path)
            stack.push_async_callback(server.close)
            return server

        yield make


async def assert_shared_and_cancellable(server, shop):
    pids = await asyncio.gather(*(server.call("meet", {"people": 20}, {}) for _ in range(20)))
    assert [*set(pids)] == shop.notes("pid")

    hanging = asyncio.create_task(server.call("hang", {}, {}))
    await eventually(lambda: shop.notes("hanging"))
    hanging.cancel()
    await eventually(lambda: shop.notes("cancelled"))
    assert await server.call("picture", {}, {}) == "[Image, not shown: image/png, 2,000,000 bytes]"
    assert (await server.call("absent", {}, {})).startswith("Error: ")


async def test_a_process_is_shared_and_sees_only_its_own_variables(shop, server_with, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-not-for-servers")
    server = server_with(shop.over_stdio())
    await assert_shared_and_cancellable(server, shop)

    seen = json.loads(await server.call("environment", {}, {}))
    assert seen.pop("GIVEN") == "${SHOP_TOKEN}"  # It had the value, which the result may not.
    assert seen.keys() <= {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LC_CTYPE"}


@pytest.mark.long
async def test_a_process_is_started_again_and_never_left_behind(shop, server_with):
    server = server_with(shop.over_stdio("--linger"))
    with pytest.raises(Unavailable, match="its process ended"):
        await server.call("die", {}, {})
    second = await server.call("meet", {"people": 1}, {})

    os.kill(int(second), signal.SIGKILL)
    await eventually(lambda: all(each.task.done() for each in server._connections))
    third = await server.call("meet", {"people": 1}, {})  # A death between calls fails none.

    assert is_running(third)
    await server.close()
    assert [is_running(pid) for pid in shop.notes("pid")] == [False] * 3


@pytest.mark.parametrize("flags", [[], ["--sessions"]])
async def test_over_http_a_restart_between_calls_fails_none(shop, server_with, flags):
    server = server_with(await shop.over_http(*flags))
    await assert_shared_and_cancellable(server, shop)
    assert bool(shop.notes("session")) == bool(flags)

    shop.stop()
    await shop.over_http(*flags)
    amounts = range(5)
    await asyncio.gather(*(server.call("orders.refund", {"amount": n}, {}) for n in amounts))
    assert sorted(map(int, shop.notes("refund"))) == list(amounts)

    shop.stop()
    with pytest.raises(Unavailable, match="the connection failed"):
        await server.call("fail", {}, {})


async def test_a_wrong_token_is_told_by_its_status(shop, server_with, monkeypatch):
    settings = await shop.over_http()
    monkeypatch.setenv("SHOP_TOKEN", "token-that-is-wrong")
    with pytest.raises(Unavailable, match=r"MCP server 'shop' failed: .*\(HTTP 401\)"):
        await server_with(settings).list_tools()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"command": "./absent-program"}, "could not be run .*No such file"),
        ({"command": sys.executable, "args": ["-c", "pass"]}, "its process ended"),
        ({"command": "sleep", "args": [60], "start_timeout_seconds": 0.2}, "within 0.2 s"),
    ],
)
async def test_a_server_that_does_not_start_is_explained_without_its_command(
    server_with, settings, cause
):
    with pytest.raises(Unavailable, match=cause) as raised:
        await server_with(settings).list_tools()
    assert settings["command"] not in str(raised.value)
