"""Operators' routes that ask the webhook, or the providers, with this process's own settings."""

from typing import Any

from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import Response

from scenecall.errors import ConfigError
from scenecall.helpers.text import json_text
from scenecall.operations import alerting
from scenecall.operations.balances import all_balances
from scenecall.server.access import require_operator
from scenecall.server.api_docs.operator_replies import AlertTest, Balances
from scenecall.server.changes import Change, CurrentChanges
from scenecall.server.service import CurrentService

router = APIRouter(tags=["Operators"], dependencies=[Depends(require_operator)])


@router.post("/v1/operator/alerts/test", response_model=AlertTest)
async def send_test_alert(change: Change, changes: CurrentChanges) -> dict[str, Any]:
    """Send a test alert. `delivered` and `reply` say what the receiver did with it."""
    try:
        webhook = alerting.require_webhook()
    except ConfigError as error:
        raise HTTPException(409, str(error)) from None
    done = await changes.make(
        change, lambda operator: alerting.record_test_alert(operator, webhook)
    )
    return done | await alerting.send_test_alert(webhook)


@router.get("/v1/operator/balances", response_model=Balances)
async def balances(service: CurrentService) -> Response:
    """Ask the providers what is left in their accounts."""
    found = await all_balances(service.project.config, service.scenes.home.simulated)
    return Response(json_text({"balances": list(map(vars, found))}), media_type="application/json")
