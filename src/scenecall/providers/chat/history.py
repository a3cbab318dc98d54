"""Write a conversation's messages as one route will accept them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from scenecall.content.answers import parse_json
from scenecall.content.markup import END_THINK, THINK
from scenecall.content.messages import Message, text_of
from scenecall.content.tools import BAD_ARGUMENTS
from scenecall.providers.routes import Route

_NOT_SENT = ("provider", "model", "provider_fields", "reasoning_content")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")

# Gemini refuses a tool call with no signature. This value stands for "another model made it".
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def messages_for(
    route: Route, messages: Sequence[Message], *, thinking: bool, has_tools: bool
) -> list[dict[str, Any]]:
    writer = _HistoryWriter(route, messages, route.thinks(thinking), has_tools)
    return list(map(writer.write, _with_one_system_message(messages)))


def _with_one_system_message(messages: Sequence[Message]) -> Sequence[Message]:
    """Append the caller's system messages to the scene's. Many servers take only one, and first."""
    if not any(message["role"] == "developer" for message in messages):
        return messages
    own = [text_of(messages[0])] if messages[0]["role"] == "system" else []
    # A caller may repeat its message in each turn of a conversation.
    added = dict.fromkeys(text_of(m) for m in messages if m["role"] == "developer" and m["content"])
    rest = [message for message in messages[len(own) :] if message["role"] != "developer"]
    system = "\n\n".join([*own, *added])
    return [Message(role="system", content=system), *rest] if system else rest


class _HistoryWriter:
    def __init__(
        self, route: Route, messages: Sequence[Message], thinks: bool, has_tools: bool
    ) -> None:
        self._route, self._thinks, self._has_tools = route, thinks, has_tools
        self._calls_without_arguments: set[str] = set()
        # Behind a gateway, only a route's own replies show that it uses the field.
        self._fills_in_reasoning = "reasoning_filler" in route.settings.model_fields_set or any(
            self._own_fields(message).get("reasoning_in") == "reasoning_content"
            for message in messages
        )

    def write(self, message: Message) -> dict[str, Any]:
        sent = {key: value for key, value in message.items() if key not in _NOT_SENT}
        if message["role"] == "assistant":
            sent |= self._reasoning(message) | self._own_fields(message).get("message", {})
        if "tool_calls" in message:
            self._calls_without_arguments.clear()
            sent["tool_calls"] = self._tool_calls(message)
        if message.get("tool_call_id") in self._calls_without_arguments:
            result = text_of(message)
            sent["content"] = result if BAD_ARGUMENTS in result else f"{BAD_ARGUMENTS}.\n{result}"
        return sent

    def _own_fields(self, message: Message) -> Mapping[str, Any]:
        writer = (message.get("provider"), message.get("model"))
        is_own = writer == (self._route.provider, self._route.model)
        return message.get("provider_fields", {}) if is_own else {}

    def _reasoning(self, turn: Message) -> dict[str, Any]:
        """Return the fields that give a route its own reasoning back, and never another's."""
        route, reasoning = self._route, turn.get("reasoning_content")
        if route.profile.needs_reasoning_back:
            if not (self._thinks and (self._has_tools or "tool_calls" in turn)):
                return {}
            is_own = turn.get("provider", route.provider) == route.provider
            return {"reasoning_content": (is_own and reasoning) or route.settings.reasoning_filler}
        if "tool_calls" not in turn:
            return {}
        place = self._own_fields(turn).get("reasoning_in", "nowhere")
        if "provider" not in turn and self._thinks:  # The caller keeps this history.
            place = "reasoning_content"
        if reasoning and place == "content":
            return {"content": f"{THINK}\n{reasoning}\n{END_THINK}\n\n{text_of(turn)}"}
        if reasoning and place != "nowhere":
            return {place: reasoning}
        if self._fills_in_reasoning:
            return {"reasoning_content": route.settings.reasoning_filler}
        return {}

    def _tool_calls(self, turn: Message) -> list[dict[str, Any]]:
        own = self._own_fields(turn).get("tool_calls", {})
        calls = [self._well_formed(call) | own.get(call["id"], {}) for call in turn["tool_calls"]]
        if "gemini" in self._route.model.lower() and not self._own_fields(turn):
            calls[0].setdefault("extra_content", _UNSIGNED)
        return calls

    def _well_formed(self, call: dict[str, Any]) -> dict[str, Any]:
        """Return a tool call that a server can parse, whatever the model wrote."""
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        if not _is_object(arguments):
            if arguments.strip():
                self._calls_without_arguments.add(call["id"])
            arguments = "{}"
        function = {"name": _NOT_IN_A_NAME.sub("_", name)[:64], "arguments": arguments}
        return call | {"function": function}


def _is_object(text: str) -> bool:
    try:
        return isinstance(parse_json(text), dict)
    except ValueError:
        return False
