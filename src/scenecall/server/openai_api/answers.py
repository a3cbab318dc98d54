"""Start a call for an OpenAI client, and give its answer in the pieces that such a client takes."""

import contextlib
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from scenecall.client.call_handle import CallHandle
from scenecall.content.markup import END_THINK
from scenecall.contract.options import CallOptions
from scenecall.contract.results import CallResult
from scenecall.errors import ProviderError, SceneError
from scenecall.helpers.text import json_text
from scenecall.project.scenes import Scene
from scenecall.server.service import Service

Pieces = AsyncGenerator[str | CallResult[Any], None]
"""The answer's text in pieces, and then its result."""


@dataclass(frozen=True)
class StartedCall:
    handle: CallHandle[Any]
    has_events: bool

    async def result(self) -> CallResult[Any]:
        return await self.handle.result(withdraw=True)

    async def pieces(self) -> Pieces:
        """Wait for the first piece, since until then a failure can have its proper status."""
        rest = _streamed(self.handle) if self.has_events else self._whole()
        return _chained(await anext(rest), rest)

    async def _whole(self) -> Pieces:
        result = await self.result()
        if text := text_of(result):
            yield text
        yield result


async def start(
    service: Service, scene: Scene, input: dict[str, Any] | None, options: CallOptions, stream: bool
) -> StartedCall:
    # JSON is held back until it is valid, since a stream could not take back a re-asked answer.
    # So is the text that a model gives where it must call a tool.
    structured = bool(scene.output_schema) or options.get("output_schema") is not None
    forced = options.get("tool_choice") not in (None, "auto", "none")
    options["stream"] = has_events = stream and not structured and not forced
    return StartedCall(await service.scenes.start(scene.name, input, **options), has_events)


async def _streamed(handle: CallHandle[Any]) -> Pieces:
    attempt_heard = None
    async with contextlib.aclosing(handle.events(withdraw=True)) as events:
        async for event in events:
            if event.result is not None:
                yield event.result
            elif event.kind == "text":
                attempt_heard = event.attempt
                yield event.text
            elif event.attempt == attempt_heard:  # Its text has turned out to be reasoning.
                yield f"{END_THINK}\n\n"
            elif attempt_heard is not None:
                raise _broken_stream_error(handle.call_id)


async def _chained(first: str | CallResult[Any], rest: Pieces) -> Pieces:
    async with contextlib.aclosing(rest):
        yield first
        async for piece in rest:
            yield piece


def _broken_stream_error(call_id: str) -> SceneError:
    error = ProviderError(
        "The attempt failed after part of its answer was sent. The call goes on: "
        f"get its whole answer from /v1/calls/{call_id}."
    )
    error.call_id = call_id
    return error


def text_of(result: CallResult[Any]) -> str:
    """Return the answer's text. For JSON, leave out any fence or prose around it."""
    return result.text if result.output is None else json_text(result.output)


def headers_of(call_id: str, result: CallResult[Any] | None = None) -> dict[str, str]:
    cost = {"x-scenecall-cost": f"{result.cost:f}"} if result else {}
    return {"x-scenecall-call-id": quote(call_id), **cost}


def accounting(result: CallResult[Any]) -> dict[str, Any]:
    names = ("call_id", "currency", "provider", "model", "attempts", "prompt_version")
    more = ("conversation", "filing_number", "simulated", "shared")
    facts = {name: getattr(result, name) for name in (*names, *more)}
    wrong = {call.id: call.problem for call in result.tool_calls if call.problem}
    return {"scenecall": facts | {"cost": f"{result.cost:f}", "tool_problems": wrong}}
