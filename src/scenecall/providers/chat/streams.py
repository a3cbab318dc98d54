"""Gather a stream of server-sent chunks into the reply that they add up to."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from scenecall.helpers.text import storable
from scenecall.providers.chat import endings
from scenecall.providers.chat.completions import (
    MESSAGE_FIELDS_SENT_BACK,
    REASONING_FIELDS,
    read_completion,
    text_parts,
)
from scenecall.providers.chat.streamed_tool_calls import StreamedToolCalls
from scenecall.providers.error_bodies import error_in
from scenecall.providers.faults import Fault
from scenecall.providers.profile import Profile
from scenecall.providers.replies import Reply, read_reply
from scenecall.providers.usage import value_at


class StreamReader:
    def __init__(self, profile: Profile, on_text: Callable[[str], None]) -> None:
        self._profile, self._on_text = profile, on_text
        self._unfinished_line = bytearray()
        self._other_lines = bytearray()
        self._completion: dict[str, Any] = {}
        self._content: dict[str, list[str]] = {"text": [], "reasoning": [], "refusal": []}
        self._texts: dict[str, list[str]] = {name: [] for name in (*REASONING_FIELDS, "refusal")}
        self._fields_sent_back: dict[str, Any] = {}
        self._tool_calls = StreamedToolCalls()
        self._finish_reason: str | None = None
        self._error_chunk: Any = None
        self._half_character = ""
        self._chunks = 0
        self._garbled = False

    def feed(self, data: bytes) -> None:
        *lines, rest = data.split(b"\n")
        for line in lines:
            self._line(bytes(self._unfinished_line + line).strip())
            self._unfinished_line.clear()
        self._unfinished_line += rest

    def reply(self, status: int, headers: Mapping[str, str]) -> Reply:
        self.feed(b"\n")
        if self._other_lines.strip():  # A plain completion, or an error after keep-alives.
            plain = read_completion(self._profile, status, headers, bytes(self._other_lines))
            if not self._chunks or plain.fault not in (None, Fault.MALFORMED):
                return plain
        message: dict[str, Any] = {key: "".join(parts) for key, parts in self._texts.items()}
        message |= self._fields_sent_back
        # Joined first, since a chunk may end in half of an emoji.
        content = [{"type": kind, "text": "".join(parts)} for kind, parts in self._content.items()]
        message |= {"content": content, "tool_calls": self._tool_calls.whole()}
        choices = [{"message": message, "finish_reason": self._finish_reason}]
        body = json.dumps(self._completion | {"choices": choices}).encode()
        reply = read_completion(self._profile, status, headers, body)
        if self._error_chunk is not None:
            failed = read_reply(
                self._profile, status, headers, json.dumps(self._error_chunk).encode()
            )
            return replace(reply, fault=failed.fault, detail=failed.detail)
        if reply.fault in (None, Fault.EMPTY) and not self._finish_reason:
            return replace(reply, fault=Fault.CUT, detail="the stream ended with no finish reason")
        if reply.fault is None and self._garbled:
            return replace(reply, fault=Fault.MALFORMED, detail="a chunk was not JSON")
        return reply

    def _line(self, line: bytes) -> None:
        field, _, data = line.partition(b":")
        if field not in (b"", b"data", b"event", b"id", b"retry"):
            self._other_lines += line + b"\n"
        elif field == b"data" and data.strip() not in (b"", b"[DONE]"):
            try:
                self._chunk(json.loads(data))
            except (ValueError, RecursionError):
                self._garbled = True

    def _chunk(self, chunk: Any) -> None:
        self._chunks += 1
        # Usage comes with the finish reason, or in a chunk of its own after it.
        for key in ("id", "request_id", "model", "usage"):
            if value := value_at(chunk, key):
                self._completion[key] = value
        if error_in(chunk) and self._error_chunk is None:
            self._error_chunk = chunk
        choice = value_at(chunk, "choices", 0)
        if (usage := value_at(choice, "usage")) and not value_at(chunk, "usage"):
            self._completion["usage"] = usage
        # A gateway may add a "stop" of its own after the model's ending.
        if endings.is_whole(self._finish_reason):
            reason = endings.finish_reason(value_at(choice, "finish_reason"))
            self._finish_reason = reason or self._finish_reason
        if isinstance(delta := value_at(choice, "delta"), dict):
            self._delta(delta)

    def _delta(self, delta: dict[str, Any]) -> None:
        for kind, text in text_parts(delta.get("content")):
            self._content["text" if kind == "content" else kind].append(text)
            if text and kind == "content":
                self._pass_on(text)
        for name, parts in self._texts.items():
            if isinstance(piece := delta.get(name), str):
                parts.append(piece)
        for name in MESSAGE_FIELDS_SENT_BACK:
            if value := delta.get(name):
                self._fields_sent_back[name] = _joined(self._fields_sent_back.get(name), value)
        pieces = delta.get("tool_calls")
        for piece in pieces if isinstance(pieces, list) else ():
            self._tool_calls.add(piece)

    def _pass_on(self, text: str) -> None:
        """Pass text on in whole characters. JSON writes an emoji as two halves."""
        units = (self._half_character + text).encode("utf-16-le", "surrogatepass")
        text = units.decode("utf-16-le", "surrogatepass")
        self._half_character = text[-1] if "\ud800" <= text[-1] <= "\udbff" else ""
        if whole := text.removesuffix(self._half_character):
            self._on_text(storable(whole))


def _joined(earlier: Any, later: Any) -> Any:
    """Return a streamed field so far. A list comes in pieces, and anything else comes whole."""
    if isinstance(earlier, list) and isinstance(later, list):
        earlier.extend(later)
        return earlier
    return later
