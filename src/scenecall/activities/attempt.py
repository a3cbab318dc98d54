"""The activity that makes one paid request."""

import asyncio
from datetime import timedelta

from temporalio import activity

from scenecall import wire
from scenecall.calls import settling
from scenecall.calls.attempt import Attempt
from scenecall.calls.context import WorkerContext
from scenecall.calls.queueing import RetryLater
from scenecall.calls.request_kinds import paid_request_for
from scenecall.contract.failures import as_failures, to_failure
from scenecall.wire import Answer, RouteRequest

HEARTBEAT_SECONDS = 1


class AttemptActivity:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.ATTEMPT)
    async def attempt(self, route_request: RouteRequest) -> Answer:
        """Run one attempt, and heartbeat until it ends."""
        with as_failures():
            request = paid_request_for(route_request)
        attempt = Attempt(
            self._context,
            route_request,
            request,
            seconds_to_deadline=_seconds_to_deadline(route_request),
            activity_attempt=route_request.earlier_runs + activity.info().attempt,
        )
        # The work is never cancelled, only interrupted, so that it closes the row that it opened.
        work = asyncio.create_task(attempt.run())
        while not work.done():
            if activity.is_worker_shutdown():
                attempt.worker_is_stopping()
            try:
                if not (await asyncio.wait([work], timeout=HEARTBEAT_SECONDS))[0]:
                    activity.heartbeat()
            except asyncio.CancelledError:
                details = activity.cancellation_details()
                asked = details is not None and not details.worker_shutdown
                attempt.interrupt(settling.CANCELLED if asked else settling.SHUTDOWN)
        with as_failures():
            try:
                return work.result()
            except RetryLater as retry:
                delay = timedelta(seconds=max(retry.seconds, 0.01))  # 0 would mean the policy's.
                raise to_failure(retry.error, retry=True, delay=delay) from None


def _seconds_to_deadline(route_request: RouteRequest) -> float:
    """Work it out from the server's times alone, so that this machine's clock does not matter."""
    info = activity.info()
    whole_call = timedelta(seconds=route_request.plan.deadline_seconds)
    allowed = info.schedule_to_close_timeout or whole_call
    return (info.scheduled_time + allowed - info.started_time).total_seconds()
