"""Keep one call's schema, pattern or template from delaying other calls.

Python runs one thread at a time, and cannot stop one. So the work calls `checkpoint` often. That
ends it at its limit, and pauses it so that the event loop and the ledger get their turns.
"""

import asyncio
import contextlib
import contextvars
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

BASE_SECONDS = 1
SECONDS_PER_CHARACTER = 1 / 10_000
MAX_SECONDS = 10

_CHECK_EVERY_SECONDS = 0.0005
_QUICK_SECONDS = 0.02
"""Of processor time. Work that needs no more is never paused."""

T = TypeVar("T")


class OverLimit(Exception):
    """The work was stopped. The message follows its name: "checking it …"."""


@dataclass
class _Limit:
    seconds: float
    ends_at: float
    """On the thread's processor clock, so that a busy machine does not change a verdict."""
    checked_at: float


@dataclass(eq=False)
class _Job:
    abandoned: bool = False


_limit = contextvars.ContextVar[_Limit | None]("limit", default=None)
_job = contextvars.ContextVar[_Job | None]("job", default=None)
_slow_jobs: set[_Job] = set()


def seconds_for(characters: int) -> float:
    """Return the processor time that work on this much text may take."""
    return min(BASE_SECONDS + characters * SECONDS_PER_CHARACTER, MAX_SECONDS)


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Limit a block's processor time. That time does not count against an enclosing limit."""
    outer, began = _limit.get(), time.thread_time()
    token = _limit.set(_Limit(seconds, began + seconds, time.perf_counter()))
    try:
        yield
    finally:
        _limit.reset(token)
        if outer is not None:
            outer.ends_at += time.thread_time() - began


def seconds_left() -> float:
    limit = _limit.get()
    return max(0, limit.ends_at - time.thread_time()) if limit else math.inf


def checkpoint() -> None:
    """Raise OverLimit if the work's time is up. Otherwise let other threads run, if it is slow."""
    limit = _limit.get()
    if limit is None or time.perf_counter() - limit.checked_at < _CHECK_EVERY_SECONDS:
        return
    used, job = time.thread_time(), _job.get()
    if used > limit.ends_at:
        raise OverLimit(f"took over its limit of {limit.seconds:.1f} s of processor time")
    if job is not None and job.abandoned:
        raise OverLimit("is no longer awaited")
    if job is not None and used > _QUICK_SECONDS:
        # However many slow jobs there are, together they leave half of the time free.
        _slow_jobs.add(job)
        time.sleep(_CHECK_EVERY_SECONDS * (2 * len(_slow_jobs) - 1))
    limit.checked_at = time.perf_counter()


async def run_in_own_thread(work: Callable[[], T], wait_seconds: float) -> T:
    """Return the result of `work`, or raise OverLimit if it has none in time.

    It gets a new thread, because users' code that blocks would use up any pool.
    """
    job, result = _Job(), Future[T]()
    result.set_running_or_notify_cancel()

    def run() -> None:
        _job.set(job)
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)
        finally:
            _slow_jobs.discard(job)

    # A daemon, so that code that never returns cannot keep the process from ending.
    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=[run], name="scenecall-work", daemon=True).start()
    waiting = asyncio.wrap_future(result)
    try:
        if not (await asyncio.wait([waiting], timeout=wait_seconds))[0]:
            raise OverLimit(f"did not finish within {wait_seconds:.0f} s")
        return waiting.result()
    finally:
        job.abandoned = True
        waiting.cancel()
