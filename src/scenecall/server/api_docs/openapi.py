"""Finish the OpenAPI description where FastAPI stops."""

import functools
from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI

from scenecall.server import sse

Json = dict[str, Any]


def install(app: FastAPI) -> None:
    """Have the app list the models of its streams' events with all its other schemas."""
    generate = app.openapi

    @functools.cache
    def describe() -> Json:
        api = generate()
        schemas = api["components"]["schemas"]
        for stream in _stream_schemas(api):
            schemas = stream.pop("$defs", {}) | schemas
        api["components"]["schemas"] = dict(sorted(schemas.items()))
        return api

    app.openapi = describe  # type: ignore[method-assign]  # FastAPI's own way to extend it.


def _stream_schemas(api: Json) -> Iterator[Json]:
    for methods in api["paths"].values():
        for route in methods.values():
            for response in route["responses"].values():
                yield response.get("content", {}).get(sse.MEDIA_TYPE, {}).get("schema", {})
