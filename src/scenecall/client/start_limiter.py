"""Limit how many calls are being started at once.

A server that gets a thousand starts at once answers them all late. The callers then time out, but
the server still runs their calls.
"""

import asyncio
import contextlib
import functools
import time
from collections.abc import AsyncIterator

from scenecall.errors import DeadlineExceeded, Unavailable
from scenecall.runtime.namespace import RPC_TIMEOUT

STARTS_AT_ONCE = 32


class StartLimiter:
    def __init__(self) -> None:
        # A semaphore belongs to one loop, and a client may outlive that loop.
        self._slots_for_loop = functools.lru_cache(8)(
            lambda _loop: asyncio.Semaphore(STARTS_AT_ONCE)
        )
        self._last_started_at = 0.0

    @contextlib.asynccontextmanager
    async def slot(self, deadline_seconds: float | None) -> AsyncIterator[None]:
        """Wait for a turn to start a call. Raise if the deadline passes or Temporal is stuck."""
        slots, queued = self._slots_for_loop(asyncio.get_running_loop()), time.monotonic()
        try:
            async with asyncio.timeout(deadline_seconds):
                await slots.acquire()
        except TimeoutError:
            raise DeadlineExceeded("The deadline passed before the call could start.") from None
        try:
            # Fail at once, or each queued caller would wait for its own timeout, one by one.
            if time.monotonic() - max(queued, self._last_started_at) >= RPC_TIMEOUT.total_seconds():
                raise Unavailable("Temporal is not taking calls. This one was not started.")
            yield
            self._last_started_at = time.monotonic()
        finally:
            slots.release()
