"""Read a chat completion. Nothing here trusts the body's shape."""

import json
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from scenecall.content.messages import ProviderFields
from scenecall.helpers.text import storable, storable_json
from scenecall.providers.chat import endings
from scenecall.providers.faults import Fault
from scenecall.providers.profile import Profile
from scenecall.providers.replies import Reply, as_label, as_text, read_reply
from scenecall.providers.usage import value_at

REASONING_FIELDS = ("reasoning_content", "reasoning")
MESSAGE_FIELDS_SENT_BACK = (
    *("extra_content", "reasoning_details", "thinking_blocks"),
    *("encrypted_content", "reasoning_opaque"),
)
STANDARD_TOOL_CALL_FIELDS = ("id", "type", "function", "index")

_PART_KINDS = {
    **dict.fromkeys(("text", "output_text", "none"), "content"),
    **dict.fromkeys(("thinking", "reasoning", "reasoning_text"), "reasoning"),
    "refusal": "refusal",
}


def read_completion(
    profile: Profile, status: int, headers: Mapping[str, str], body: bytes
) -> Reply:
    """Return the completion's answer, or the fault that the reply shows."""
    return read_reply(profile, status, headers, body, _with_answer)


def text_parts(content: Any) -> Iterator[tuple[str, str]]:
    """Yield each text in a message's content with its kind: content, reasoning or refusal."""
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, str):
            yield "content", part
        elif isinstance(part, dict) and (kind := _PART_KINDS.get(str(part.get("type")).lower())):
            inner = part.get("text") or part.get(str(part.get("type"))) or part.get("content")
            for piece in inner if isinstance(inner, list) else [inner]:
                text = piece if isinstance(piece, str) else value_at(piece, "text")
                if isinstance(text, str):
                    yield "reasoning" if part.get("thought") is True else kind, text


def _with_answer(profile: Profile, reply: Reply, data: Any) -> Reply | None:
    message = value_at(data, "choices", 0, "message")
    finish = endings.finish_reason(value_at(data, "choices", 0, "finish_reason"))
    fault = endings.fault_of(profile, finish)
    if not isinstance(message, dict):
        if fault is None:
            return None
        message = {}  # A filtered answer may come with no message at all.
    texts: dict[str, list[str]] = {"content": [], "reasoning": [], "refusal": []}
    for kind, text in text_parts(message.get("content")):
        texts[kind].append(storable(text))
    field = next((name for name in REASONING_FIELDS if as_text(message.get(name))), None)
    calls = _tool_calls(message.get("tool_calls"))
    reply = replace(
        reply,
        text="".join(texts["content"]),
        reasoning=as_text(message[field]) if field else "".join(texts["reasoning"]),
        tool_calls=[_tool_call(call_id, call) for call_id, call in calls.items()],
        finish_reason=finish,
    )
    if calls:
        reply = replace(reply, provider_fields=_provider_fields(message, calls, field))
    if fault:
        return replace(reply, fault=fault, detail=f"finish reason {finish}")
    if refusal := as_text(message.get("refusal")) or "".join(texts["refusal"]):
        return replace(reply, fault=Fault.MODERATION, detail=refusal)
    if not reply.text.strip() and not calls and finish != endings.LENGTH:
        return replace(reply, fault=Fault.EMPTY)
    return reply


def _tool_calls(listed: Any) -> dict[str, Any]:
    """Return the tool calls by id. Each needs one of its own, to match its result to it."""
    calls: dict[str, Any] = {}
    for call in listed if isinstance(listed, list) else ():
        call_id = as_label(value_at(call, "id"))
        if call_id is None or call_id in calls:
            call_id = f"call_{secrets.token_hex(8)}"
        calls[call_id] = call
    return calls


def _tool_call(call_id: str, call: Any) -> dict[str, Any]:
    arguments = value_at(call, "function", "arguments") or ""
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    name = as_label(value_at(call, "function", "name")) or "unnamed"
    text = storable(arguments) if arguments.strip() not in ("", "null") else "{}"
    return {"id": call_id, "name": name, "arguments": text}


def _provider_fields(
    message: dict[str, Any], calls: dict[str, Any], reasoning_field: str | None
) -> ProviderFields:
    """Return what a server may want back with a turn that calls tools."""
    fields = ProviderFields(reasoning_in=reasoning_field or "nowhere")
    if own := _storable({name: message.get(name) for name in MESSAGE_FIELDS_SENT_BACK}):
        fields["message"] = own
    for call_id, call in calls.items():
        given = call.items() if isinstance(call, dict) else ()
        if own := _storable({k: v for k, v in given if k not in STANDARD_TOOL_CALL_FIELDS}):
            fields.setdefault("tool_calls", {})[call_id] = own
    return fields


def _storable(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that are set. One that a database would refuse must not cost the row."""
    try:
        kept: dict[str, Any] = storable_json({name: v for name, v in fields.items() if v})
        json.dumps(kept, allow_nan=False)
    except ValueError:
        return {}
    return kept
