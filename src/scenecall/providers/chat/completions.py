"""Read a chat completion. Nothing here trusts the body's shape."""

import json
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from scenecall.helpers.text import storable
from scenecall.providers.faults import Fault
from scenecall.providers.profile import Profile
from scenecall.providers.replies import Reply, as_label, as_text, read_reply
from scenecall.providers.usage import value_at


def read_completion(
    profile: Profile, status: int, headers: Mapping[str, str], body: bytes
) -> Reply:
    """Return the completion's answer, or the fault that the reply shows."""
    return read_reply(profile, status, headers, body, _with_answer)


def _with_answer(profile: Profile, reply: Reply, data: Any) -> Reply | None:
    message = value_at(data, "choices", 0, "message")
    if not isinstance(message, dict):
        return None
    finish = as_label(value_at(data, "choices", 0, "finish_reason"))
    reply = replace(
        reply,
        text=as_text(message.get("content")),
        reasoning=as_text(message.get("reasoning_content")),
        tool_calls=list(_tool_calls(message.get("tool_calls"))),
        finish_reason=finish,
    )
    if fault := profile.failing_finish_reasons.get(finish or ""):
        return replace(reply, fault=fault, detail=f"finish reason {finish}")
    if refusal := as_text(message.get("refusal")):
        return replace(reply, fault=Fault.MODERATION, detail=refusal)
    if not reply.text.strip() and not reply.tool_calls and finish != "length":
        return replace(reply, fault=Fault.EMPTY)
    return reply


def _tool_calls(calls: Any) -> Iterator[dict[str, Any]]:
    seen: set[str] = set()
    for call in calls if isinstance(calls, list) else ():
        call_id = as_label(value_at(call, "id"))
        if call_id is None or call_id in seen:  # Its result could not be matched to it.
            call_id = f"call_{secrets.token_hex(8)}"
        seen.add(call_id)
        arguments = value_at(call, "function", "arguments") or "{}"
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        name = as_label(value_at(call, "function", "name")) or "unnamed"
        yield {"id": call_id, "name": name, "arguments": storable(arguments)}
