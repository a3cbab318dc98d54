"""The page of an agent: its conversation, with its tools, approvals and sub-agents.

The conversation is read from its calls, so it is there for an agent that has no events.
"""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import HTMLResponse

from scenecall.helpers.text import shorten, storable
from scenecall.ledger import agents, call_lists, flow_calls
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.flow_calls import Period
from scenecall.operations.ledger_view import LedgerView
from scenecall.server import links
from scenecall.server.dashboard.conversation import Conversation, Entry, Speech, ToolUse
from scenecall.server.dashboard.flows import budget_of
from scenecall.server.dashboard.paging import CallPage, PageNumber, read_page
from scenecall.server.dashboard.temporal_links import agent_link
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter()

CALLS_PER_PAGE = 40


@router.get("/agents/{path:path}")
async def agent(
    path: str,
    service: CurrentService,
    name: Annotated[str, Query(alias="id")] = "",
    number: PageNumber = None,
) -> HTMLResponse:
    gather = partial(_gather, name=storable(path or name), number=number)
    shown = await service.read(gather)
    workflow = shown["agent"] and await agent_link(service, shown["agent"].agent_key)
    return page("agent", service, workflow=workflow, **shown)


def _gather(ledger: LedgerView, name: str, number: int | None) -> dict[str, Any]:
    tx = ledger.tx
    agent = agents.read(tx, name) or agents.read(tx, agents.latest_key(tx, name) or name)
    agent_id, key = (agent.agent_id, agent.agent_key) if agent else (name, name)
    period = flow_calls.time_of(tx, agent) if agent else Period()
    own = paid = flow_calls.made_in(period, agent_id)
    first = flow_calls.first_call(tx, own)
    if agent is None and first is None:  # An agent of 0.1.0 has only its calls.
        raise HTTPException(404, f"The ledger has no agent '{shorten(name, 300)}'.")
    if first:
        flow = flow_calls.in_flow(first.root_flow, first.flow_tenant)
        paid = flow_calls.paid_by_agent(agent_id, key, flow, period)

    shown, talk = read_page(tx, own, CALLS_PER_PAGE, number), Conversation()
    entries = _entries(talk, shown, flow_calls.steps_among(tx, own, shown.skipped))
    _attach_approvals(entries, flow_calls.approvals_asked(tx, [key], shown.period))
    uses = {use.id: use for entry in entries for use in entry.uses if use.id}
    _attach_events(uses, flow_calls.events_about(tx, key, uses))
    if first:
        _attach_children(tx, uses, agent_id, first, period)
    unanswered: list[Speech] = []
    if shown.number == shown.last:
        unanswered = talk.hear(flow_calls.unanswered(tx, key))
    events = flow_calls.events(tx, [key], ["turn_end", "refused"], shown.period)
    timeline: list[Entry | Row] = [*entries, *events]
    return {
        "agent_id": agent_id,
        "agent": agent,
        "labels": agent or first,
        "first": first,
        "budget": first and budget_of(ledger, first.root_flow, first.flow_tenant),
        "totals": call_lists.totals(tx, paid),
        "waiting": flow_calls.waiting_for_agent(tx, key),
        "timeline": sorted(timeline, key=lambda each: each.created_at),
        "unanswered": unanswered,
        "shown": shown,
        "pages": shown.links(partial(links.agent, key)),
        "now": tx.now,
    }


def _entries(talk: Conversation, shown: CallPage, steps: int) -> list[Entry]:
    """Return an entry for each call. Steps and tool uses are numbered as the agent does it."""
    entries: list[Entry] = []
    for call in shown.calls:
        is_first = not (entries or shown.skipped)
        if call.track == "summary":
            entry = Entry(call, "summary", [Speech("summary", call.answer)] if call.answer else [])
        elif call.agent_key or call.continues or call.has_tools or is_first:
            entry = talk.step(call)
            if call.answer_attempt is not None and call.error is None:
                entry.number = steps = steps + 1
                for index, use in enumerate(entry.uses, 1):
                    use.id = f"{steps}.{index}"
        else:
            entry = Entry(call, "other")
        entries.append(entry)
    return entries


def _attach_approvals(entries: Sequence[Entry], approvals: Sequence[Row]) -> None:
    steps = {str(entry.number): entry for entry in entries}
    for approval in approvals:
        if entry := steps.get(approval.approval_id.partition(".")[0]):
            use = next((use for use in entry.uses if use.id == approval.approval_id), None)
            if use is None:  # The step's text is erased. Who decided what stays.
                entry.uses.append(use := ToolUse(approval.tool, id=approval.approval_id))
            use.approval = approval


def _attach_events(uses: dict[str, ToolUse], events: Sequence[Row]) -> None:
    """Add what only the events know: which tools run now, and results that no step has sent."""
    for event in events:
        use = uses[event.subject]
        if event.kind == "tool_start":
            use.state = "running"
        elif event.kind == "tool_missing":
            use.problem = event.details["text"]
        elif event.kind == "tool_result":
            use.state = use.problem = None
            use.result = event.details["text"] if use.result is None else use.result


def _attach_children(
    tx: Transaction, uses: dict[str, ToolUse], agent_id: str, first: Row, period: Period
) -> None:
    by_workflow = {f"{agent_id}/{use_id}": use for use_id, use in uses.items()}
    sub_agents = {
        each.agent_id: links.agent(each.agent_key)
        for each in flow_calls.agents_named(tx, by_workflow, first.root_flow)
        if period.end is None or each.started_at < period.end
    }
    flow = links.flow(first.root_flow, first.flow_tenant)
    made = flow_calls.made_in(period, *by_workflow)
    for name, totals in call_lists.totals_by_parent(tx, made).items():
        by_workflow[name].child = (sub_agents.get(name, flow), totals)
