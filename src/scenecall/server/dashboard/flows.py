"""The page of a flow: its calls as a tree, and its total against its budget."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import HTMLResponse

from scenecall.helpers.money import to_nanos
from scenecall.helpers.text import shorten, storable
from scenecall.ledger import budget, call_lists, flow_calls
from scenecall.ledger.database import Row, Transaction
from scenecall.operations.ledger_view import LedgerView
from scenecall.server import links
from scenecall.server.dashboard.paging import CallPage, PageNumber, read_page
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter()

CALLS_PER_PAGE = 100


@dataclass(frozen=True)
class FlowBudget:
    flow: str
    owner: str | None
    spent: int
    held: int
    cap: int | None


@dataclass
class Branch:
    """A workflow in a flow, with what it did in one page's time."""

    name: str
    agent: Row | None = None
    totals: Row | None = None
    has_tools: bool = False
    """With no `agent`, it may be an agent that 0.1.0 ran."""
    parts: list[tuple[datetime, str, "Row | Branch"]] = field(default_factory=list)
    """Each has its time, its kind, and a row or a branch."""


@router.get("/flows/{path:path}")
async def flow(
    path: str,
    service: CurrentService,
    name: Annotated[str, Query(alias="id")] = "",
    tenant: str = "",
    number: PageNumber = 1,
) -> HTMLResponse:
    gather = partial(_gather, name=storable(path or name), tenant=storable(tenant), number=number)
    return page("flow", service, **await service.read(gather))


def budget_of(ledger: LedgerView, flow: str, owner: str | None) -> FlowBudget:
    balance, usual = budget.read(ledger.tx, budget.flow(flow, owner)), ledger.config.budget.per_flow
    caps = [balance.chosen_cap, None if usual is None else to_nanos(usual)]
    cap = min((cap for cap in caps if cap is not None), default=None)
    return FlowBudget(flow, owner, balance.spent, balance.held, cap)


def _gather(ledger: LedgerView, name: str, tenant: str, number: int | None) -> dict[str, Any]:
    tx, first = ledger.tx, _first_call(ledger.tx, name, tenant)
    flow, owner = first.root_flow, first.flow_tenant
    which = flow_calls.in_flow(flow, owner)
    shown = read_page(tx, which, CALLS_PER_PAGE, number)
    return {
        "budget": budget_of(ledger, flow, owner),
        "started_at": first.created_at,
        "namesakes": [other for other in flow_calls.owners(tx, flow) if other != owner],
        "totals": call_lists.totals(tx, which),
        "waiting": flow_calls.waiting_in_flow(tx, flow, owner),
        "tree": _tree(tx, flow, owner, shown),
        "shown": shown,
        "pages": shown.links(partial(links.flow, flow, owner)),
        "now": tx.now,
    }


def _first_call(tx: Transaction, name: str, tenant: str) -> Row:
    """Return the first call of the tenant's own flow, or else of the shared flow of that name."""
    for owner in [tenant, None] if tenant else [None, *flow_calls.owners(tx, name)]:
        if first := flow_calls.first_call(tx, flow_calls.in_flow(name, owner)):
            return first
    # The id of a child flow leads to the flow that pays for it.
    first = flow_calls.first_call(tx, flow_calls.made_by(name))
    if first and first.root_flow and (not tenant or first.flow_tenant in (None, tenant)):
        return first
    raise HTTPException(404, f"The ledger has no call of a flow '{shorten(name, 300)}'.")


def _tree(tx: Transaction, flow: str, owner: str | None, shown: CallPage) -> Branch:
    names = {call.parent_flow for call in shown.calls if call.parent_flow}
    candidates = flow_calls.agents_named(tx, names, flow)
    in_branches = flow_calls.in_flow(flow, owner) & flow_calls.made_by(*names)
    totals = call_lists.totals_by_parent(tx, in_branches)
    root = Branch(flow)
    branches: dict[str, Branch] = {}
    for call in shown.calls:
        agent, name = flow_calls.agent_of(call, candidates), call.parent_flow
        branch = root
        if agent or name not in (None, flow):
            key = agent.agent_key if agent else name
            branch = branches.setdefault(key, Branch(name, agent, totals.get(name)))
        branch.parts.append((call.created_at, "call", call))
        branch.has_tools |= bool(call.has_tools and name)

    for approval in flow_calls.approvals_asked(tx, branches, shown.period):
        branches[approval.agent_key].parts.append((approval.asked_at, "approval", approval))
    for event in flow_calls.events(tx, branches, ["turn_end"], shown.period):
        branches[event.agent_key].parts.append((event.created_at, "turn", event))

    for branch in branches.values():
        began = min(moment for moment, _, _ in branch.parts)
        parent = _parent(branch, began, branches.values()) or root
        parent.parts.append((began, "branch", branch))
    for branch in (root, *branches.values()):
        branch.parts.sort(key=lambda item: item[0])
    return root


def _parent(branch: Branch, began: datetime, others: Iterable[Branch]) -> Branch | None:
    """Return the nearest branch above. An agent names its tools' workflows under its own id."""
    above = [
        other
        for other in others
        if branch.name.startswith(f"{other.name}/")
        and not (other.agent and other.agent.ended_at and other.agent.ended_at < began)
    ]
    return max(above, key=lambda other: len(other.name), default=None)
