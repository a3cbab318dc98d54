"""The dashboard's pages. Each gathers its data in one transaction, and a template lays it out."""

from fastapi import APIRouter, Depends

from scenecall.server.access import require_operator
from scenecall.server.dashboard import agents, call, calls, flows, scenes, spend, today

router = APIRouter(dependencies=[Depends(require_operator)], include_in_schema=False)
for pages in (today, spend, calls, scenes, call, flows, agents):
    router.include_router(pages.router)
