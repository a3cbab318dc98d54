"""Your project's scenes on a real Temporal server, with a simulated provider and a new ledger."""

import contextlib
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import Any

from temporalio.worker import Worker

from scenecall.client.scenes import Scenes
from scenecall.ledger.database import Database
from scenecall.operations.ledger_view import Record, open_ledger_view
from scenecall.project import Project
from scenecall.runtime.home import Home
from scenecall.runtime.server import Server, connect_to
from scenecall.simulator.provider import Simulator
from scenecall.worker.plugin import ScenecallPlugin


class SceneEnvironment:
    """Your project's scenes, on a real Temporal server, with a simulator and an empty ledger.

    In pytest, the `scene_env` fixture gives one.
    """

    def __init__(
        self, address: str, provider: Simulator, directory: Path, config: Path | None = None
    ) -> None:
        self.provider = provider
        """The `Simulator` that answers. Script its replies here."""
        self.config = config
        """The path of another config to use. Set it before you start a worker."""
        self._address = address
        self._home = Home(directory / "scenecall.yaml", simulated=True)

    @contextlib.asynccontextmanager
    async def worker(
        self, workflows: Sequence[type] = (), activities: Sequence[Callable[..., Any]] = ()
    ) -> AsyncIterator[Scenes]:
        """Serve the scenes and your flows. Yield a client, with `.client` and `.task_queue`."""
        project = self.provider.stand_in_for(Project.load(self.config))
        server = Server(await connect_to({"target_host": self._address}), self._address)
        queue = f"test-{secrets.token_hex(6)}"
        database = server.cleanup.enter_context(
            contextlib.closing(Database(self._home.database_url()))
        )
        async with (
            Scenes(server, queue, project.config, self._home) as scenes,
            Worker(
                server.client,
                task_queue=queue,
                workflows=workflows,
                activities=activities,
                plugins=[ScenecallPlugin(project, database)],
                # In a test, a bug in a flow should fail it, not be retried.
                workflow_failure_exception_types=[Exception],
            ),
        ):
            yield scenes

    async def run(
        self, flow: Any, *args: Any, activities: Sequence[Callable[..., Any]] = ()
    ) -> Any:
        """Run a workflow class to its end, and return its result."""
        async with self.worker([flow], activities) as scenes:
            return await scenes.client.execute_workflow(
                flow.run, args=args, id=scenes.task_queue, task_queue=scenes.task_queue
            )

    @property
    def attempts(self) -> list[Record]:
        """The ledger's attempts, oldest first."""
        with open_ledger_view(
            Project.load(self.config).config, self._home.database_url()
        ) as ledger:
            return ledger.attempts(limit=100_000)
