"""Routes for operators and for monitoring."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.registry import Collector
from pydantic import Field

from scenecall.client.waiting import rpc_errors
from scenecall.errors import ConfigError, SceneError
from scenecall.helpers.money import MAX_AMOUNT
from scenecall.helpers.text import json_text
from scenecall.ledger.controls import Operator
from scenecall.operations.caps import change_cap
from scenecall.operations.ledger_view import LedgerView
from scenecall.runtime import namespace
from scenecall.server.access import require_operator
from scenecall.server.api_docs.operator_replies import Health, OperatorStatus, Recorded
from scenecall.server.changes import Change, CurrentChanges
from scenecall.server.metrics import measure
from scenecall.server.service import CurrentService

probes = APIRouter(tags=["Health"])
router = APIRouter(tags=["Operators"], dependencies=[Depends(require_operator)])


class Cap(Change):
    amount: Annotated[Decimal, Field(ge=0, le=MAX_AMOUNT)] | None = Field(
        description="Null for the config's."
    )
    tenant: str | None = Field(None, description="Null for the platform.")
    monthly: bool = Field(False, description="The tenant's monthly cap, not its daily one.")
    user: str | None = Field(None, description="A user of `tenant`, whose cap for today changes.")


class BreakerChange(Change):
    open: bool


class SceneChange(Change):
    paused: bool


@probes.get("/healthz", response_model=Health)
async def alive() -> dict[str, str]:
    """The process is up."""
    return {"status": "ok"}


@probes.get("/readyz", response_model=Health)
async def ready(service: CurrentService) -> dict[str, str]:
    """Temporal and the database both answer."""
    try:
        await service.read(lambda ledger: ledger.actions(1))
        with rpc_errors():
            await namespace.pollers(service.scenes.client, service.scenes.task_queue)
    except SceneError:  # Its message names hosts, and this route asks for no token.
        raise HTTPException(
            503, "Temporal or the database is away. Run `scenecall doctor`."
        ) from None
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse, response_description="Prometheus text")
async def metrics(service: CurrentService) -> Response:
    """Prometheus metrics for the whole fleet, from the ledger."""
    measured = await service.read(lambda ledger: list(measure(ledger)))

    class Measured(Collector):
        def collect(self) -> Iterator[Metric]:
            yield from measured

    (registry := CollectorRegistry()).register(Measured())
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/operator/status", response_model=OperatorStatus)
async def status(service: CurrentService) -> Response:
    """Today's budget, the breakers, and the scenes that are paused."""
    return Response(json_text(await service.read(LedgerView.status)), media_type="application/json")


@router.put("/v1/operator/cap", response_model=Recorded)
async def set_cap(cap: Cap, service: CurrentService, changes: CurrentChanges) -> dict[str, str]:
    """Change the platform's or a user's cap for today, or a tenant's until it is reset."""
    budget = service.project.config.budget

    def act(operator: Operator) -> str:
        return change_cap(operator, budget, cap.amount, cap.tenant, cap.monthly, cap.user)

    try:
        return await changes.make(cap, act)
    except ConfigError as error:
        raise HTTPException(400, str(error)) from None


@router.put("/v1/operator/breakers/{provider}", response_model=Recorded)
async def set_breaker(
    provider: str, change: BreakerChange, service: CurrentService, changes: CurrentChanges
) -> dict[str, str]:
    """Open a breaker until it is reset, or reset it."""
    if provider not in service.project.config.providers:
        raise HTTPException(404, "There is no such provider.")
    act = Operator.open_breaker if change.open else Operator.reset_breaker
    return await changes.make(change, lambda operator: act(operator, provider))


@router.put("/v1/operator/scenes/{scene}", response_model=Recorded)
async def set_scene(
    scene: str, change: SceneChange, service: CurrentService, changes: CurrentChanges
) -> dict[str, str]:
    """Pause or resume a scene."""
    name, act = (
        service.project.scene(scene).name,
        Operator.pause if change.paused else Operator.resume,
    )
    return await changes.make(change, lambda operator: act(operator, name))
