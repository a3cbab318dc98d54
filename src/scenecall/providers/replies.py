"""Turn whatever came back into one typed reply. Nothing here trusts the body's shape."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Protocol

from scenecall.content.messages import ProviderFields
from scenecall.helpers.text import shorten, storable
from scenecall.providers.error_bodies import error_in, read_error
from scenecall.providers.faults import IN_WORDS, Fault
from scenecall.providers.profile import Profile
from scenecall.providers.usage import Usage, read_usage, value_at

_STATED_LIMIT = re.compile(r"concurrency limit of ([1-9][0-9]{0,5})\b", re.IGNORECASE)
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
    provider_fields: ProviderFields | None = None
    finish_reason: str | None = None
    usage: Usage | None = None
    status: int | None = None
    served_model: str | None = None
    request_id: str | None = None
    retry_after_seconds: float | None = None
    vectors: bytes = b""

    @property
    def rejected(self) -> bool:
        """Whether it is an HTTP error, which providers do not bill."""
        return self.status is not None and self.status >= 300

    @property
    def stated_concurrency_limit(self) -> int | None:
        """The limit that a 429's message gives, as DeepSeek's does."""
        match = _STATED_LIMIT.search(self.detail)
        return int(match[1]) if match else None

    @property
    def problem(self) -> str:
        """The fault in plain words, on one line."""
        if self.fault is None:
            return ""
        status = f"HTTP {self.status}" if self.rejected else ""
        evidence = ": ".join(filter(None, [status, shorten(" ".join(self.detail.split()), 300)]))
        return f"{IN_WORDS[self.fault]} ({evidence})" if evidence else IN_WORDS[self.fault]

    @property
    def public_problem(self) -> str:
        """The problem without the provider's words, which may quote another user's request."""
        return replace(self, detail="").problem


class ReplyReader(Protocol):
    """Takes a response's body as it arrives, and then says what it adds up to."""

    def feed(self, data: bytes) -> None: ...

    def reply(self, status: int, headers: Mapping[str, str]) -> Reply: ...


class WholeBodyReader:
    """A reader for a response that is not streamed."""

    def __init__(
        self, profile: Profile, read: Callable[[Profile, int, Mapping[str, str], bytes], Reply]
    ) -> None:
        self._profile, self._read, self._body = profile, read, bytearray()

    def feed(self, data: bytes) -> None:
        self._body += data

    def reply(self, status: int, headers: Mapping[str, str]) -> Reply:
        return self._read(self._profile, status, headers, bytes(self._body))


class GuardedReader:
    """Turns a reader's bug into a fault. The reply is paid for, and must not be bought again."""

    def __init__(self, reader: ReplyReader) -> None:
        self._reader = reader
        self._error: Exception | None = None

    def feed(self, data: bytes) -> None:
        try:
            self._reader.feed(data)
        except Exception as error:
            self._error = self._error or error

    def reply(self, status: int, headers: Mapping[str, str]) -> Reply:
        reply = Reply(status=status)
        try:
            reply = self._reader.reply(status, headers)
        except Exception as error:
            self._error = self._error or error
        if self._error is None:
            return reply
        detail = storable(f"{type(self._error).__name__}: {self._error}")
        return replace(reply, fault=Fault.CHECK_RAISED, detail=detail)


def read_reply(
    profile: Profile,
    status: int,
    headers: Mapping[str, str],
    body: bytes,
    with_answer: Callable[[Profile, Reply, Any], Reply | None] = lambda *_: None,
) -> Reply:
    """Read what every kind of reply has: its usage, its ids and any error.

    If there is no error, `with_answer` adds the answer from the parsed body. It returns None
    for a body of the wrong shape.
    """
    body = _KEEP_ALIVES.sub(b"", body)
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        data = None
    reply = Reply(
        status=status,
        usage=read_usage(profile, value_at(data, "usage"))
        or read_usage(profile, value_at(data, "choices", 0, "usage")),
        served_model=as_label(value_at(data, "model")),
        request_id=as_label(
            headers.get("x-request-id") or value_at(data, "request_id") or value_at(data, "id")
        ),
        retry_after_seconds=_retry_after(headers.get("retry-after", "")),
    )
    error = error_in(data)
    if reply.rejected or error:
        said = read_error(error, data)
        message = as_text(said.message) or as_text(body.decode(errors="replace"))
        meant = status if reply.rejected else said.status or status
        return replace(reply, fault=profile.classify(meant, said.codes, message), detail=message)
    if answered := with_answer(profile, reply, data):
        return answered
    return replace(reply, fault=Fault.MALFORMED, detail=as_text(body.decode(errors="replace")))


def as_text(value: Any) -> str:
    return storable(value) if isinstance(value, str) else ""


def as_label(value: Any) -> str | None:
    return shorten(as_text(value), 200) or None


def _retry_after(header: str) -> float | None:
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header):
        return float(header)
    try:
        return max(0.0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return None
