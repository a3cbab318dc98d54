"""A scene's page."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from scenecall.operations.comparison import compare_versions
from scenecall.operations.ledger_view import LedgerView
from scenecall.project import serving
from scenecall.server.dashboard.fields import Day
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter()


@router.get("/scenes/{name}")
async def scene(name: str, service: CurrentService, since: Day = None) -> HTMLResponse:
    bound = service.project.scene(name)

    def gather(ledger: LedgerView) -> dict[str, Any]:
        served = serving.served_now(ledger.tx, service.project, bound)
        has_notice = name in service.project.scenes  # A prompt with no scene may have none.
        report = compare_versions(ledger.tx, service.project, bound, since, has_notice)
        return {"scene": served, "report": report}

    return page("scene", service, **await service.read(gather))
