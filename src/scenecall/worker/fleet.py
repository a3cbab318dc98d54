"""Find the workers on this task queue that run another project, as they do during a deploy.

A task queue gives a task to any of its workers. So while they differ, each also serves a side
queue that is named after its project. A call can then ask for a worker that has what it needs.
"""

import asyncio
import contextlib
from collections.abc import Callable

from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import Worker

from scenecall.calls.context import WorkerContext
from scenecall.contract.versions import known_fields
from scenecall.helpers.text import digest
from scenecall.runtime import namespace

CHECK_SECONDS = 2
SILENT_SECONDS = 90
"""An idle worker polls once a minute. One that is silent for longer than this has stopped."""


class Fleet:
    def __init__(self, context: WorkerContext, client: Client, task_queue: str) -> None:
        self._client, self._task_queue = client, task_queue
        self._other_projects: list[str] = []
        self.project_id = _project_id(context)
        self.side_queue = self._side_queue_of(self.project_id)

    async def other_side_queues(self) -> list[str]:
        """Return the side queues of the workers that differ from this one, latest seen first."""
        with contextlib.suppress(RPCError):  # What was seen last time will do.
            pollers = await namespace.pollers(self._client, self._task_queue)
            seen = sorted(
                ((p.last_access_time.ToMilliseconds() / 1000, p.identity) for p in pollers),
                reverse=True,
            )
            # Against the latest poll, so that this machine's clock does not matter.
            projects = dict.fromkeys(
                namespace.project_in(identity)
                for at, identity in seen
                if at > seen[0][0] - SILENT_SECONDS
            )
            self._other_projects = [p for p in projects if p and p != self.project_id]
        return [self._side_queue_of(project) for project in self._other_projects]

    async def serve_side_queue(self, new_worker: Callable[[], Worker]) -> None:
        """Wait until another worker differs, and then serve the side queue until cancelled."""
        while not await self.other_side_queues():
            await asyncio.sleep(CHECK_SECONDS)
        await new_worker().run()

    def _side_queue_of(self, project_id: str) -> str:
        return f"{self._task_queue}-project-{project_id}"


def _project_id(context: WorkerContext) -> str:
    """Return a hash that is equal for workers that would accept the same calls."""
    project = context.project
    prompts = sorted(
        f"{p.name} {p.version} {p.variant} {p.content_hash} {project.builder.lock.is_released(p)}"
        for p in project.prompts.prompts
    )
    schemas = [scene.output_schema for scene in project.versions]
    config = project.config.model_dump_json()
    return digest(repr([config, prompts, schemas, sorted(context.transports), known_fields()]))[:12]
