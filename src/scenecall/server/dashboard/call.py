"""The page of one call: its attempts, their costs, and the conversation that it is part of."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from scenecall.helpers.text import storable
from scenecall.ledger import adjustments, call_lists, flow_calls
from scenecall.ledger.database import Row, Transaction
from scenecall.operations.ledger_view import LedgerView, Record
from scenecall.server import charts
from scenecall.server.dashboard.bill_lines import bill_of
from scenecall.server.dashboard.conversation import Conversation
from scenecall.server.dashboard.temporal_links import workflow_link
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter()

EARLIER_CALLS_SHOWN = 20


@router.get("/calls/{call_id:path}")
async def call(call_id: str, service: CurrentService) -> HTMLResponse:
    shown = await service.read(lambda ledger: _gather(ledger, storable(call_id)))
    found: Record = shown["call"]
    spans, seconds = charts.timeline(found["attempts"])
    workflow = workflow_link(service, found["workflow_id"], found["run_id"])
    return page("call", service, spans=spans, seconds=seconds, workflow=workflow, **shown)


def _gather(ledger: LedgerView, call_id: str) -> dict[str, Any]:
    tx, record = ledger.tx, ledger.call(call_id)
    (row,) = call_lists.with_ids(tx, [record["call_id"]])
    changes = adjustments.of_call(tx, row.call_id)
    for attempt in record["attempts"]:
        attempt["bill"] = bill_of(attempt)
        attempt["adjustments"] = [each for each in changes if each.attempt == attempt["attempt"]]
        attempt["is_guess"] = attempt["cost_estimated"] and attempt["adjustment_nanos"] is None
    candidates = flow_calls.agents_named(tx, [row.parent_flow], row.root_flow)
    agent = flow_calls.agent_of(row, candidates)
    return {"call": record, "row": row, "agent": agent, **_conversation(tx, row, record)}


def _conversation(tx: Transaction, row: Row, record: Record) -> dict[str, Any]:
    talk = Conversation()
    earlier = [talk.step(c) for c in call_lists.chain_before(tx, row.call_id, EARLIER_CALLS_SHOWN)]
    uses = talk.step(row).uses
    if following := flow_calls.next_in_conversation(tx, row):
        talk.step(*call_lists.with_ids(tx, [following.call_id]))
    return {
        "earlier": earlier,
        "compacted": Conversation().hear(record["compacted_past"] or []),
        "sent": Conversation().hear(record["messages"]),
        "uses": uses,
        "following": following,
    }
