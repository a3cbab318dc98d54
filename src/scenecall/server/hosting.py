"""Run the app on a socket, inside a program that handles its own signals."""

import asyncio
import contextlib
import os
import socket
from collections.abc import AsyncIterator, Iterator

import uvicorn

from scenecall.client.declared_agents import load_agents
from scenecall.client.scenes import Scenes
from scenecall.errors import ConfigError
from scenecall.helpers.hosts import is_loopback
from scenecall.ledger import schema, tokens
from scenecall.ledger.database import Database
from scenecall.project import Project
from scenecall.project.config_file import config_path, load_config
from scenecall.runtime.home import Home
from scenecall.server.access import (
    API_KEYS_VARIABLE,
    OPERATOR_KEY_VARIABLE,
    Access,
    tokens_from_environment,
)
from scenecall.server.app import create_app
from scenecall.server.service import Service
from scenecall.server.token_cache import TokenCache
from scenecall.worker.terminations import Terminations

UI_VARIABLE = "SCENECALL_TEMPORAL_UI_URL"
"""The address of Temporal's UI. The dashboard then links each call and agent to it."""
DRAIN_SECONDS = 20


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


def require_tokens(host: str, simulate: bool) -> None:
    """Raise if the host is not loopback, and there has never been a token to ask callers for."""
    if tokens_from_environment() or is_loopback(host):
        return
    config, _ = load_config(config_path())
    home = Home(config_path(), simulate).simulated_if_dev_is()
    with (
        schema.opened(home.database_url(), config.currency) as database,
        database.transaction(writing=False) as tx,
    ):
        if not tokens.version(tx).created:
            raise ConfigError(
                f"Serving on {host} needs tokens. Run `scenecall tokens create`, or set "
                f"{API_KEYS_VARIABLE} and {OPERATOR_KEY_VARIABLE}, or stay on loopback."
            )


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigError(f"Cannot listen on {host}:{port}: {error.strerror}") from None
    # asyncio does not set this for a socket made here. Replies would then be 40 ms late.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextlib.asynccontextmanager
async def serving(scenes: Scenes, listener: socket.socket) -> AsyncIterator[str]:
    """Serve the app on the socket, and yield its URL."""
    host, port = listener.getsockname()[:2]
    project = Project.load(scenes.home.config_path)
    load_agents(project)  # A tool that cannot be imported should not wait for a request.
    url, from_environment = scenes.home.database_url(), tokens_from_environment()
    # Tokens have a connection of their own, so that no request waits behind a long report.
    with contextlib.closing(Database(url)) as database, contextlib.closing(Database(url)) as own:
        await asyncio.to_thread(schema.prepare, database, project.config.currency, upgrade=False)
        from_ledger = await TokenCache.load(own)
        service = Service(
            scenes, project, database, os.environ.get(UI_VARIABLE) or scenes.server.ui_url
        )
        config = uvicorn.Config(
            create_app(service, Access(host, from_environment, from_ledger)),
            lifespan="off",
            ws="none",
            log_config=None,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        server = _Server(config)
        running = asyncio.create_task(server.serve([listener]))
        # Workers do this too, but the pages must be true while none runs.
        terminations = Terminations(scenes.client, scenes.task_queue, project, database)
        watching = asyncio.create_task(terminations.watch())
        try:
            yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        finally:
            watching.cancel()
            server.should_exit = True
            await running
            await from_ledger.close()
