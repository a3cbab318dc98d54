"""Turn whatever came back into one typed reply. Nothing here trusts the body's shape."""

import json
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from scenecall.providers.faults import FINISH_REASONS, IN_WORDS, Fault, classify
from scenecall.providers.routes import Kind
from scenecall.providers.usage import Usage, dig, read_usage
from scenecall.text import clip, storable

_KEEP_ALIVES = re.compile(rb"\A(?:\s++|:[^\n]*+\n)*+")


@dataclass(frozen=True)
class Reply:
    fault: Fault | None = None
    detail: str = ""
    """The provider's own words about the fault."""
    text: str = ""
    reasoning: str = ""
    tool_calls: Sequence[dict[str, Any]] = ()
    """Each has an `id`, a `name`, and `arguments` as JSON text."""
    finish_reason: str | None = None
    usage: Usage | None = None
    status: int | None = None
    served_model: str | None = None
    request_id: str | None = None
    retry_after_seconds: float | None = None

    @property
    def rejected(self) -> bool:
        """An HTTP error, which providers do not bill."""
        return self.status is not None and self.status >= 300

    @property
    def problem(self) -> str:
        """The fault in plain words, on one line."""
        if self.fault is None:
            return ""
        status = f"HTTP {self.status}" if self.rejected else ""
        evidence = ": ".join(filter(None, [status, clip(" ".join(self.detail.split()), 300)]))
        return f"{IN_WORDS[self.fault]} ({evidence})" if evidence else IN_WORDS[self.fault]

    @property
    def public_problem(self) -> str:
        """For other users' eyes: without the provider's words, which may quote the request."""
        return replace(self, detail="").problem


def read_reply(kind: Kind, status: int, headers: Mapping[str, str], body: bytes) -> Reply:
    body = _KEEP_ALIVES.sub(b"", body)
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        data = None
    reply = Reply(
        status=status,
        usage=read_usage(dig(data, "usage")),
        served_model=_label(dig(data, "model")),
        request_id=_label(
            headers.get("x-request-id") or dig(data, "request_id") or dig(data, "id")
        ),
        retry_after_seconds=_retry_after(headers.get("retry-after", "")),
    )
    error = dig(data, "error")
    if reply.rejected or error:
        message = _text(dig(error, "message")) or _text(body.decode(errors="replace"))
        codes = [str(dig(error, "code")), str(dig(error, "type"))]
        return replace(reply, fault=classify(kind, status, codes, message), detail=message)
    choice = dig(data, "choices", 0)
    if not isinstance(dig(choice, "message"), dict):
        return replace(reply, fault=Fault.MALFORMED, detail=_text(body.decode(errors="replace")))
    return _with_answer(reply, choice)


def _with_answer(reply: Reply, choice: dict[str, Any]) -> Reply:
    message = choice["message"]
    finish = _label(choice.get("finish_reason"))
    reply = replace(
        reply,
        text=_text(message.get("content")),
        reasoning=_text(message.get("reasoning_content")),
        tool_calls=list(_tool_calls(message.get("tool_calls"))),
        finish_reason=finish,
    )
    if finish in FINISH_REASONS:
        return replace(reply, fault=FINISH_REASONS[finish], detail=f"finish reason {finish}")
    if refusal := _text(message.get("refusal")):
        return replace(reply, fault=Fault.MODERATION, detail=refusal)
    if not reply.text.strip() and not reply.tool_calls and finish != "length":
        return replace(reply, fault=Fault.EMPTY)
    return reply


def _tool_calls(calls: Any) -> Iterator[dict[str, Any]]:
    seen: set[str] = set()
    for call in calls if isinstance(calls, list) else ():
        call_id = _label(dig(call, "id"))
        if call_id is None or call_id in seen:  # Its result could not be matched to it.
            call_id = f"call_{secrets.token_hex(8)}"
        seen.add(call_id)
        arguments = dig(call, "function", "arguments") or "{}"
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        name = _label(dig(call, "function", "name")) or "unnamed"
        yield {"id": call_id, "name": name, "arguments": storable(arguments)}


def _text(value: Any) -> str:
    return storable(value) if isinstance(value, str) else ""


def _label(value: Any) -> str | None:
    return clip(_text(value), 200) or None


def _retry_after(header: str) -> float | None:
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header):
        return float(header)
    try:
        return max(0.0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return None
