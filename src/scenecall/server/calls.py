"""The native routes: start a call, and come back for it from any connection or any server."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, cast

from fastapi import APIRouter, Header
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from scenecall import errors
from scenecall.calls.outcomes import recorded_answer
from scenecall.client.call_handle import CallHandle, Status
from scenecall.contract import requests
from scenecall.contract.options import CallOptions, build_request
from scenecall.contract.results import CallResult, build_result
from scenecall.errors import IdempotencyConflict, SceneError, Unavailable, UnknownCall
from scenecall.helpers.text import shorten, storable
from scenecall.ledger import keys, reports
from scenecall.operations.ledger_view import LedgerView
from scenecall.server import problems, sse
from scenecall.server.access import Tenant
from scenecall.server.allowed_scenes import AllowedScenes
from scenecall.server.caller import CurrentCaller
from scenecall.server.service import CurrentService, Service
from scenecall.wire import CallRequest, workflow_id_of

router = APIRouter(prefix="/v1/calls", tags=["Calls"])

KEY_WAIT_SECONDS = 2

_RESULT = TypeAdapter(CallResult[Any])


class NewCall(BaseModel):
    model_config = ConfigDict(extra="forbid")

    scene: str = Field(examples=["summarize"])
    input: dict[str, Any] = Field(default_factory=dict, examples=[{"text": "你好"}])
    messages: list[dict[str, Any]] | None = None
    instructions: str | None = None
    conversation: str | None = None
    output_schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None
    tool_choice: str | None = None
    parallel_tool_calls: bool | None = None
    seed: int | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    variant: str | None = None
    config: dict[str, Any] | None = None
    context: dict[str, Any] | None = None
    deadline: float | None = Field(None, description="Seconds. It can only shorten the scene's.")
    user: str | None = None
    tags: dict[str, str] | None = None
    stream: bool = Field(True, description="Whether its events carry text as it arrives.")


class CallState(BaseModel):
    call_id: str
    status: Status
    result: CallResult[Any] | None = None
    error: problems.Problem | None = None


class Attempt(BaseModel):
    attempt: int
    provider: str
    model: str
    reason: str
    sent: bool
    outcome: str
    error_class: str | None
    input_tokens: int
    cached_input_tokens: int
    output_tokens: int
    cost: Decimal
    cost_estimated: bool
    started_at: datetime
    latency_ms: int | None


@router.post("", status_code=202)
async def start_call(
    new: NewCall,
    service: CurrentService,
    tenant: Tenant,
    caller: CurrentCaller,
    allowed: AllowedScenes,
) -> CallState:
    """Start a call and return at once. It runs on whatever happens to this server."""
    scene = allowed.scene(new.scene).name
    given = {name: value for name, value in vars(new).items() if name not in ("scene", "input")}
    options = cast(CallOptions, given) | caller.options
    request = build_request(scene, new.input, None, options)
    if request.key and (holder := await _key_holder(service, request)):
        return await get_call(holder, service, tenant)
    handle = await service.scenes.start(scene, new.input, **options)
    if request.key:
        await _wait_for_key(service, request, handle)
    return CallState(call_id=handle.call_id, status="running")


@router.get("/{call_id}")
async def get_call(call_id: str, service: CurrentService, tenant: Tenant) -> CallState:
    """A call's state, with its result or error once it has ended."""
    if (handle := await _own_handle(service, call_id, tenant)) is None:
        return await service.read(lambda ledger: _from_ledger(ledger, call_id, service))
    state = CallState(call_id=call_id, status=await handle.status())
    try:
        state.result = None if state.status == "running" else await handle.result()
    except SceneError as error:
        state.error = problems.describe(error)
    return state


@router.get("/{call_id}/attempts")
async def list_attempts(call_id: str, service: CurrentService, tenant: Tenant) -> list[Attempt]:
    """A call's rows in the ledger."""
    await _own_handle(service, call_id, tenant)
    try:
        call = await service.read(lambda ledger: ledger.call(call_id))
    except UnknownCall:  # It has not begun.
        return []
    return [Attempt.model_validate(row) for row in call["attempts"]]


@router.post("/{call_id}/cancel", status_code=202)
async def cancel_call(call_id: str, service: CurrentService, tenant: Tenant) -> CallState:
    """Ask for a call to be cancelled. One that has ended stays as it is."""
    if handle := await _own_handle(service, call_id, tenant):
        await handle.cancel()
    return await get_call(call_id, service, tenant)


@router.get(
    "/{call_id}/events",
    response_class=StreamingResponse,
    responses={200: {"description": "Server-sent events", "content": {sse.MEDIA_TYPE: {}}}},
)
async def follow_call(
    call_id: str,
    service: CurrentService,
    tenant: Tenant,
    last_event_id: Annotated[int, Header(ge=0, le=2**31)] = 0,
) -> StreamingResponse:
    """Server-sent events: text and reset, and last result or error."""
    handle = await _own_handle(service, call_id, tenant)
    if handle is None:
        raise UnknownCall(f"The call's events are gone. Get its result from /v1/calls/{call_id}.")
    return sse.response(_events(handle, last_event_id), {})


async def _events(handle: CallHandle[Any], after: int) -> AsyncIterator[str]:
    try:
        async with contextlib.aclosing(handle.events(after)) as events:
            async for event in events:
                data: Any = {"attempt": event.attempt, "text": event.text}
                if event.result is not None:
                    data = _RESULT.dump_python(event.result, mode="json")
                yield sse.event(data, event.kind, event.offset)
    except SceneError as error:
        yield sse.event({"error": problems.describe(error).model_dump()}, "error")


async def _wait_for_key(service: Service, request: CallRequest, handle: CallHandle[Any]) -> None:
    """Wait a moment for a worker to settle who has the key, so that a conflict can be a 409."""
    # A call that is refused never takes its key. One long poll tells of that.
    ending = asyncio.create_task(handle.answer())
    try:
        for _ in range(KEY_WAIT_SECONDS * 20):
            ended = ending.done()  # Then this look is the last.
            if await _key_holder(service, request) or ended:
                return
            await asyncio.wait([ending], timeout=0.05)
    finally:
        ending.cancel()  # The call goes on.
        ending.add_done_callback(lambda task: task.cancelled() or task.exception())


async def _key_holder(service: Service, request: CallRequest) -> str | None:
    holder = await service.database.read(keys.holder, requests.key_hash(request))
    if holder is not None and holder.fingerprint != requests.fingerprint(request):
        raise IdempotencyConflict(f"The key was used for a different request, in {holder.call_id}.")
    return holder.call_id if holder else None


async def _own_handle(service: Service, call_id: str, tenant: str | None) -> CallHandle[Any] | None:
    """Return the handle of the tenant's call, or None if it must be read from the ledger.

    Raise UnknownCall for another tenant's call, just as for one that does not exist.
    """
    unknown = UnknownCall(f"There is no call '{shorten(call_id, 200)}'.")
    if call_id != storable(call_id):
        raise unknown
    row = await service.database.read(reports.find_call, call_id, workflow_id_of(call_id))
    stored = row is not None and row.call_id == call_id
    handle = service.scenes.handle(call_id)
    try:
        if await handle.tenant() == tenant:
            if stored and row is not None and row.erased_at and row.erased_at > row.created_at:
                return None  # Temporal still has the text, but it must not be served from there.
            return handle
    except (UnknownCall, Unavailable) as error:
        ended = stored and row is not None and (row.answer_attempt or row.error)
        if isinstance(error, Unavailable) and not ended:
            raise
        if stored and row is not None and row.tenant == tenant:
            return None
    raise unknown


def _from_ledger(ledger: LedgerView, call_id: str, service: Service) -> CallState:
    call = reports.find_call(ledger.tx, call_id, call_id)
    assert call is not None, "its owner was checked against this row"
    if answer := recorded_answer(ledger.tx, call):
        result = build_result(answer, None, service.scenes.simulated)
        return CallState(call_id=call_id, status="succeeded", result=result)
    kind = getattr(errors, call.error or "", errors.CallCancelled)
    error = problems.describe(kind(call.error_message or "The call ended with no answer."))
    status: Status = "cancelled" if kind is errors.CallCancelled else "failed"
    return CallState(call_id=call_id, status=status, error=error)
