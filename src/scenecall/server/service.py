"""What every route shares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from scenecall.client.scenes import Scenes
from scenecall.ledger.database import Database
from scenecall.operations.ledger_view import LedgerView
from scenecall.project import Project, serving
from scenecall.project.scenes import Scene

T = TypeVar("T")


@dataclass(frozen=True)
class Service:
    scenes: Scenes
    project: Project
    database: Database
    temporal_ui: str | None

    async def read(self, question: Callable[[LedgerView], T]) -> T:
        config, project = self.project.config, self.project
        return await self.database.read(
            lambda tx: question(LedgerView(config, tx, lambda: project))
        )

    async def with_served_schema(self, scene: Scene) -> Scene:
        """Return the scene, under its pin if that could change whether it answers in JSON."""
        prompts = (p for p in self.project.prompts.prompts if p.id == scene.prompt.id)
        alike = all(bool(p.output_schema) == bool(scene.output_schema) for p in prompts)
        if alike or scene.settings.output_schema is not None:
            return scene
        return await self.database.read(serving.served_now, self.project, scene)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


CurrentService = Annotated[Service, Depends(_service)]
