"""Limit how many of a client's waiting callers ask Temporal about their calls at once.

Callers that began together also look together. Thousands of requests at once would pass the
namespace's rate limit, and the SDK would log a warning for each.
"""

import asyncio
import contextlib
import time
import weakref
from collections.abc import AsyncIterator

from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from scenecall.client.outage import is_transient

READS_AT_ONCE = 16
SILENCE_SECONDS = 5


class _Slots:
    def __init__(self) -> None:
        self.semaphore = asyncio.Semaphore(READS_AT_ONCE)
        self.answered_at = self.failed_at = 0.0


_in_use: weakref.WeakValueDictionary[object, _Slots] = weakref.WeakValueDictionary()


@contextlib.asynccontextmanager
async def read_slot(client: Client) -> AsyncIterator[None]:
    """Wait for a turn. Raise RPCError if Temporal has stopped answering those ahead."""
    slots = _in_use.setdefault((client, asyncio.get_running_loop()), _Slots())
    queued_at = time.monotonic()
    async with slots.semaphore:
        # Fail at once, or each queued caller would wait for its own timeout, one by one.
        if slots.failed_at - max(queued_at, slots.answered_at) >= SILENCE_SECONDS:
            raise RPCError("it does not answer", RPCStatusCode.UNAVAILABLE, b"")
        try:
            yield
        except RPCError as error:
            if is_transient(error):
                slots.failed_at = time.monotonic()
            raise
        slots.answered_at = time.monotonic()
