"""How long a local activity is retried."""

import math
from datetime import timedelta

from temporalio.common import RetryPolicy

_FIRST_SECONDS, _LONGEST_SECONDS = 0.5, 5


def for_about(duration: timedelta) -> RetryPolicy:
    """Return a policy with just enough attempts to fill this time.

    The SDK loses a schedule-to-close timeout that falls between two attempts. `local_retries.py`
    ends the retries on time, but it never sees an attempt that times out. This count bounds those.
    """
    attempts, left, pause = 1, duration.total_seconds(), _FIRST_SECONDS
    while left > 0 and pause < _LONGEST_SECONDS:
        attempts, left, pause = attempts + 1, left - pause, pause * 2
    return RetryPolicy(
        initial_interval=timedelta(seconds=_FIRST_SECONDS),
        maximum_interval=timedelta(seconds=_LONGEST_SECONDS),
        maximum_attempts=attempts + max(0, math.ceil(left / _LONGEST_SECONDS)),
    )
