"""How long a local activity is retried."""

import math
from datetime import timedelta

from temporalio.common import RetryPolicy

_FIRST_SECONDS, _LONGEST_SECONDS = 0.5, 5


def for_about(duration: timedelta) -> RetryPolicy:
    """Return a policy with just enough attempts to fill this time.

    The SDK does not end a local activity at its schedule-to-close timeout if each attempt fails
    quickly. So without a count, a workflow would wait for as long as the ledger is away.
    """
    attempts, left, pause = 1, duration.total_seconds(), _FIRST_SECONDS
    while left > 0 and pause < _LONGEST_SECONDS:
        attempts, left, pause = attempts + 1, left - pause, pause * 2
    return RetryPolicy(
        initial_interval=timedelta(seconds=_FIRST_SECONDS),
        maximum_interval=timedelta(seconds=_LONGEST_SECONDS),
        maximum_attempts=attempts + max(0, math.ceil(left / _LONGEST_SECONDS)),
    )
