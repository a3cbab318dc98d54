"""The request body that each kind of provider wants."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scenecall.messages import Message
from scenecall.providers.routes import Route


@dataclass(frozen=True)
class ChatRequest:
    messages: Sequence[Message]
    max_output_tokens: int
    thinking: bool = False
    temperature: float | None = None
    schema: dict[str, Any] | None = None
    top_p: float | None = None
    stop: Sequence[str] | None = None


def request_body(route: Route, request: ChatRequest) -> dict[str, Any]:
    cap = route.output_cap(request.max_output_tokens, request.thinking)
    body: dict[str, Any] = {
        "model": route.model,
        "messages": list(request.messages),
        route.settings.max_tokens_field: cap,
        **_thinking(route, request),
        **_response_format(route, request.schema),
    }
    if request.temperature is not None:
        highest = 1.0 if route.settings.kind == "glm" else 2.0
        body["temperature"] = min(request.temperature, highest)
    if request.top_p is not None:
        body["top_p"] = request.top_p
    if request.stop:
        body["stop"] = list(request.stop)
    return body | route.options.extra_body


def _thinking(route: Route, request: ChatRequest) -> dict[str, Any]:
    if route.settings.kind == "openai":
        return {}  # Compatible servers share no switch; `extra_body` can carry theirs.
    if route.settings.kind == "glm" and route.always_thinks:
        # These refuse "disabled", and their default effort would use up any allowance.
        effort = "high" if request.thinking else "low"
        return {"thinking": {"type": "enabled"}, "reasoning_effort": effort}
    thinks = request.thinking or route.always_thinks
    return {"thinking": {"type": "enabled" if thinks else "disabled"}}


def _response_format(route: Route, schema: dict[str, Any] | None) -> dict[str, Any]:
    mode = route.settings.response_format
    # JSON mode forces an object, which would rule out a schema for a list or a string.
    if schema is None or mode == "none" or schema.get("type", "object") != "object":
        return {}
    if mode == "json_schema" and route.settings.kind == "openai":
        named = {"name": "output", "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}
    return {"response_format": {"type": "json_object"}}
