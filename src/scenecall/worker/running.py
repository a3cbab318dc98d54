"""Run a worker for a project: as a process of its own, or beside a caller."""

import asyncio
import contextlib
import logging
import signal
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import Worker

from scenecall.client.scenes import Scenes
from scenecall.errors import Unavailable
from scenecall.helpers.logs import log_to_terminal
from scenecall.ledger.database import Database
from scenecall.project import Project
from scenecall.runtime import codec, namespace
from scenecall.runtime.home import Home
from scenecall.runtime.loop import BackgroundLoop
from scenecall.runtime.server import Server
from scenecall.worker.plugin import ScenecallPlugin, require_keys

logger = logging.getLogger(__name__)


async def run_worker(
    config: str | Path | None = None,
    *,
    workflows: Sequence[type] = (),
    activities: Sequence[Callable[..., Any]] = (),
    simulate: bool = False,
) -> None:
    """Serve scenes and flows until SIGINT or SIGTERM, then let the requests in flight finish."""
    log_to_terminal(logging.INFO)
    with stop_signal() as stop:
        async with resident_worker(config, workflows, activities, simulate=simulate):
            await stop.wait()


@contextlib.asynccontextmanager
async def resident_worker(
    config: str | Path | None = None,
    workflows: Sequence[type] = (),
    activities: Sequence[Callable[..., Any]] = (),
    *,
    simulate: bool = False,
    port: int | None = None,
    ui_port: int | None = None,
) -> AsyncIterator[Scenes]:
    """Run a long-running worker, and yield a client for it.

    The ports are those of the embedded server, and apply only if this starts it.
    """
    project = Project.load(config)
    home = Home(project.path, simulate)
    if not simulate:
        require_keys(project)
    async with contextlib.AsyncExitStack() as stack:
        server = await Server.connect(home, project.config, port, ui_port)
        stack.push_async_callback(server.close)
        worker = await stack.enter_async_context(
            serving(project, home, server.client, workflows, activities)
        )
        if server.ui_url is not None or simulate:
            stack.enter_context(home.resident_worker.shared())
        # Until it is listed, older workers cannot pass it the calls that only it can serve.
        identity = worker.config(active_config=True)["identity"]
        await namespace.wait_until_listed(server.client, worker.task_queue, identity)
        logger.info("Worker ready on task queue '%s' at %s.", worker.task_queue, server.address)
        yield Scenes(server, worker.task_queue, project.config, home)
        logger.info("Stopping once the requests in flight have finished.")


@contextlib.asynccontextmanager
async def serving(
    project: Project,
    home: Home,
    client: Client,
    workflows: Sequence[type] = (),
    activities: Sequence[Callable[..., Any]] = (),
) -> AsyncIterator[Worker]:
    """Run a worker for the project, and yield it."""
    task_queue = home.task_queue(project.config.task_queue)
    try:
        await namespace.pollers(client, task_queue)
    except RPCError as error:
        raise Unavailable(f"Temporal refused this worker: {error.message}") from None
    with contextlib.ExitStack() as stack:
        if home.simulated:
            from scenecall.simulator.provider import Simulator

            project = stack.enter_context(Simulator()).stand_in_for(project)
        database = stack.enter_context(contextlib.closing(Database(home.database_url())))
        async with Worker(
            _without_our_plugin(client),
            task_queue=task_queue,
            identity=await codec.identity_with_sample(client, client.identity),
            workflows=workflows,
            activities=activities,
            plugins=[ScenecallPlugin(project, database)],
            # A begun call that waits longer for its worker goes behind every new call. It is also
            # how long a call waits for a worker that has just died.
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=10),
        ) as worker:
            yield worker


def _without_our_plugin(client: Client) -> Client:
    """Return a client for a worker that gets its own plugin. A factory's may have one already."""
    config = client.config()
    others = [each for each in config["plugins"] if not isinstance(each, ScenecallPlugin)]
    if len(others) == len(config["plugins"]):
        return client
    config["plugins"] = others
    return Client(**config)


async def connect_with_worker(project: Project, home: Home, client: Client | None) -> Server:
    """Connect, and unless the project has a worker that stays up, run one in this process."""
    home.create()
    needs_worker = not home.resident_worker.held_by_another()
    if needs_worker and not home.simulated:
        require_keys(project)
    server = Server(client, "") if client else await Server.connect(home, project.config)
    try:
        if needs_worker:
            await asyncio.to_thread(_start_background_worker, project, home, server)
    except BaseException:
        await server.close()
        raise
    return server


def _start_background_worker(project: Project, home: Home, server: Server) -> None:
    """Start a worker in this process, on an event loop of its own.

    The caller's loop may end before the server is closed.
    """
    loop = server.cleanup.enter_context(contextlib.closing(BackgroundLoop()))
    started, stop = asyncio.Event(), asyncio.Event()

    async def serve() -> None:
        async with serving(project, home, server.client):
            started.set()
            await stop.wait()

    async def start() -> asyncio.Task[None]:
        task = asyncio.create_task(serve())
        task.add_done_callback(lambda _: started.set())
        await started.wait()
        if task.done():
            task.result()
        return task

    async def finish(task: asyncio.Task[None]) -> None:
        stop.set()
        await task

    task = loop.run(start())
    stopping = server.cleanup.enter_context(contextlib.ExitStack())
    stopping.callback(lambda: loop.run(finish(task)))
    # `atexit` would be too late. Thread pools refuse work by then, and the worker could not stop.
    threading._register_atexit(stopping.close)  # type: ignore[attr-defined]


@contextlib.contextmanager
def stop_signal() -> Iterator[asyncio.Event]:
    """Yield an event that SIGINT or SIGTERM sets."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def stop_gently() -> None:
        stop.set()
        for number in (signal.SIGINT, signal.SIGTERM):  # A second one ends the process at once.
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop_gently)
    try:
        yield stop
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.remove_signal_handler(number)
