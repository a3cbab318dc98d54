"""The page of spend over a range of days."""

from datetime import timedelta
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from scenecall.ledger.reports import Dimension
from scenecall.operations.ledger_view import LedgerView
from scenecall.server.dashboard.fields import Day
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter()

_BREAKDOWNS = {
    "Scene": [Dimension.SCENE],
    "Provider": [Dimension.PROVIDER, Dimension.MODEL],
    "Prompt version": [Dimension.PROMPT, Dimension.VERSION],
    "Tenant": [Dimension.TENANT],
    "Flow": [Dimension.FLOW],
}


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
