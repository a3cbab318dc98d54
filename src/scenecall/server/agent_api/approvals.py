"""List and decide approvals: a tenant its own, and an operator all."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field

from scenecall.client.agent_handle import AgentHandle
from scenecall.contract.agent_events import ApprovalRecord
from scenecall.errors import InvalidInput
from scenecall.helpers.text import shorten, storable
from scenecall.ledger import agent_lookup
from scenecall.server.access import Tenant, require_operator
from scenecall.server.agent_api.owning import CurrentAgent, id_prefix
from scenecall.server.agent_api.state import WaitingApproval
from scenecall.server.allowed_scenes import AllowedScenes
from scenecall.server.changes import CurrentChanges
from scenecall.server.service import CurrentService

router = APIRouter(prefix="/v1/agents", tags=["Agents"])
operator_router = APIRouter(
    prefix="/v1/operator/approvals", tags=["Operators"], dependencies=[Depends(require_operator)]
)

Limit = Annotated[int, Query(ge=1, le=1000)]


class NewDecision(BaseModel):
    model_config = ConfigDict(extra="forbid")

    approved: bool = Field(strict=True)
    arguments: dict[str, Any] | None = Field(
        None, description="These take the place of the model's of the same names."
    )
    reason: str = Field("", max_length=10_000, description="Of a refusal. The model is told.")
    by: str | None = Field(
        None, max_length=100, description="The person. It is recorded after the token's name."
    )


class OperatorDecision(NewDecision):
    agent_id: str = Field(min_length=1, max_length=1000, description="As the list gives it.")
    id: str = Field(min_length=1, max_length=200)


class Decided(BaseModel):
    id: str
    approved: bool
    by: str


@router.get("/approvals")
async def list_own_approvals(
    service: CurrentService, tenant: Tenant, allowed: AllowedScenes, limit: Limit = 100
) -> list[WaitingApproval]:
    """The approvals that wait in this tenant's agents, oldest first."""
    await service.scenes.approvals(tenant=tenant, limit=limit)  # It closes terminated agents'.
    prefix = id_prefix(service, tenant)
    rows = await service.database.read(agent_lookup.waiting_under, prefix, limit)
    return [WaitingApproval.of(row, prefix) for row in rows if row.root_scene in allowed]


@router.post("/{agent_id}/approvals/{approval_id:path}")
async def decide_own_approval(
    approval_id: str,
    decision: NewDecision,
    agent: CurrentAgent,
    service: CurrentService,
    tenant: Tenant,
) -> Decided:
    """Refuse a tool. Or approve it, if the agent is declared with `tenant_approves`."""
    agent.refuse_if_erased()
    declared = service.project.config.agents.get(agent.name or "")
    # With no tokens set there is no tenant, and the caller is the operator too.
    if decision.approved and tenant is not None and not (declared and declared.tenant_approves):
        raise HTTPException(403, "Only an operator may approve this agent's tools.")
    rows = await service.database.read(agent_lookup.waiting_in, agent.key)
    waiting = [WaitingApproval.of(row, id_prefix(service, tenant)).id for row in rows]
    if not agent.is_running or approval_id not in waiting:
        raise InvalidInput(f"The agent is not waiting for approval '{shorten(approval_id, 200)}'.")
    who = "the HTTP API" if tenant is None else f"tenant {tenant}"
    return await _decide(agent.handle, approval_id, decision, who)


@operator_router.get("")
async def list_approvals(
    service: CurrentService, tenant: str | None = None, decided: bool = False, limit: Limit = 100
) -> list[ApprovalRecord]:
    """The approvals that wait in any agent, oldest first; or the latest that were decided."""
    tenant = tenant and storable(tenant)
    return await service.scenes.approvals(tenant=tenant, decided=decided, limit=limit)


@operator_router.post("")
async def decide_approval(
    decision: OperatorDecision, service: CurrentService, changes: CurrentChanges
) -> Decided:
    """Approve or refuse a tool of any agent."""
    agent = service.scenes.agent(storable(decision.agent_id))
    return await _decide(agent, storable(decision.id), decision, changes.operator_name)


async def _decide(
    agent: AgentHandle[Any], approval_id: str, decision: NewDecision, who: str
) -> Decided:
    by = storable(f"{who} ({decision.by})" if decision.by else who)
    if decision.approved:
        await agent.approve(approval_id, arguments=decision.arguments, by=by)
    elif decision.arguments:
        raise InvalidInput("A refusal takes no arguments. To run the tool with them, approve it.")
    else:
        await agent.reject(approval_id, decision.reason, by=by)
    return Decided(id=approval_id, approved=decision.approved, by=by)
