"""The operator's route that compares the ledger with a provider's bill."""

import asyncio
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import Response
from pydantic import Field

from scenecall.errors import ConfigError
from scenecall.helpers.text import json_text
from scenecall.operations.bills.files import read_bill
from scenecall.operations.bills.reconciliation import Reconciliation, reading_for
from scenecall.server.access import require_operator
from scenecall.server.api_docs.bill_replies import BillReport
from scenecall.server.changes import Change, CurrentChanges
from scenecall.server.service import CurrentService

router = APIRouter(tags=["Operators"], dependencies=[Depends(require_operator)])

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class Options(Change):
    apply: bool = Field(False, description="Lower the estimates of finished periods to the bill.")
    key: list[str] = Field([], description="Count only the keys with these names.")
    model: list[str] = Field([], description="The bill's name for a model, as THEIRS=OURS.")
    timezone: str | None = Field(None, description="Of the bill's days.")


@router.post(
    "/v1/operator/bills/{provider}",
    response_model=BillReport,
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
)
async def reconcile(
    provider: str,
    options: Annotated[Options, Query()],
    request: Request,
    service: CurrentService,
    changes: CurrentChanges,
) -> Response:
    """Compare the ledger with the bill in the body: a ZIP or a CSV file."""
    config = service.project.config
    if provider not in config.providers:
        raise HTTPException(404, "There is no such provider.")
    try:
        reading = reading_for(config, options.timezone, options.key)
        bill = await asyncio.to_thread(read_bill, Path("upload"), await request.body(), reading)
        reconciliation = Reconciliation(config, provider, bill, options.model)
    except ConfigError as error:
        raise HTTPException(400, str(error)) from None
    await service.database.read(reconciliation.compare)
    if options.apply:
        await changes.make(options, reconciliation.apply)
        await service.database.read(reconciliation.compare)
    return Response(json_text(reconciliation.report()), media_type="application/json")
