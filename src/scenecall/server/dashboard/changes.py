"""The whole log of operators' changes."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from scenecall.ledger import controls
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter()

CHANGES_PER_PAGE = 50


@router.get("/changes")
async def changes(
    service: CurrentService, before: Annotated[int | None, Query(ge=1, lt=2**31)] = None
) -> HTMLResponse:
    found = await service.database.read(controls.latest_actions, CHANGES_PER_PAGE + 1, before)
    shown = found[:CHANGES_PER_PAGE]
    older = shown[-1].number if len(found) > len(shown) else None
    return page("changes", service, actions=shown, older=older, is_newest=before is None)
