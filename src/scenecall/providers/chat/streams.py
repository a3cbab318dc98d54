"""Gather a stream of server-sent chunks into the reply that they add up to."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from scenecall.helpers.text import storable
from scenecall.providers.chat.completions import read_completion
from scenecall.providers.faults import Fault
from scenecall.providers.profile import Profile
from scenecall.providers.replies import Reply
from scenecall.providers.usage import value_at


class StreamReader:
    def __init__(self, profile: Profile, on_text: Callable[[str], None]) -> None:
        self._profile, self._on_text = profile, on_text
        self._unfinished_line = bytearray()
        self._other_lines = bytearray()
        self._completion: dict[str, Any] = {}
        self._texts: dict[str, list[str]] = {"content": [], "reasoning_content": [], "refusal": []}
        self._tool_calls: dict[str, dict[str, Any]] = {}
        self._finish_reason: Any = None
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
        message["tool_calls"] = [
            {
                "id": call["id"],
                "function": {"name": call["name"], "arguments": "".join(call["parts"])},
            }
            for call in self._tool_calls.values()
        ]
        choices = [{"message": message, "finish_reason": self._finish_reason}]
        body = json.dumps(self._completion | {"choices": choices}).encode()
        reply = read_completion(self._profile, status, headers, body)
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
        for key in ("id", "request_id", "model", "usage", "error"):
            if value := value_at(chunk, key):
                self._completion[key] = value
        self._finish_reason = value_at(chunk, "choices", 0, "finish_reason") or self._finish_reason
        delta = value_at(chunk, "choices", 0, "delta")
        for key, parts in self._texts.items():
            if isinstance(text := value_at(delta, key), str) and text:
                parts.append(text)
                if key == "content":
                    self._on_text(storable(text))
        pieces = value_at(delta, "tool_calls")
        for piece in pieces if isinstance(pieces, list) else ():
            self._tool_piece(piece)

    def _tool_piece(self, piece: Any) -> None:
        index = value_at(piece, "index")
        if index is None:  # Then a new id starts a new call.
            index = value_at(piece, "id") or next(reversed(self._tool_calls), 0)
        call = self._tool_calls.setdefault(str(index), {"id": None, "name": None, "parts": []})
        call["id"] = call["id"] or value_at(piece, "id")
        call["name"] = call["name"] or value_at(piece, "function", "name")
        if (arguments := value_at(piece, "function", "arguments")) is not None:
            call["parts"].append(arguments if isinstance(arguments, str) else json.dumps(arguments))
