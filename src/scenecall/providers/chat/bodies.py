"""Build the body of a chat request, as the route's provider wants it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scenecall.content.messages import Message
from scenecall.content.schema_types import possible_types
from scenecall.providers.chat import limits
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
        **route.cap_fields(chat.max_output_tokens, chat.thinking),
        **route.profile.thinking_fields(chat.thinking, route.always_thinks),
        # JSON mode would keep some models from calling a tool.
        **(_tool_fields(route, chat) or _response_format_fields(route, chat)),
        **limits.sampling_fields(route.profile, chat.temperature, chat.top_p),
    }
    for name in ("seed", "frequency_penalty", "presence_penalty"):
        if (value := getattr(chat, name)) is not None:
            body[name] = value
    if "tools" in body and chat.parallel_tool_calls is not None and route.profile.takes_tool_choice:
        body["parallel_tool_calls"] = chat.parallel_tool_calls
    if chat.stream:
        body |= {"stream": True, **route.profile.stream_fields}
    if chat.stop:
        body["stop"] = limits.stop_sequences(route.profile, chat.stop)
    return body | route.options.extra_body


def _tool_fields(route: Route, chat: ChatParameters) -> dict[str, Any]:
    profile, thinks, choice = route.profile, route.thinks(chat.thinking), chat.tool_choice or "auto"
    if not chat.tools or (choice == "none" and not profile.takes_tool_choice):
        return {}
    tools = limits.whole_tools(chat.tools) if profile.needs_whole_tools else chat.tools
    if choice == "auto":
        return {"tools": tools}
    if choice == "none" or (choice == "required" and profile.can_force_tool(thinks)):
        return {"tools": tools, "tool_choice": choice}
    # To name a tool and to require the only one on offer mean the same.
    name = tools[0]["function"]["name"] if choice == "required" else choice
    if profile.can_name_tool(thinks):
        return {"tools": tools, "tool_choice": {"type": "function", "function": {"name": name}}}
    return {"tools": [t for t in tools if t["function"]["name"] == name], "tool_choice": "required"}


def _response_format_fields(route: Route, chat: ChatParameters) -> dict[str, Any]:
    mode, schema = route.settings.response_format, chat.schema
    if route.thinks(chat.thinking) and not route.profile.takes_json_mode_while_thinking:
        return {}
    # JSON mode forces an object, which would rule out a schema for a list or a string.
    # An empty schema is Dotprompt's `format: json`, which asks for the mode and nothing else.
    if schema is None or mode == "none" or (schema and possible_types(schema) != {"object"}):
        return {}
    if mode == "json_schema" and route.profile.takes_json_schema:
        named = {"name": "output", "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}
    return {"response_format": {"type": "json_object"}}
