"""Chat completions, and the list of models."""

import contextlib
import time
from collections.abc import AsyncIterator
from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response

from scenecall.contract.results import CallResult
from scenecall.errors import SceneError
from scenecall.project.scenes import Scene
from scenecall.server import problems, sse
from scenecall.server.allowed_scenes import AllowedScenes
from scenecall.server.api_docs.openai_replies import ChatCompletion, ChatEvent, Model, ModelList
from scenecall.server.caller import CurrentCaller
from scenecall.server.openai_api import answers
from scenecall.server.openai_api.chat_request import ChatRequest
from scenecall.server.service import CurrentService

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"])


@router.get("/models", response_model=ModelList)
async def list_models(service: CurrentService, allowed: AllowedScenes) -> dict[str, Any]:
    """The scenes, and the prompts that can be called without one."""
    project = service.project
    bare = (
        name for name, scene in project.prompts_without_scene.items() if isinstance(scene, Scene)
    )
    names = dict.fromkeys([*project.scenes, *bare])
    return {"object": "list", "data": [_model(name) for name in names if name in allowed]}


@router.get("/models/{scene}", response_model=Model)
async def get_model(scene: str, allowed: AllowedScenes) -> dict[str, Any]:
    """One scene."""
    return _model(allowed.scene(scene).name)


@router.post(
    "/chat/completions",
    response_description="OpenAI's completion, or its chunks, with the call's cost in scenecall",
    response_model=ChatCompletion,
    responses={200: sse.documented(ChatEvent)},
)
async def complete(
    request: ChatRequest, service: CurrentService, caller: CurrentCaller, allowed: AllowedScenes
) -> Response:
    """Call a scene and wait for its answer, or stream it."""
    scene = await service.with_served_schema(allowed.scene(request.model))
    options = request.options(scene) | await caller.options_for(service, scene)
    await allowed.check_conversation(options.get("conversation"))
    call = await answers.start(service, scene, request.input, options, request.stream)
    head = {"id": call.handle.call_id, "created": int(time.time()), "model": scene.name}
    if not request.stream:
        return _completion(head, await call.result())
    chunks = _chunks(head, await call.pieces(), request.stream_options.include_usage)
    return sse.response(chunks, answers.headers_of(call.handle.call_id))


def _completion(head: dict[str, Any], result: CallResult[Any]) -> JSONResponse:
    content = answers.text_of(result) or None
    message = {"role": "assistant", "content": content, **_tool_calls(result)}
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(result)}
    body = {"id": result.call_id, "object": "chat.completion", "choices": [choice]}
    more = {"usage": _usage(result), **answers.accounting(result)}
    return JSONResponse(head | body | more, 200, answers.headers_of(result.call_id, result))


async def _chunks(head: dict[str, Any], pieces: answers.Pieces, usage: bool) -> AsyncIterator[str]:
    def chunk(delta: dict[str, Any] | None, finish: str | None = None, **more: Any) -> str:
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
        return sse.event(head | {"object": "chat.completion.chunk", "choices": choices, **more})

    yield chunk({"role": "assistant", "content": ""})
    try:
        async with contextlib.aclosing(pieces):
            while isinstance(result := await anext(pieces), str):
                yield chunk({"content": result})
    except SceneError as error:
        yield sse.event({"error": problems.describe(error).model_dump()})
        return
    if calls := _tool_calls(result).get("tool_calls"):
        yield chunk({"tool_calls": [{"index": n, **call} for n, call in enumerate(calls)]})
    yield chunk({}, _finish_reason(result), **answers.accounting(result))
    if usage:
        yield chunk(None, usage=_usage(result))
    yield "data: [DONE]\n\n"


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


def _model(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "scenecall"}
