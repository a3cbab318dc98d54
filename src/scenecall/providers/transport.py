"""Send one request through the `openai` SDK, once. Temporal alone retries."""

import math
import time
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import httpx2
import openai

from scenecall.helpers.http_transport import CONNECT_TIMEOUT_SECONDS
from scenecall.helpers.proxies import proxy_for
from scenecall.helpers.text import without_secret
from scenecall.providers.connections import Connections
from scenecall.providers.faults import Fault
from scenecall.providers.replies import Reply, ReplyReader, read_reply
from scenecall.providers.routes import ProviderConfig

MAX_REPLY_BYTES = 32 * 1024 * 1024

_NO_KEY = "no-key"
_PROXY_STATUSES = (403, 407, 502, 503, 504)
"""For an http:// URL, a proxy answers with these in the provider's place."""


@dataclass
class SendProgress:
    """Whether a request has left. Its sender can still read this after cancelling it."""

    leave_by: float = math.inf
    """On the monotonic clock."""
    sent: bool = False
    too_late: bool = False

    async def trace(self, event: str, info: dict[str, Any]) -> None:
        # A proxy's CONNECT raises the same event.
        if event.endswith("send_request_body.started") and info["request"].method == b"POST":
            self.too_late = time.monotonic() > self.leave_by
            if self.too_late:
                raise httpx2.WriteError("it was too late to send")
            self.sent = True


_progress: ContextVar[SendProgress] = ContextVar("progress")


async def _trace_progress(request: httpx2.Request) -> None:
    request.extensions["trace"] = _progress.get().trace


class _IsolatedClient(openai.AsyncOpenAI):
    """The SDK makes headers of OPENAI_* variables, which must not reach another provider."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": f"scenecall {self.user_agent}",
        }


class Transport:
    """The connections to one provider."""

    def __init__(self, settings: ProviderConfig) -> None:
        self._profile = settings.profile
        self._keys = settings.api_keys()
        self._proxy = proxy_for(settings.url)
        self._client = _IsolatedClient(
            base_url=settings.url,
            api_key=_NO_KEY,  # None would mean OPENAI_API_KEY. Each request brings its own.
            max_retries=0,
            # Keep-alive lines defeat a read timeout, so the sender sets a total one instead.
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False,
                transport=Connections(self._proxy),
                event_hooks={"request": [_trace_progress]},
            ),
        )

    async def send(
        self,
        path: str,
        body: dict[str, Any],
        reader: ReplyReader,
        progress: SendProgress,
        key_name: str | None = None,
    ) -> Reply:
        """Post a request and return its reply, even a failure. Cancelling closes the connection."""
        _progress.set(progress)
        key = self._keys[key_name] if key_name else next(iter(self._keys.values()), _NO_KEY)
        try:
            reply = await self._post(path, body, reader, key)
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ or error
            reply = Reply(
                fault=Fault.CONNECTION_LOST if progress.sent else Fault.UNREACHABLE,
                detail=str(cause) or type(cause).__name__,
            )
        if self._proxy and reply.status in _PROXY_STATUSES:
            reply = replace(reply, detail=self._proxy.explain(reply.detail))
        if self._keys:  # Providers quote a key when they reject it.
            reply = replace(reply, detail=without_secret(reply.detail, key, "[API key]"))
        return reply

    async def _post(self, path: str, body: dict[str, Any], reader: ReplyReader, key: str) -> Reply:
        try:
            # Asked for as a stream so that the body can be read unparsed, up to a limit.
            stream = await self._client.post(
                path,
                body=body,
                options={"headers": {"Authorization": f"Bearer {key}"}},
                cast_to=object,
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )
        except openai.APIStatusError as error:
            failed = error.response
            return read_reply(self._profile, failed.status_code, failed.headers, failed.content)
        response, size = stream.response, 0
        try:
            async for chunk in response.aiter_bytes():
                reader.feed(chunk)
                if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                    return Reply(Fault.OVERSIZED, f"over {MAX_REPLY_BYTES:,} bytes")
        finally:
            await response.aclose()
        return reader.reply(response.status_code, response.headers)

    async def close(self) -> None:
        await self._client.close()
