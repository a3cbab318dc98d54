"""Server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from typing import Any

from fastapi import Request
from fastapi.responses import StreamingResponse
from pydantic import TypeAdapter
from starlette.types import Receive, Scope, Send

from scenecall.server import access
from scenecall.server.problems import Problem

KEEP_ALIVE_SECONDS = 15
SECONDS_BETWEEN_TOKEN_CHECKS = 0.5
MEDIA_TYPE = "text/event-stream"


def event(data: Any, name: str | None = None, offset: int | None = None) -> str:
    # As ASCII: some readers also break lines at U+2028, which JSON leaves as it is.
    fields = {"event": name, "id": offset, "data": json.dumps(data)}
    return "".join(f"{key}: {value}\n" for key, value in fields.items() if value is not None) + "\n"


def documented(data: Any) -> dict[str, Any]:
    """Return an entry for a route's `responses`: a stream whose events' data has this type."""
    place = "#/components/schemas/{model}"
    schema = TypeAdapter(data).json_schema(ref_template=place, mode="serialization")
    return {"content": {MEDIA_TYPE: {"schema": schema}}}


def response(events: AsyncIterator[str], headers: Mapping[str, str]) -> StreamingResponse:
    unbuffered = {"x-accel-buffering": "no", **headers}
    return _EventStream(events, headers=unbuffered, media_type=MEDIA_TYPE)


class _EventStream(StreamingResponse):
    """It ends when its request's token does, since a stream may stay open for hours."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        access_lost = asyncio.create_task(_until_access_is_lost(Request(scope)))
        self.body_iterator = _kept_alive(aiter(self.body_iterator), access_lost)
        try:
            await super().__call__(scope, receive, send)
        finally:
            access_lost.cancel()


async def _until_access_is_lost(request: Request) -> None:
    while True:
        await asyncio.sleep(SECONDS_BETWEEN_TOKEN_CHECKS)
        if await access.has_lost_access(request):
            return


async def _kept_alive(
    events: AsyncIterator[Any], access_lost: asyncio.Task[None]
) -> AsyncIterator[str]:
    """Yield the events, with keep-alive comments during long gaps.

    Proxies close a silent connection, and a stream is silent while a model thinks.
    """
    while True:
        following = asyncio.ensure_future(anext(events, None))
        try:
            while not await _either_ends(following, access_lost):
                yield ": keep-alive\n\n"
        finally:
            following.cancel()
        if access_lost.done():
            yield _access_lost_event()
            return
        if (text := following.result()) is None:
            return
        yield text


async def _either_ends(*tasks: asyncio.Future[Any]) -> bool:
    first = asyncio.FIRST_COMPLETED
    done, _ = await asyncio.wait(tasks, timeout=KEEP_ALIVE_SECONDS, return_when=first)
    return bool(done)


def _access_lost_event() -> str:
    """Return an error that the readers of each protocol, OpenAI's and our own, take as one."""
    message = "The token was revoked, or has expired. What it started goes on."
    problem = Problem(message=message, type="authentication_error")
    return event({"type": "error", "message": message, "error": problem.model_dump()}, "error")
