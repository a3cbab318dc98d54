"""OpenAI's Responses API."""

import contextlib
import itertools
import json
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response

from scenecall.contract.results import CallResult
from scenecall.errors import InvalidInput, SceneError
from scenecall.helpers.text import digest, storable_json
from scenecall.server import problems, sse
from scenecall.server.allowed_scenes import AllowedScenes
from scenecall.server.api_docs.openai_replies import ModelResponse, ResponseEvent
from scenecall.server.caller import CurrentCaller
from scenecall.server.openai_api import answers
from scenecall.server.openai_api.responses_request import ID_PREFIX, ResponsesRequest
from scenecall.server.service import CurrentService
from scenecall.wire import ToolCall

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"])

Json = dict[str, Any]

_REPEATED_FIELDS = {
    *("model", "instructions", "previous_response_id", "tool_choice", "text", "truncation"),
    *("temperature", "top_p", "max_output_tokens", "metadata", "user", "tools"),
}


@router.post(
    "/responses",
    response_description="OpenAI's response, or its events, with the call's cost in scenecall",
    response_model=ModelResponse,
    responses={200: sse.documented(ResponseEvent)},
)
async def respond(
    request: ResponsesRequest,
    service: CurrentService,
    caller: CurrentCaller,
    allowed: AllowedScenes,
) -> Response:
    """Call a scene and wait for its answer, or stream it."""
    repeated = _repeated_fields(request)
    scene = await service.with_served_schema(allowed.scene(request.model))
    options = request.options(scene) | await caller.options_for(service, scene)
    await allowed.check_conversation(options.get("conversation"))
    call = await answers.start(service, scene, request.values, options, request.stream)
    writer = _ResponseWriter(repeated, call.handle.call_id)
    if request.stream:
        events = writer.events(await call.pieces())
        return sse.response(events, answers.headers_of(call.handle.call_id))
    result = await call.result()
    body = writer.finished(result, answers.text_of(result))
    return JSONResponse(body, 200, answers.headers_of(result.call_id, result))


def _repeated_fields(request: ResponsesRequest) -> Json:
    """Return what a response repeats. If JSON cannot hold it, refuse before anything is paid."""
    try:
        asked = request.model_dump(include=_REPEATED_FIELDS, by_alias=True, exclude_unset=True)
        repeated: Json = storable_json(asked)
        json.dumps(repeated, allow_nan=False)
    except ValueError as error:
        raise InvalidInput(f"The request cannot be sent as JSON: {error}.") from None
    return repeated | {"parallel_tool_calls": request.parallel_tool_calls is not False}


class _ResponseWriter:
    def __init__(self, repeated: Json, call_id: str) -> None:
        self._begun: Json = {
            "id": ID_PREFIX + call_id,
            "object": "response",
            "created_at": int(time.time()),
            "status": "in_progress",
            **dict.fromkeys(("error", "incomplete_details", "usage")),
            "output": [],
            "tools": [],
            "tool_choice": "auto",
            **repeated,
        }
        self._item_suffix = digest(call_id)[:24]
        self._sequence = itertools.count()

    def finished(self, result: CallResult[Any], text: str) -> Json:
        status = "incomplete" if result.truncated else "completed"
        calls = itertools.starmap(self._function_call, enumerate(result.tool_calls))
        return self._begun | {
            "id": ID_PREFIX + result.conversation,
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if result.truncated else None,
            "output": [*([self._message(status, [_text_part(text)])] if text else []), *calls],
            "usage": _usage(result),
            **answers.accounting(result),
        }

    async def events(self, pieces: answers.Pieces) -> AsyncIterator[str]:
        yield self._event("response.created", response=self._begun)
        yield self._event("response.in_progress", response=self._begun)
        sent: list[str] = []
        try:
            async with contextlib.aclosing(pieces):
                while isinstance(result := await anext(pieces), str):
                    opening = "" if sent else "".join(self._opening_of_message())
                    yield opening + self._text_event("output_text.delta", delta=result, logprobs=[])
                    sent.append(result)
        except SceneError as error:
            yield "".join(self._failure(error))
            return
        response = self.finished(result, "".join(sent))
        for index, item in enumerate(response["output"]):
            yield "".join(self._end_of_item(index, item))
        yield self._event(f"response.{response['status']}", response=response)

    def _opening_of_message(self) -> Iterator[str]:
        item = self._message("in_progress", [])
        yield self._event("response.output_item.added", output_index=0, item=item)
        yield self._text_event("content_part.added", part=_text_part(""))

    def _end_of_item(self, index: int, item: Json) -> Iterator[str]:
        if item["type"] == "message":
            (part,) = item["content"]
            yield self._text_event("output_text.done", text=part["text"], logprobs=[])
            yield self._text_event("content_part.done", part=part)
        else:
            begun = item | {"arguments": "", "status": "in_progress"}
            yield self._event("response.output_item.added", output_index=index, item=begun)
            place, name = {"item_id": item["id"], "output_index": index}, "function_call_arguments"
            yield self._event(f"response.{name}.delta", **place, delta=item["arguments"])
            done = {"name": item["name"], "arguments": item["arguments"]}
            yield self._event(f"response.{name}.done", **place, **done)
        yield self._event("response.output_item.done", output_index=index, item=item)

    def _failure(self, error: SceneError) -> Iterator[str]:
        problem = problems.describe(error).model_dump()
        words = {name: problem[name] for name in ("code", "message", "param")}
        # OpenAI's own clients raise only for an event that has an `error` in it.
        yield self._event("error", **words, error=problem)
        failed = {"status": "failed", "error": {"code": "server_error", "message": str(error)}}
        yield self._event("response.failed", response=self._begun | failed)

    def _message(self, status: str, content: list[Json]) -> Json:
        head = {"type": "message", "id": f"msg_{self._item_suffix}", "role": "assistant"}
        return head | {"status": status, "content": content}

    def _function_call(self, number: int, call: ToolCall) -> Json:
        return {
            "type": "function_call",
            "id": f"fc_{self._item_suffix}{number}",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
            "status": "completed",
            **({"extra_content": call.extra_content} if call.extra_content else {}),
        }

    def _text_event(self, name: str, **data: Any) -> str:
        place = {"item_id": f"msg_{self._item_suffix}", "output_index": 0, "content_index": 0}
        return self._event(f"response.{name}", **place, **data)

    def _event(self, kind: str, /, **data: Any) -> str:
        return sse.event({"type": kind, "sequence_number": next(self._sequence), **data}, kind)


def _text_part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def _usage(result: CallResult[Any]) -> Json | None:
    if result.input_tokens is None or result.output_tokens is None:
        return None
    return {
        "input_tokens": result.input_tokens,
        "input_tokens_details": {
            "cached_tokens": result.cached_input_tokens,
            "cache_write_tokens": result.cache_write_tokens,
        },
        "output_tokens": result.output_tokens,
        "output_tokens_details": {"reasoning_tokens": result.reasoning_tokens},
        "total_tokens": result.input_tokens + result.output_tokens,
    }
