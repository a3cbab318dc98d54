"""Put the routes together."""

import importlib.metadata
from typing import Any

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from scenecall.server import (
    alerts,
    bills,
    calls,
    dashboard,
    feedback,
    operating,
    problems,
    rollout,
    token_routes,
)
from scenecall.server.access import Access
from scenecall.server.agent_api import approvals, sessions, starting
from scenecall.server.api_docs import manual, openapi
from scenecall.server.dashboard import signing_in
from scenecall.server.guard import Guard
from scenecall.server.notices import Notices
from scenecall.server.openai_api import chat, embeddings, responses
from scenecall.server.service import Service

_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": problems.ErrorBody, "description": "The request was refused."},
    "5XX": {"model": problems.ErrorBody, "description": "The call failed."},
}


def create_app(service: Service, access: Access) -> FastAPI:
    app = FastAPI(
        title="scenecall",
        version=importlib.metadata.version("scenecall"),
        # FastAPI's own pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        responses=_ERRORS,
    )
    app.state.service, app.state.access = service, access
    app.state.notices = Notices(service)
    app.add_middleware(Guard)
    problems.install(app)
    for router in (
        *(chat.router, responses.router, embeddings.router, calls.router, feedback.router),
        *(operating.router, token_routes.router, rollout.router, alerts.router, bills.router),
        *(operating.probes, dashboard.router, signing_in.router, manual.router),
    ):
        app.include_router(router)
    # Approvals come before sessions, whose route would take that word for an id.
    for router in (starting.router, approvals.router, sessions.router, approvals.operator_router):
        app.include_router(router)
    app.mount("/static", StaticFiles(packages=[("scenecall.server", "static")]))
    openapi.install(app)
    return app
