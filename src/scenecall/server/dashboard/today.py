"""The first page: today's budget, providers and spend."""

from datetime import timedelta
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from scenecall.ledger import browsing
from scenecall.ledger.reports import Dimension
from scenecall.operations.ledger_view import LedgerView
from scenecall.server.charts import Column
from scenecall.server.dashboard.fields import midnight_of
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter()

DAYS_CHARTED = 14


@router.get("/")
async def today(service: CurrentService) -> HTMLResponse:
    def gather(ledger: LedgerView) -> dict[str, Any]:
        midnight = midnight_of(ledger, ledger.today)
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
