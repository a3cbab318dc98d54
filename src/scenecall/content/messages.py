"""Chat messages in OpenAI's shape, and two ways to count their tokens without a tokenizer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

# What a chat template may add around each message, and once to the request.
_MESSAGE_FRAMING = 8
_REQUEST_FRAMING = 32
_TOOL_INSTRUCTIONS = 512

MAX_FILLER_BYTES = 64
"""The longest text that is sent as the reasoning of a turn that has none."""

Part = dict[str, Any]


class ProviderFields(TypedDict):
    """What only the route that wrote a turn with tool calls can read, and may want back."""

    reasoning_in: str
    """The field that held the turn's reasoning, or "content", or "nowhere"."""
    message: NotRequired[dict[str, Any]]
    tool_calls: NotRequired[dict[str, dict[str, Any]]]
    """By the tool call's id."""


class Message(TypedDict):
    role: str
    """Only the scene's prefix has "system". A caller's system message has "developer" here."""
    name: NotRequired[str]
    content: str | list[Part]
    """A list only if it holds an image."""
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]
    reasoning_content: NotRequired[str]
    provider: NotRequired[str]
    model: NotRequired[str]
    """With `provider`, who wrote an assistant's turn. Neither is sent."""
    provider_fields: NotRequired[ProviderFields]


def text_part(text: str) -> Part:
    return {"type": "text", "text": text}


def image_part(url: str) -> Part:
    return {"type": "image_url", "image_url": {"url": url}}


def content_of(parts: Sequence[Part], between: str = "") -> str | list[Part]:
    """Return the parts as one string if all are text, since not every server accepts a list."""
    if all(part["type"] == "text" for part in parts):
        return between.join(part["text"] for part in parts)
    return list(parts)


def text_of(message: Message, image: str = "") -> str:
    if isinstance(content := message["content"], str):
        return content
    return "".join(part.get("text", image) for part in content)


def image_urls(messages: Sequence[Message]) -> list[str]:
    lists = (m["content"] for m in messages if isinstance(m["content"], list))
    return [part["image_url"]["url"] for parts in lists for part in parts if "image_url" in part]


def texts(messages: Sequence[Message]) -> Iterator[str]:
    """Yield all the text that a provider may bill for, apart from its own opaque fields."""
    for message in messages:
        yield text_of(message) + message.get("reasoning_content", "") + message.get("name", "")
        if "tool_calls" in message or "tool_call_id" in message:
            calls = [
                {key: value for key, value in call.items() if key != "extra_content"}
                for call in message.get("tool_calls", ())
            ]
            yield f"{calls or ''}{message.get('tool_call_id', '')}"


def _opaque_bytes(message: Message) -> int:
    """Return the size of the fields that may hold reasoning in a form that we cannot read."""
    fields: Mapping[str, Any] = message.get("provider_fields", {})
    opaque = [fields.get("message"), fields.get("tool_calls")]
    opaque += [call.get("extra_content") for call in message.get("tool_calls", ())]
    return sum(len(str(value).encode()) for value in opaque if value)


def estimate_tokens(text: str) -> int:
    """Return an estimate of the text's tokens, to check against a scene's limits.

    DeepSeek's rule of thumb is 0.3 for an English character and 0.6 for a Chinese one. Here every
    character outside ASCII counts as Chinese.
    """
    ascii_characters = len(text.encode("ascii", errors="ignore"))
    return math.ceil((3 * ascii_characters + 6 * (len(text) - ascii_characters)) / 10)


def token_upper_bound(messages: Sequence[Message], tools: str | None = None) -> int:
    """Return an upper bound on the provider's token count, for the budget.

    It counts bytes, because no token is shorter than one byte.
    """
    framing = _REQUEST_FRAMING + (_TOOL_INSTRUCTIONS + len(tools.encode()) if tools else 0)
    if tools:
        framing += MAX_FILLER_BYTES * sum(message["role"] == "assistant" for message in messages)
    framing += sum(map(_opaque_bytes, messages))
    return framing + sum(_MESSAGE_FRAMING + len(text.encode()) for text in texts(messages))
