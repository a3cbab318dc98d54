"""Start a burst of calls a few at a time.

A server that gets a thousand starts at once answers them all late. Their callers then give up on
calls which it goes on to run.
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
        self._slots_in = functools.lru_cache(8)(lambda _loop: asyncio.Semaphore(STARTS_AT_ONCE))
        self._last_passed = 0.0

    @contextlib.asynccontextmanager
    async def slot(self, deadline_seconds: float | None) -> AsyncIterator[None]:
        slots, queued = self._slots_in(asyncio.get_running_loop()), time.monotonic()
        try:
            async with asyncio.timeout(deadline_seconds):
                await slots.acquire()
        except TimeoutError:
            raise DeadlineExceeded("The deadline passed before the call could start.") from None
        try:
            # Or each caller in the queue would sit out a timeout of its own, in turn.
            if time.monotonic() - max(queued, self._last_passed) >= RPC_TIMEOUT.total_seconds():
                raise Unavailable("Temporal is not taking calls. This one was not started.")
            yield
            self._last_passed = time.monotonic()
        finally:
            slots.release()
