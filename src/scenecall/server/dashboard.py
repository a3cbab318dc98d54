"""The dashboard's pages. Each gathers its data in one transaction, and a template lays it out."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Any
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import AwareDatetime, BeforeValidator, Field

from scenecall.helpers.text import storable
from scenecall.ledger import browsing
from scenecall.ledger.reports import Dimension
from scenecall.operations.ledger_view import LedgerView, Record
from scenecall.operations.scene_status import serving_now
from scenecall.project import serving
from scenecall.server import charts
from scenecall.server.access import require_operator
from scenecall.server.charts import Column
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter(dependencies=[Depends(require_operator)], include_in_schema=False)

CALLS_PER_PAGE = 50
DAYS_CHARTED = 14
DAYS_SEARCHED = 7

_BREAKDOWNS = {
    "Scene": [Dimension.SCENE],
    "Provider": [Dimension.PROVIDER, Dimension.MODEL],
    "Prompt version": [Dimension.PROMPT, Dimension.VERSION],
    "Tenant": [Dimension.TENANT],
    "Flow": [Dimension.FLOW],
}

_Plausible = Annotated[date, Field(ge=date(2000, 1, 1), le=date(2999, 1, 1))]
Day = Annotated[_Plausible | None, BeforeValidator(lambda text: text or None)]  # A blank field.
Text = Annotated[str, Query(max_length=300)]


@router.get("/")
async def today(service: CurrentService) -> HTMLResponse:
    def gather(ledger: LedgerView) -> dict[str, Any]:
        midnight = _midnight(ledger, ledger.today)
        hours = {row.hour: row for row in browsing.spend_by_hour(ledger.tx, ledger.today, midnight)}
        days = [ledger.today - timedelta(days=n) for n in reversed(range(DAYS_CHARTED))]
        spent = browsing.spend_by_day(ledger.tx, days[0])
        estimated = browsing.estimates_by_day(ledger.tx, days[0])
        outcomes = ledger.spend([Dimension.OUTCOME], ledger.today, ledger.today)
        return {
            "status": ledger.status(),
            "hours": [
                Column(f"{h:02}", *((hours[h].cost, hours[h].estimated) if h in hours else (0,)))
                for h in range(24)
            ],
            "days": [Column(f"{d:%m-%d}", spent.get(d, 0), estimated.get(d, 0)) for d in days],
            "scenes": ledger.spend([Dimension.SCENE], ledger.today, ledger.today),
            "outcomes": {group["outcome"]: group["rows"] for group in outcomes},
            "actions": ledger.actions(5),
        }

    return page("today", service, **await service.read(gather))


@router.get("/spend")
async def spend(service: CurrentService, since: Day = None, until: Day = None) -> HTMLResponse:
    def gather(ledger: LedgerView) -> dict[str, Any]:
        first, last = sorted([since or until or ledger.today, until or ledger.today])
        breakdowns = {name: (by, ledger.spend(by, first, last)) for name, by in _BREAKDOWNS.items()}
        total = ledger.spend([], first, last)[0]
        ranges = {n: ledger.today - timedelta(days=n - 1) for n in (1, 7, 30)}
        return {
            "since": first,
            "until": last,
            "total": total,
            "breakdowns": breakdowns,
            "ranges": ranges,
        }

    return page("spend", service, **await service.read(gather))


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
        start = _midnight(ledger, first)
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
    workflow = None
    if service.temporal_ui:
        namespace = service.scenes.client.namespace
        path = [
            "namespaces",
            namespace,
            "workflows",
            found["workflow_id"],
            found["run_id"],
            "history",
        ]
        workflow = "/".join([service.temporal_ui.rstrip("/"), *(quote(p, safe="") for p in path)])
    return page("call", service, call=found, spans=spans, seconds=seconds, workflow=workflow)


@router.get("/scenes/{name}")
async def scene(name: str, service: CurrentService, since: Day = None) -> HTMLResponse:
    bound = service.project.scene(name)

    def gather(ledger: LedgerView) -> dict[str, Any]:
        served = serving.served_now(ledger.tx, service.project, bound)
        now = serving_now(ledger.tx, service.project, served)
        return {"scene": served, "report": ledger.comparison(name, since) | now}

    return page("scene", service, **await service.read(gather))


def _midnight(ledger: LedgerView, day: date) -> datetime:
    return datetime.combine(day, time(), ZoneInfo(ledger.config.budget.timezone))
