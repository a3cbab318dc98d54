"""Write a conversation's messages as one route will accept them."""

from collections.abc import Sequence
from typing import Any

from scenecall.content.messages import Message
from scenecall.providers.routes import Route

_NOT_SENT = ("provider", "reasoning_content")


def messages_for(
    route: Route, messages: Sequence[Message], *, thinking: bool, has_tools: bool
) -> list[dict[str, Any]]:
    return [_message(route, message, has_tools and route.thinks(thinking)) for message in messages]


def _message(route: Route, message: Message, thinks_with_tools: bool) -> dict[str, Any]:
    sent = {key: value for key, value in message.items() if key not in _NOT_SENT}
    if message["role"] == "assistant" and thinks_with_tools and route.profile.needs_reasoning_back:
        is_own = message.get("provider", route.provider) == route.provider
        reasoning = message.get("reasoning_content") if is_own else None
        sent["reasoning_content"] = reasoning or route.settings.reasoning_filler
    return sent
