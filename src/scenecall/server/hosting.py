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
from scenecall.ledger import schema
from scenecall.ledger.database import Database
from scenecall.project import Project
from scenecall.server.access import Access
from scenecall.server.app import create_app
from scenecall.server.service import Service

UI_VARIABLE = "SCENECALL_TEMPORAL_UI_URL"
DRAIN_SECONDS = 20


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


def listen(host: str, port: int) -> socket.socket:
    Access.from_environment(host)  # It refuses an open address with no tokens.
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigError(f"Cannot listen on {host}:{port}: {error.strerror}") from None


@contextlib.asynccontextmanager
async def serving(scenes: Scenes, listener: socket.socket) -> AsyncIterator[str]:
    """Serve the app on the socket, and yield its URL."""
    host, port = listener.getsockname()[:2]
    project = Project.load(scenes.home.config_path)
    load_agents(project)  # A tool that cannot be imported should not wait for a request.
    with contextlib.closing(Database(scenes.home.database_url())) as database:
        await asyncio.to_thread(schema.prepare, database, project.config.currency, upgrade=False)
        service = Service(
            scenes, project, database, os.environ.get(UI_VARIABLE) or scenes.server.ui_url
        )
        config = uvicorn.Config(
            create_app(service, Access.from_environment(host)),
            lifespan="off",
            ws="none",
            log_config=None,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        server = _Server(config)
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        finally:
            server.should_exit = True
            await running
