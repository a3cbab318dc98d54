"""The OpenAI-compatible routes."""

import contextlib
import time
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Header
from fastapi.responses import JSONResponse, Response

from scenecall.client.call_handle import CallHandle
from scenecall.content.markup import END_THINK
from scenecall.contract.results import CallResult, StreamEvent
from scenecall.errors import ProviderError, SceneError
from scenecall.helpers.text import json_text
from scenecall.project.scenes import Scene
from scenecall.server import problems, sse
from scenecall.server.access import Tenant
from scenecall.server.chat_request import ChatRequest
from scenecall.server.service import CurrentService

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"])

IdempotencyKey = Annotated[
    str | None, Header(description="Requests with one key share one answer.")
]


@router.get("/models")
async def list_models(service: CurrentService, _: Tenant) -> dict[str, Any]:
    """The scenes, and the prompts that can be called without one."""
    project = service.project
    bare = (
        name for name, scene in project.prompts_without_scene.items() if isinstance(scene, Scene)
    )
    return {"object": "list", "data": list(map(_model, dict.fromkeys([*project.scenes, *bare])))}


@router.get("/models/{scene}")
async def get_model(scene: str, service: CurrentService, _: Tenant) -> dict[str, Any]:
    """One scene."""
    return _model(service.project.scene(scene).name)


@router.post(
    "/chat/completions",
    response_description="OpenAI's completion, or its chunks, with the call's cost in scenecall",
    responses={200: {"content": {sse.MEDIA_TYPE: {}}}},
)
async def complete(
    request: ChatRequest,
    service: CurrentService,
    tenant: Tenant,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Call a scene and wait for its answer, or stream it."""
    scene, options = service.project.scene(request.model), request.options()
    if scene.output_schema and request.response_format.type == "json_object":
        options["output_schema"] = None  # The scene's own asks for more.
    # JSON is held back until it is valid, since a stream could not take back a re-asked answer.
    structured = bool(scene.output_schema) or options["output_schema"] is not None
    options |= {"tenant": tenant, "key": idempotency_key}
    options["stream"] = request.stream and not structured
    handle = await service.scenes.start(scene.name, request.input, **options)
    head = {"id": handle.call_id, "created": int(time.time()), "model": scene.name}
    if not request.stream:
        return _completion(head, await handle.result(withdraw=True))

    events = _result_as_events(handle) if structured else handle.events(withdraw=True)
    # Until there is something to send, a failure can still have its proper status.
    while (first := await anext(events)).kind == "reset":
        continue
    chunks = _chunks(head, first, events, request.stream_options.include_usage)
    return sse.response(chunks, {"x-scenecall-call-id": quote(handle.call_id)})


async def _result_as_events(handle: CallHandle[Any]) -> AsyncGenerator[StreamEvent, None]:
    result = await handle.result(withdraw=True)
    yield StreamEvent("text", 1, result.attempts, _content(result))
    yield StreamEvent("result", 1, result.attempts, result=result)


def _completion(head: dict[str, Any], result: CallResult[Any]) -> JSONResponse:
    message = {"role": "assistant", "content": _content(result) or None, **_tool_calls(result)}
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(result)}
    body = {"id": result.call_id, "object": "chat.completion", "choices": [choice]}
    headers = {"x-scenecall-call-id": quote(result.call_id), "x-scenecall-cost": f"{result.cost:f}"}
    return JSONResponse(
        head | body | {"usage": _usage(result), **_accounting(result)}, 200, headers
    )


async def _chunks(
    head: dict[str, Any], event: StreamEvent, rest: AsyncGenerator[StreamEvent, None], usage: bool
) -> AsyncIterator[str]:
    def chunk(delta: dict[str, Any] | None, finish: str | None = None, **more: Any) -> str:
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
        return sse.event(head | {"object": "chat.completion.chunk", "choices": choices, **more})

    yield chunk({"role": "assistant", "content": ""})
    attempt = event.attempt
    try:
        async with contextlib.aclosing(rest):
            while event.result is None:
                if event.kind == "reset" and event.attempt != attempt:
                    raise _broken_stream_error(head["id"])
                # An attempt resets itself when its text turns out to have been reasoning.
                yield chunk({"content": event.text if event.kind == "text" else f"{END_THINK}\n\n"})
                event = await anext(rest)
    except SceneError as error:
        yield sse.event({"error": problems.describe(error).model_dump()})
        return
    if calls := _tool_calls(event.result).get("tool_calls"):
        yield chunk({"tool_calls": [{"index": n, **call} for n, call in enumerate(calls)]})
    yield chunk({}, _finish_reason(event.result), **_accounting(event.result))
    if usage:
        yield chunk(None, usage=_usage(event.result))
    yield "data: [DONE]\n\n"


def _broken_stream_error(call_id: str) -> SceneError:
    error = ProviderError(
        "The attempt failed after part of its answer was sent. The call goes on: "
        f"get its whole answer from /v1/calls/{call_id}."
    )
    error.call_id = call_id
    return error


def _content(result: CallResult[Any]) -> str:
    """Return the answer's text. For JSON, leave out any fence or prose around it."""
    return result.text if result.output is None else json_text(result.output)


def _tool_calls(result: CallResult[Any]) -> dict[str, Any]:
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        | ({"extra_content": c.extra_content} if c.extra_content else {})
        for c in result.tool_calls
    ]
    return {"tool_calls": calls} if calls else {}


def _finish_reason(result: CallResult[Any]) -> str:
    return "tool_calls" if result.tool_calls else "length" if result.truncated else "stop"


def _usage(result: CallResult[Any]) -> dict[str, Any] | None:
    if result.input_tokens is None or result.output_tokens is None:
        return None
    return {
        "prompt_tokens": result.input_tokens,
        "completion_tokens": result.output_tokens,
        "total_tokens": result.input_tokens + result.output_tokens,
        "prompt_tokens_details": {"cached_tokens": result.cached_input_tokens},
    }


def _accounting(result: CallResult[Any]) -> dict[str, Any]:
    names = ("call_id", "currency", "provider", "model", "attempts", "prompt_version")
    more = ("conversation", "filing_number", "simulated")
    facts = {name: getattr(result, name) for name in (*names, *more)}
    wrong = {call.id: call.problem for call in result.tool_calls if call.problem}
    return {"scenecall": facts | {"cost": f"{result.cost:f}", "tool_problems": wrong}}


def _model(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "scenecall"}
