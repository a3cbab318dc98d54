"""Make an operator's change from a route, and record who made it and why."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends
from pydantic import BaseModel, ConfigDict, Field

from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Database
from scenecall.ledger.tokens import Grant
from scenecall.server.access import refuse_read_only, require_operator
from scenecall.server.service import CurrentService


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: str = Field("", max_length=1000)


@dataclass(frozen=True)
class Changes:
    database: Database
    operator_name: str

    async def make(self, change: Change, act: Callable[[Operator], str]) -> dict[str, str]:
        """Run `act` in one transaction, and return what it recorded."""
        done = await self.database.write(
            lambda tx: act(Operator(tx, self.operator_name, change.reason))
        )
        return {"recorded": done}


async def _changes(
    service: CurrentService, grant: Annotated[Grant, Depends(require_operator)]
) -> Changes:
    refuse_read_only(grant)
    return Changes(service.database, grant.name)


CurrentChanges = Annotated[Changes, Depends(_changes)]
