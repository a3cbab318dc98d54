"""The pages that find calls, and show one."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from pydantic import AwareDatetime

from scenecall.helpers.text import storable
from scenecall.ledger import browsing
from scenecall.operations.ledger_view import LedgerView, Record
from scenecall.server import charts
from scenecall.server.dashboard.fields import Day, Text, midnight_of
from scenecall.server.dashboard.temporal_links import workflow_link
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter()

CALLS_PER_PAGE = 50
DAYS_SEARCHED = 7


@router.get("/calls")
async def calls(
    request: Request,
    service: CurrentService,
    q: Text = "",
    scene: Text = "",
    failed: bool = False,
    since: Day = None,
    before: AwareDatetime | None = None,
) -> HTMLResponse:
    def gather(ledger: LedgerView) -> dict[str, Any]:
        first = since or ledger.today - timedelta(days=DAYS_SEARCHED - 1)
        end = min(before, ledger.tx.now) if before else ledger.tx.now
        start = midnight_of(ledger, first)
        search = browsing.Search(
            start, max(start, end), storable(q.strip()), storable(scene), failed
        )
        found = browsing.find_calls(ledger.tx, search, CALLS_PER_PAGE)
        older = None
        if len(found) == CALLS_PER_PAGE:
            older = urlencode({**request.query_params, "before": found[-1].created_at.isoformat()})
        return {"calls": found, "search": search, "since": first, "older": older}

    return page("calls", service, **await service.read(gather))


@router.get("/calls/{call_id}")
async def call(call_id: str, service: CurrentService) -> HTMLResponse:
    found: Record = await service.read(lambda ledger: ledger.call(storable(call_id)))
    spans, seconds = charts.timeline(found["attempts"])
    workflow = workflow_link(service, found["workflow_id"], found["run_id"])
    return page("call", service, call=found, spans=spans, seconds=seconds, workflow=workflow)
