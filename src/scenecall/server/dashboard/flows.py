"""The page of a flow: its calls as a tree, and its total against its budget."""

from dataclasses import dataclass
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
from scenecall.server.dashboard import flow_tree
from scenecall.server.dashboard.paging import PageNumber, read_page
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
        "tree": flow_tree.read(tx, flow, owner, shown),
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
