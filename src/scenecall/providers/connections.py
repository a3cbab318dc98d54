"""A pool of HTTP connections whose cost for one request does not grow with their number.

httpx2's pool looks at each of its connections as any request starts or ends. So here each request
borrows a pool of its own, which has a single connection.
"""

import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import cast

import httpx2

from scenecall.helpers.http_transport import transport_through
from scenecall.helpers.proxies import Proxy

MAX_IDLE = 100
IDLE_SECONDS = 5


class Connections(httpx2.AsyncBaseTransport):
    """Any number of connections to one provider. Raises ConfigError for a bad proxy."""

    def __init__(self, proxy: Proxy | None) -> None:
        self._proxy = proxy
        self._tls = httpx2.create_ssl_context()  # Shared, since it is slow to make and large.
        self._lent: set[httpx2.AsyncHTTPTransport] = set()
        self._idle = deque([(time.monotonic(), self._new())])
        """Each with the time that it came back, oldest first."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await self._close_spare()
        pool = self._idle.pop()[1] if self._idle else self._new()
        self._lent.add(pool)
        try:
            response = await pool.handle_async_request(request)
        except BaseException:
            await self._take_back(pool)
            raise
        body = cast(httpx2.AsyncByteStream, response.stream)
        response.stream = _Body(body, lambda: self._take_back(pool))
        return response

    async def aclose(self) -> None:
        pools = [*self._lent, *(pool for _, pool in self._idle)]
        self._lent.clear()
        self._idle.clear()
        for pool in pools:
            await pool.aclose()

    def _new(self) -> httpx2.AsyncHTTPTransport:
        limits = httpx2.Limits(max_connections=None, keepalive_expiry=IDLE_SECONDS)
        return transport_through(self._proxy, verify=self._tls, limits=limits)

    async def _take_back(self, pool: httpx2.AsyncHTTPTransport) -> None:
        if pool in self._lent:
            self._lent.remove(pool)
            self._idle.append((time.monotonic(), pool))
            await self._close_spare()  # After a burst, there may be no next request to do it.

    async def _close_spare(self) -> None:
        too_old = time.monotonic() - IDLE_SECONDS
        while self._idle and (len(self._idle) > MAX_IDLE or self._idle[0][0] < too_old):
            await self._idle.popleft()[1].aclose()


class _Body(httpx2.AsyncByteStream):
    """A response's body, which says when it has been closed."""

    def __init__(
        self, stream: httpx2.AsyncByteStream, on_close: Callable[[], Awaitable[None]]
    ) -> None:
        self._stream, self._on_close = stream, on_close

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._stream.__aiter__()

    async def aclose(self) -> None:
        try:
            await self._stream.aclose()
        finally:
            await self._on_close()
