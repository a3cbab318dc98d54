"""Which agents are a tenant's. Its ids are its own, so it can name no other agent."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends

from scenecall.client.agent_handle import AgentHandle
from scenecall.client.agent_runs import AgentRun, run_from
from scenecall.client.declared_agents import NAME_MEMO
from scenecall.client.waiting import rpc_errors
from scenecall.errors import AnswerErased, UnknownCall
from scenecall.helpers.text import NAME, canonical_json, digest, shorten
from scenecall.ledger import agents
from scenecall.ledger.database import Row, Transaction
from scenecall.runtime.codec import decoding_errors
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.server.access import Tenant
from scenecall.server.allowed_scenes import AllowedScenes
from scenecall.server.service import CurrentService, Service


def id_prefix(service: Service, tenant: str | None) -> str:
    """Return what goes before a tenant's id, to make it a workflow's."""
    return f"http-{digest(canonical_json([service.scenes.task_queue, tenant]))[:20]}-"


@dataclass(frozen=True)
class OwnAgent:
    id: str
    """As its tenant knows it."""
    handle: AgentHandle[Any]
    key: str
    name: str | None
    """Of its declaration. None, as is `run`, once Temporal no longer has it."""
    run: AgentRun | None
    row: Row | None
    """None until a worker has begun it."""

    @property
    def is_running(self) -> bool:
        return self.run is not None and self.run.is_running

    @property
    def is_erased(self) -> bool:
        return self.row is not None and self.row.erased_at is not None

    def refuse_if_erased(self) -> None:
        if self.is_erased:
            raise AnswerErased(f"The conversation of agent '{self.id}' was erased.")


async def own_agent(
    agent_id: str, service: CurrentService, tenant: Tenant, allowed: AllowedScenes
) -> OwnAgent:
    """Return the tenant's agent of this id, or raise UnknownCall."""
    unknown = UnknownCall(f"There is no agent '{shorten(agent_id, 200)}'.")
    if not NAME.fullmatch(agent_id):  # With a slash, it could name an agent's child.
        raise unknown
    workflow_id = id_prefix(service, tenant) + agent_id
    workflow = service.scenes.client.get_workflow_handle(workflow_id)
    try:
        with rpc_errors(), decoding_errors():
            described = await workflow.describe(rpc_timeout=RPC_TIMEOUT)
            name, run = await described.memo_value(NAME_MEMO, None), run_from(described)
    except UnknownCall:
        name = run = None
    row = await service.database.read(_row_of, workflow_id, run)
    key = run.key if run else row.agent_key if row else None
    if key is None or (run and name is None) or (row and row.tenant != tenant):
        raise unknown
    declared = service.project.config.agents.get(name or "")
    if (row.scene if row else declared.scene if declared else "") not in allowed:
        raise unknown
    return OwnAgent(agent_id, service.scenes.agent(workflow_id), key, name, run, row)


def _row_of(tx: Transaction, workflow_id: str, run: AgentRun | None) -> Row | None:
    key = run.key if run else agents.latest_key(tx, workflow_id)
    return agents.read(tx, key) if key else None


CurrentAgent = Annotated[OwnAgent, Depends(own_agent)]
