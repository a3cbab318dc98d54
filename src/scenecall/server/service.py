"""What every route shares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from scenecall.client.scenes import Scenes
from scenecall.ledger.database import Database
from scenecall.operations.ledger_view import LedgerView
from scenecall.project import Project

T = TypeVar("T")


@dataclass(frozen=True)
class Service:
    scenes: Scenes
    project: Project
    database: Database
    temporal_ui: str | None

    async def read(self, question: Callable[[LedgerView], T]) -> T:
        return await self.database.read(lambda tx: question(LedgerView(self.project.config, tx)))


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


CurrentService = Annotated[Service, Depends(_service)]
