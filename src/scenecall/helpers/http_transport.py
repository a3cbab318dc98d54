"""The connections of every HTTP client that we make: direct, or through the environment's proxy."""

import asyncio
from typing import Any

import httpx2
from socksio import SOCKSError

from scenecall.errors import ConfigError
from scenecall.helpers.proxies import Proxy, proxy_for

CONNECT_TIMEOUT_SECONDS = 7
SHORT_REPLY_BYTES = 64 * 1024


def http_transport(url: str, **options: Any) -> httpx2.AsyncHTTPTransport:
    """Return a transport for requests to the URL's host. Raise ConfigError for a bad proxy."""
    return transport_through(proxy_for(url), **options)


def transport_through(proxy: Proxy | None, **options: Any) -> httpx2.AsyncHTTPTransport:
    if proxy is None:
        return httpx2.AsyncHTTPTransport(**options)
    try:
        return _ProxiedTransport(proxy, **options)
    except httpx2.InvalidURL:
        raise ConfigError(f"{proxy.variable} is not a proxy's URL.") from None


async def read_start(response: httpx2.Response) -> bytes:
    """Read a streamed reply that should be short. What is past the limit is left unread."""
    async for start in response.aiter_bytes(SHORT_REPLY_BYTES):
        return start
    return b""


class _ProxiedTransport(httpx2.AsyncHTTPTransport):
    """Its errors name the proxy's variable, and it does not wait long for a silent proxy."""

    def __init__(self, proxy: Proxy, **options: Any) -> None:
        super().__init__(proxy=proxy.url, **options)
        self._proxy = proxy

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # To httpx2 the proxy's handshake is a read, and reads may have no timeout.
        connecting = asyncio.timeout(CONNECT_TIMEOUT_SECONDS)
        callers_trace = request.extensions.get("trace")

        async def trace(event: str, info: dict[str, Any]) -> None:
            is_sending = event.endswith("send_request_headers.started")
            if is_sending and info["request"].method != b"CONNECT" and not connecting.expired():
                connecting.reschedule(None)
            if callers_trace:
                await callers_trace(event, info)

        request.extensions["trace"] = trace
        try:
            async with connecting:
                return await super().handle_async_request(request)
        except TimeoutError:
            problem = f"no connection in {CONNECT_TIMEOUT_SECONDS} s"
        except SOCKSError:
            problem = "it does not answer as a SOCKS5 proxy"
        except httpx2.TransportError as error:
            problem = str(error) or type(error).__name__
        raise httpx2.ProxyError(self._proxy.explain(problem))
