"""End a local activity's retries before its time runs out in the pause between two of them.

The SDK loses a timeout that falls in such a pause, and the workflow then waits for ever.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from scenecall.contract.failures import from_failure, to_failure

_MARGIN = timedelta(seconds=0.5)


class EndLocalRetriesInTime(Interceptor):
    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Inbound(next)


class _Inbound(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        try:
            return await super().execute_activity(input)
        except ApplicationError as failure:
            error = None if failure.non_retryable else from_failure(failure)
            if error and _next_try_is_too_late(activity.info()):
                raise to_failure(error) from None
            raise


def _next_try_is_too_late(info: activity.Info) -> bool:
    policy, allowed = info.retry_policy, info.schedule_to_close_timeout
    if not (info.is_local and policy and allowed) or policy.maximum_attempts == 1:
        return False
    longest = policy.maximum_interval or 100 * policy.initial_interval
    growth = policy.backoff_coefficient ** min(info.attempt - 1, 20)
    pause = min(policy.initial_interval * growth, longest)
    return datetime.now(UTC) + pause + _MARGIN >= info.scheduled_time + allowed
