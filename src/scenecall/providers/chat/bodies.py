"""Build the body of a chat request, as the route's provider wants it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scenecall.content.messages import Message
from scenecall.content.schema_types import possible_types
from scenecall.providers.chat.history import messages_for
from scenecall.providers.routes import Route
from scenecall.wire import AttemptOptions


@dataclass(frozen=True)
class ChatParameters(AttemptOptions):
    messages: Sequence[Message]
    max_output_tokens: int
    thinking: bool = False
    temperature: float | None = None
    schema: dict[str, Any] | None = None
    top_p: float | None = None
    stop: Sequence[str] | None = None
    tools: list[dict[str, Any]] | None = None


def request_body(route: Route, chat: ChatParameters) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": route.model,
        "messages": messages_for(
            route, chat.messages, thinking=chat.thinking, has_tools=bool(chat.tools)
        ),
        route.settings.max_tokens_field: route.output_cap(chat.max_output_tokens, chat.thinking),
        **route.profile.thinking_fields(chat.thinking, route.always_thinks),
        # JSON mode would keep some models from calling a tool.
        **(_tool_fields(route, chat) or _response_format_fields(route, chat.schema)),
    }
    if chat.stream:
        body |= {"stream": True, **route.profile.stream_fields}
    if chat.temperature is not None:
        body["temperature"] = min(chat.temperature, route.profile.highest_temperature)
    if chat.top_p is not None:
        body["top_p"] = chat.top_p
    if chat.stop:
        body["stop"] = list(chat.stop)
    return body | route.options.extra_body


def _tool_fields(route: Route, chat: ChatParameters) -> dict[str, Any]:
    choice = chat.tool_choice or "auto"
    if not chat.tools or (choice == "none" and not route.profile.takes_tool_choice):
        return {}
    if choice == "auto":
        return {"tools": chat.tools}
    named = {"type": "function", "function": {"name": choice}}
    return {"tools": chat.tools, "tool_choice": choice if choice in ("none", "required") else named}


def _response_format_fields(route: Route, schema: dict[str, Any] | None) -> dict[str, Any]:
    mode = route.settings.response_format
    # JSON mode forces an object, which would rule out a schema for a list or a string.
    if schema is None or mode == "none" or possible_types(schema) != {"object"}:
        return {}
    if mode == "json_schema" and route.profile.takes_json_schema:
        named = {"name": "output", "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}
    return {"response_format": {"type": "json_object"}}
