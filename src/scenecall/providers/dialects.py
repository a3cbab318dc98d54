"""The request body that each kind of provider wants."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scenecall.messages import Message
from scenecall.providers.routes import Route

_NOT_SENT = ("provider", "reasoning_content")


@dataclass(frozen=True)
class ChatRequest:
    messages: Sequence[Message]
    max_output_tokens: int
    thinking: bool = False
    temperature: float | None = None
    schema: dict[str, Any] | None = None
    top_p: float | None = None
    stop: Sequence[str] | None = None
    tools: list[dict[str, Any]] | None = None
    tool_choice: str | None = None
    stream: bool = False


def request_body(route: Route, request: ChatRequest) -> dict[str, Any]:
    cap = route.output_cap(request.max_output_tokens, request.thinking)
    body: dict[str, Any] = {
        "model": route.model,
        "messages": [_message(route, request, message) for message in request.messages],
        route.settings.max_tokens_field: cap,
        **_thinking(route, request),
        # JSON mode would keep some models from calling a tool.
        **(_tools(route, request) or _response_format(route, request.schema)),
        **_stream(route, request),
    }
    if request.temperature is not None:
        highest = 1.0 if route.settings.kind == "glm" else 2.0
        body["temperature"] = min(request.temperature, highest)
    if request.top_p is not None:
        body["top_p"] = request.top_p
    if request.stop:
        body["stop"] = list(request.stop)
    return body | route.options.extra_body


def can_force_tool(route: Route, thinking: bool) -> bool:
    kind = route.settings.kind
    return kind == "openai" or (kind == "deepseek" and not (thinking or route.always_thinks))


def _message(route: Route, request: ChatRequest, message: Message) -> dict[str, Any]:
    sent = {key: value for key, value in message.items() if key not in _NOT_SENT}
    thinks = request.thinking or route.always_thinks
    # A model that thinks with tools is refused unless each of its turns has reasoning.
    if (
        message["role"] == "assistant"
        and request.tools
        and thinks
        and route.settings.kind != "openai"
    ):
        is_own = message.get("provider", route.provider) == route.provider
        reasoning = message.get("reasoning_content") if is_own else None
        sent["reasoning_content"] = reasoning or route.settings.reasoning_filler
    return sent


def _tools(route: Route, request: ChatRequest) -> dict[str, Any]:
    choice = request.tool_choice or "auto"
    if not request.tools or (choice == "none" and route.settings.kind == "glm"):
        return {}  # GLM knows no choice but auto.
    if choice == "auto":
        return {"tools": request.tools}
    named = {"type": "function", "function": {"name": choice}}
    return {
        "tools": request.tools,
        "tool_choice": choice if choice in ("none", "required") else named,
    }


def _stream(route: Route, request: ChatRequest) -> dict[str, Any]:
    if not request.stream:
        return {}
    if route.settings.kind == "glm":
        return {"stream": True}  # It reports usage unasked.
    return {"stream": True, "stream_options": {"include_usage": True}}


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
