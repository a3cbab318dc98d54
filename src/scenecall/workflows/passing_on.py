"""Run an activity on other workers, after one has said that it lacks what the call needs."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TypeVar

from temporalio import exceptions, workflow

from scenecall import wire
from scenecall.contract.failures import side_queues_in

TIME_TO_TAKE = timedelta(seconds=wire.SIDE_QUEUE_WAIT_SECONDS)
"""For all of the other workers together. One that has died stays listed for a while."""

T = TypeVar("T")


def is_passed_on(failure: exceptions.FailureError) -> bool:
    """Return whether the failure names other workers to ask."""
    return bool(side_queues_in(failure)) and workflow.patched("pass-on")


async def ask_others(
    refusal: exceptions.FailureError, run: Callable[[str, timedelta], Awaitable[T]]
) -> T | None:
    """Return the result from the first side queue whose workers can do the work, or else None.

    `run` gets the queue, and how long the activity may wait in it.
    """
    queues = side_queues_in(refusal)
    for queue in queues:
        try:
            return await run(queue, TIME_TO_TAKE / len(queues))
        except exceptions.ActivityError as failure:
            if not (side_queues_in(failure) or _was_not_taken(failure)):
                raise
    return None


def _was_not_taken(failure: exceptions.ActivityError) -> bool:
    cause = failure.cause
    return (
        isinstance(cause, exceptions.TimeoutError)
        and cause.type == exceptions.TimeoutType.SCHEDULE_TO_START
    )
