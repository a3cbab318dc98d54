"""The dashboard's pages. Each gathers its data in one transaction, and a template lays it out."""

from fastapi import APIRouter, Depends

from scenecall.server.dashboard import (
    agents,
    approvals,
    call,
    calls,
    changes,
    controls,
    flows,
    scenes,
    spend,
    today,
)
from scenecall.server.viewers import require_viewer

router = APIRouter(dependencies=[Depends(require_viewer)], include_in_schema=False)
for pages in (today, spend, calls, call, flows, agents, scenes, approvals, changes, controls):
    router.include_router(pages.router)
