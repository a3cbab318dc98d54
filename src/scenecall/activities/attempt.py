"""The activity that makes one paid request."""

import asyncio
import functools
from datetime import timedelta

from temporalio import activity

from scenecall import wire
from scenecall.activities.takeover import Takeovers
from scenecall.calls import settling
from scenecall.calls.attempt import Attempt
from scenecall.calls.context import WorkerContext
from scenecall.calls.queueing import RetryLater
from scenecall.calls.request_kinds import paid_request_for
from scenecall.contract.failures import as_failures, to_failure
from scenecall.errors import Busy
from scenecall.wire import Answer, RouteRequest

HEARTBEAT_SECONDS = 7
"""Temporal Cloud bills each heartbeat as an action."""


class AttemptActivity:
    def __init__(
        self, context: WorkerContext, local_slots: int = 0, shutdown_grace: timedelta = timedelta()
    ) -> None:
        self._context, self._free_local_slots = context, local_slots
        self._shutdown_grace = shutdown_grace
        self._takeovers = Takeovers()

    @activity.defn(name=wire.ATTEMPT)
    async def attempt(self, route_request: RouteRequest) -> Answer:
        """Run one attempt, and heartbeat until it ends."""
        info = activity.info()
        with as_failures():
            request = paid_request_for(route_request)
        attempt = Attempt(
            self._context,
            route_request,
            request,
            seconds_to_deadline=_seconds_to_deadline(route_request),
            activity_attempt=route_request.earlier_runs + info.attempt,
        )
        cancel = functools.partial(attempt.interrupt, settling.CANCELLED)
        with as_failures(), self._context.cancellations.watch(route_request.plan.call_id, cancel):
            try:
                if info.is_local:
                    return await self._run_locally(attempt)
                answer = await _run(attempt)
            except RetryLater as retry:
                delay = timedelta(seconds=max(retry.seconds, 0.01))  # 0 would mean the policy's.
                raise to_failure(retry.error, retry=True, delay=delay) from None
        if attempt.took_over:
            await self._takeovers.avoid_lost_worker()
        return answer

    async def _run_locally(self, attempt: Attempt) -> Answer:
        """Run it only if it can go at once. It holds a slot that every workflow needs."""
        if not self._free_local_slots:
            raise RetryLater(Busy("This worker has enough local attempts in flight."), 0)
        attempt.never_wait()
        self._free_local_slots -= 1
        try:
            return await _run(attempt, self._shutdown_grace)
        finally:
            self._free_local_slots += 1


async def _run(attempt: Attempt, shutdown_grace: timedelta | None = None) -> Answer:
    # The work is never cancelled, only interrupted, so that it closes the row that it opened.
    work = asyncio.create_task(attempt.run())
    stopping = asyncio.create_task(_pass_on_shutdown(attempt, shutdown_grace))
    timeout = activity.info().heartbeat_timeout
    pause = min(HEARTBEAT_SECONDS, timeout.total_seconds() / 2) if timeout else None
    while not work.done():
        try:
            if not (await asyncio.wait([work], timeout=pause))[0]:
                activity.heartbeat()
        except asyncio.CancelledError:
            details = activity.cancellation_details()
            if details is not None and not details.worker_shutdown:
                attempt.interrupt(settling.CANCELLED)
            else:
                attempt.interrupt(settling.SHUTDOWN)
    stopping.cancel()
    return work.result()


async def _pass_on_shutdown(attempt: Attempt, grace: timedelta | None) -> None:
    await activity.wait_for_worker_shutdown()
    attempt.worker_is_stopping()
    if grace is not None:  # After the grace, the SDK cancels every activity but a local one.
        await asyncio.sleep(grace.total_seconds())
        attempt.interrupt(settling.SHUTDOWN)


def _seconds_to_deadline(route_request: RouteRequest) -> float:
    """Work it out from the server's times alone, so that this machine's clock does not matter."""
    info = activity.info()
    whole_call = timedelta(seconds=route_request.plan.deadline_seconds)
    allowed = info.schedule_to_close_timeout or whole_call
    return (info.scheduled_time + allowed - info.started_time).total_seconds()
