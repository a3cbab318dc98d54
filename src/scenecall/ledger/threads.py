"""The threads that run transactions, and the queue for them.

A queue that moves may be as long as it likes. One that has stopped is emptied.
"""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from scenecall.errors import Unavailable

FAILING_SECONDS = 4
"""After this long with failures and no success, queued work fails without being tried."""
STOPPED_SECONDS = 25
"""After this long with no success, queued work fails even if every thread is still occupied."""

T = TypeVar("T")


class Threads:
    def __init__(self, count: int, unavailable: Callable[[str], Unavailable]) -> None:
        self._executor = ThreadPoolExecutor(count, thread_name_prefix="scenecall-ledger")
        self._unavailable = unavailable
        self._closed = False
        self._succeeded_at = self._failed_at = -math.inf
        self._failure = ""

    async def run(self, work: Callable[[Callable[[], None]], T]) -> T:
        """Run the work on a thread. Its argument is a check that raises if the caller has gone."""
        if self._closed:
            raise self._unavailable("it is closed")
        loop, queued_at = asyncio.get_running_loop(), time.monotonic()
        gone = stalled = False
        task = asyncio.current_task()
        cancels_before = task.cancelling() if task else 0
        timer: asyncio.TimerHandle

        def require_caller() -> None:
            if gone:
                raise asyncio.CancelledError

        def leave_if_stopped() -> None:
            nonlocal timer, stalled
            if (left := STOPPED_SECONDS - self._seconds_stalled(queued_at)) > 0:
                timer = loop.call_later(left, leave_if_stopped)
            elif not result.done():
                stalled = job.cancel()

        job = self._executor.submit(self._run_job, lambda: work(require_caller), queued_at)
        result = asyncio.wrap_future(job)
        timer = loop.call_later(STOPPED_SECONDS, leave_if_stopped)
        try:
            return await result
        except asyncio.CancelledError:
            if not stalled or (task and task.cancelling() > cancels_before):
                raise
            reason = f"no transaction has finished in {STOPPED_SECONDS:g} s"
            raise self._unavailable(reason) from None
        finally:
            gone = True
            timer.cancel()

    def close(self) -> None:
        """Refuse the queued work, and wait for the work that has begun."""
        self._closed = True
        self._executor.shutdown()

    def _run_job(self, work: Callable[[], T], queued_at: float) -> T:
        if self._closed:
            raise self._unavailable("it is closed")
        if self._failed_at > queued_at and self._seconds_stalled(queued_at) > FAILING_SECONDS:
            raise Unavailable(self._failure)  # Or each in turn would wait for its own timeout.
        try:
            result = work()
        except Exception as error:
            # Work may raise Unavailable too, with no cause. The database answered it.
            if isinstance(error, Unavailable) and error.__cause__ is not None:
                self._failure, self._failed_at = str(error), time.monotonic()
            else:
                self._succeeded_at = time.monotonic()
            raise
        self._succeeded_at = time.monotonic()
        return result

    def _seconds_stalled(self, queued_at: float) -> float:
        return time.monotonic() - max(queued_at, self._succeeded_at)
