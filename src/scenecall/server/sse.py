"""Server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from typing import Any

from fastapi.responses import StreamingResponse
from pydantic import TypeAdapter

KEEP_ALIVE_SECONDS = 15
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
    return StreamingResponse(_kept_alive(events), headers=unbuffered, media_type=MEDIA_TYPE)


async def _kept_alive(events: AsyncIterator[str]) -> AsyncIterator[str]:
    """Yield the events, with keep-alive comments during long gaps.

    Proxies close a silent connection, and a stream is silent while a model thinks.
    """
    while True:
        following = asyncio.ensure_future(anext(events, None))
        try:
            while not (await asyncio.wait([following], timeout=KEEP_ALIVE_SECONDS))[0]:
                yield ": keep-alive\n\n"
        finally:
            following.cancel()
        if (text := following.result()) is None:
            return
        yield text
