"""Read an agent, talk to it, and end it."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query
from fastapi.responses import Response, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from scenecall.contract.agent_events import AgentEvent
from scenecall.errors import AgentEnded, SceneError
from scenecall.operations.agent_view import events_so_far
from scenecall.server import problems, sse
from scenecall.server.access import Tenant
from scenecall.server.agent_api.owning import CurrentAgent, own_agent
from scenecall.server.agent_api.state import AgentState, state_of
from scenecall.server.allowed_scenes import AllowedScenes
from scenecall.server.service import CurrentService

router = APIRouter(prefix="/v1/agents/{agent_id}", tags=["Agents"])

_MAX_OFFSET = 2**31 - 1
_EVENT = TypeAdapter(AgentEvent)


class NewMessage(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(examples=["你好"])


class TranscriptMessage(BaseModel):
    role: str
    content: str | list[dict[str, Any]] = Field(description="A list only if it holds an image.")
    name: str | None = None
    tool_calls: list[dict[str, Any]] | None = Field(None, description="In OpenAI's form.")
    tool_call_id: str | None = None


class Accepted(BaseModel):
    id: str


@router.get("")
async def get_agent(agent: CurrentAgent, service: CurrentService, tenant: Tenant) -> AgentState:
    """An agent's state, with its waiting approvals and the end of its last turn."""
    return await state_of(agent, service, tenant)


@router.post("/messages", status_code=202)
async def send_message(
    message: NewMessage,
    agent: CurrentAgent,
    idempotency_key: Annotated[
        str | None, Header(description="Messages with one key count once. It is their id.")
    ] = None,
) -> Accepted:
    """Add a message to the agent's next step. The `turn_end` that answers it lists its id."""
    agent.refuse_if_erased()
    with contextlib.suppress(AgentEnded):
        if agent.is_running:
            return Accepted(id=await agent.handle.send(message.text, key=idempotency_key))
    raise AgentEnded(f"The agent '{agent.id}' has ended, so the message was not taken.")


@router.get("/transcript", response_model_exclude_unset=True)
async def get_transcript(agent: CurrentAgent) -> list[TranscriptMessage]:
    """The conversation as chat messages, without the system section."""
    agent.refuse_if_erased()
    return [TranscriptMessage(**message) for message in await agent.handle.transcript()]


@router.get(
    "/events",
    response_class=StreamingResponse,
    responses={
        200: sse.documented(AgentEvent | problems.ErrorBody),
        204: {"description": "The agent has ended, and has no later event"},
    },
)
async def follow_agent(
    agent: CurrentAgent,
    service: CurrentService,
    after: Annotated[int, Query(ge=0, le=_MAX_OFFSET)] = 0,
    follow: Annotated[bool, Query(description="If false, stop at the latest event.")] = True,
    last_event_id: Annotated[int | None, Header(ge=0, le=_MAX_OFFSET)] = None,
) -> Response:
    """Server-sent events, from the start or after an offset, until the agent ends."""
    agent.refuse_if_erased()
    # A client that reconnects sends its first URL again, so the header is the newer.
    after = after if last_event_id is None else last_event_id
    if not agent.is_running and after > (agent.row.last_position if agent.row else 0):
        return Response(status_code=204)  # This stops an EventSource from reconnecting.
    if follow or not agent.is_running:
        return sse.response(_as_sse(agent.handle.events(after)), {})
    events = events_so_far(service.database, agent.handle, agent.key, after)
    return sse.response(_as_sse(events), {})


@router.post("/close")
async def close_agent(
    agent: CurrentAgent, service: CurrentService, tenant: Tenant, allowed: AllowedScenes
) -> AgentState:
    """End the agent once it has answered what it was sent. This waits up to 5 s for that."""
    if agent.is_running:
        await agent.handle.close()
    return await state_of(await own_agent(agent.id, service, tenant, allowed), service, tenant)


@router.post("/cancel", status_code=202)
async def cancel_agent(agent: CurrentAgent) -> Accepted:
    """Ask for the agent to end at once. One that has ended stays as it is."""
    if agent.is_running:
        await agent.handle.cancel()
    return Accepted(id=agent.id)


async def _as_sse(events: AsyncGenerator[AgentEvent, None]) -> AsyncIterator[str]:
    try:
        async with contextlib.aclosing(events):
            async for event in events:
                yield sse.event(_EVENT.dump_python(event, mode="json"), event.kind, event.offset)
    except SceneError as error:
        yield sse.event({"error": problems.describe(error).model_dump()}, "error")
