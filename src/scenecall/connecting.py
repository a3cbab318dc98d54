"""Connect a client, and start a server and a worker for it if the project has none."""

import logging
from pathlib import Path

from temporalio.client import Client

from scenecall import wire
from scenecall.client.blocking import BlockingScenes
from scenecall.client.scenes import Scenes
from scenecall.project import Project
from scenecall.project.config_file import DEFAULT_CONFIG, config_path, load_config
from scenecall.runtime.home import Home
from scenecall.runtime.loop import BackgroundLoop
from scenecall.runtime.server import Server, is_remote

logger = logging.getLogger(__name__)


async def connect(
    config: str | Path | None = None,
    *,
    client: Client | None = None,
    task_queue: str | None = None,
    simulate: bool = False,
) -> Scenes:
    """Connect to the Temporal server that `client`, `client_factory` or the environment names.

    With none, use the project's embedded server. That is started if need be, and with it a
    worker in this process, unless `scenecall dev` or `scenecall worker` is running.
    """
    path = config_path(config)
    # A service needs no config file. One that has it learns the task queue there.
    absent = path == Path(DEFAULT_CONFIG) and not path.exists()
    settings = None if absent else load_config(path)[0]
    remote = client is not None or await is_remote(Home(path), settings)
    home = Home(path, simulate) if remote or simulate else Home(path).simulated_if_dev_is()
    if remote and not simulate:
        server = Server(client, "") if client else await Server.connect(home, settings)
        queue = task_queue or (settings.task_queue if settings else wire.DEFAULT_TASK_QUEUE)
        return Scenes(server, queue, settings, home)

    from scenecall.worker.running import (
        connect_with_worker,
    )  # Slow to import; services never need it.

    project = Project.load(path)
    server = await connect_with_worker(project, home, client)
    if home.simulated:
        logger.warning("Answers come from a simulated provider, not from a model.")
    queue = task_queue or home.task_queue(project.config.task_queue)
    return Scenes(server, queue, project.config, home)


def connect_blocking(
    config: str | Path | None = None, *, task_queue: str | None = None, simulate: bool = False
) -> BlockingScenes:
    """Connect as `connect` does, and return a blocking client.

    In a server that forks, call this after the fork.
    """
    loop = BackgroundLoop()
    try:
        scenes = loop.run(connect(config, task_queue=task_queue, simulate=simulate))
    except BaseException:
        loop.close()
        raise
    return BlockingScenes(loop, scenes)
