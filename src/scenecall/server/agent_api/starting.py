"""List the declared agents, and start one."""

import secrets
from typing import Any, cast

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field, field_validator

from scenecall import wire
from scenecall.contract.agents import AgentOptions
from scenecall.errors import IdempotencyConflict, InvalidInput, UnknownCall, UnknownScene
from scenecall.helpers.text import NAME, NAME_RULE, digest, shorten, storable
from scenecall.ledger import agent_lookup, agents
from scenecall.project.agent_config import AgentConfig
from scenecall.server.access import Tenant
from scenecall.server.agent_api.owning import OwnAgent, id_prefix, own_agent
from scenecall.server.agent_api.state import AgentState, state_of
from scenecall.server.allowed_scenes import AllowedScenes, SceneAccess
from scenecall.server.caller import CurrentCaller
from scenecall.server.service import CurrentService, Service

router = APIRouter(prefix="/v1/agents", tags=["Agents"])


class DeclaredAgent(BaseModel):
    name: str
    description: str | None
    inputs: list[str]
    keep_open: bool
    tenant_approves: bool


class NewAgent(BaseModel):
    model_config = ConfigDict(extra="forbid")

    agent: str = Field(examples=["assistant"], description="A name that the deployment declares.")
    id: str | None = Field(None, description="Requests with one id share one agent.")
    input: dict[str, Any] | None = None
    message: str | None = Field(
        None, pattern=r"\S", max_length=wire.MAX_MESSAGE_CHARACTERS, examples=["你好"]
    )
    conversation: str | None = Field(None, description="Of an earlier agent, to go on from.")
    user: str | None = None
    tags: dict[str, str] | None = None

    @field_validator("id")
    @classmethod
    def _fits_a_path(cls, given: str | None) -> str | None:
        if given is not None and (not NAME.fullmatch(given) or given == "approvals"):
            raise ValueError(f"an id is {NAME_RULE}, and is not 'approvals'")
        return given

    def options(self) -> AgentOptions:
        options: AgentOptions = {"conversation": self.conversation, "user": self.user}
        options["tags"] = self.tags
        if self.message is not None:
            if self.input is not None:
                raise InvalidInput("Give an input or a message, not both.")
            options |= {"chat": True, "messages": [{"role": "user", "content": self.message}]}
        return options


def offered(service: Service, allowed: SceneAccess) -> dict[str, AgentConfig]:
    """Return the agents that a token may start."""
    declared = service.project.config.agents.items()
    return {name: agent for name, agent in declared if agent.http and agent.scene in allowed}


@router.get("")
async def list_agents(service: CurrentService, allowed: AllowedScenes) -> list[DeclaredAgent]:
    """The agents that the deployment declares."""
    return [
        DeclaredAgent(
            name=name,
            description=agent.description,
            inputs=list(service.project.scene(agent.scene).prompt.inputs),
            keep_open=agent.keep_open,
            tenant_approves=agent.tenant_approves,
        )
        for name, agent in offered(service, allowed).items()
    ]


@router.post("", status_code=202)
async def start_agent(
    new: NewAgent,
    service: CurrentService,
    tenant: Tenant,
    caller: CurrentCaller,
    allowed: AllowedScenes,
) -> AgentState:
    """Start a declared agent and return at once. It runs on whatever happens to this server."""
    if (declared := offered(service, allowed).get(new.agent)) is None:
        known = shorten(", ".join(offered(service, allowed)) or "none", 500)
        raise UnknownScene(f"There is no agent '{shorten(new.agent, 120)}'. There are: {known}.")
    paying = dict(caller.options)
    key = paying.pop("key")
    agent_id = new.id or (digest(str(key))[:32] if key else secrets.token_hex(16))
    prefix = id_prefix(service, tenant)
    if new.conversation is not None:
        await _require_own_conversation(service, prefix, new.conversation, allowed)
    budgets = (declared.flow_budget, caller.options.get("flow_budget"))
    options = new.options() | cast(AgentOptions, paying)
    options["flow_budget"] = min((each for each in budgets if each is not None), default=None)
    options["flow_is_tenants_own"] = tenant is not None
    options["id"] = prefix + agent_id

    earlier = await _find(agent_id, service, tenant, allowed) if new.id or key else None
    taken = IdempotencyConflict(f"The id '{agent_id}' was used for another request.")
    if earlier and earlier.name != new.agent:  # Or Temporal no longer has its request to compare.
        raise taken
    try:
        await service.scenes.start_declared_agent(new.agent, new.input, reuse_id=False, **options)
    except IdempotencyConflict:
        raise taken from None
    if earlier:
        return await state_of(earlier, service, tenant)
    return AgentState(id=agent_id, agent=new.agent, status="running")


async def _find(
    agent_id: str, service: Service, tenant: str | None, allowed: SceneAccess
) -> OwnAgent | None:
    try:
        return await own_agent(agent_id, service, tenant, allowed)
    except UnknownCall:
        return None


async def _require_own_conversation(
    service: Service, prefix: str, conversation: str, allowed: SceneAccess
) -> None:
    """Refuse any but that of an agent that this tenant started here.

    An agent runs the tool calls that its conversation left open. In a plain call, the tenant
    itself says which arguments those may have.
    """
    key = await service.database.read(agent_lookup.agent_of_step, storable(conversation))
    agent = await service.database.read(agents.read, key) if key else None
    if not (agent and key and key.startswith(prefix) and "/" not in key and agent.scene in allowed):
        raise InvalidInput(
            f"No agent of yours has the conversation '{shorten(conversation, 200)}'."
        )
