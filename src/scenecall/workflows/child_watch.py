"""Keep the deadline of a child call on another task queue, whose workers may all be dead.

On the flow's own task queue there is no need: whichever worker runs the flow also ends the call.
"""

import asyncio
import contextlib
from datetime import timedelta

from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy

from scenecall import wire
from scenecall.errors import DeadlineExceeded
from scenecall.wire import Answer, ChildState

FIRST_LOOK_SECONDS = 10
_LOOK_TIMEOUT = timedelta(seconds=15)


async def answer_of(
    child: asyncio.Future[Answer], workflow_id: str, task_queue: str | None
) -> Answer:
    """Return the child's answer, or raise DeadlineExceeded once it is overdue."""
    if task_queue in (None, workflow.info().task_queue) or not workflow.patched("watch-child"):
        return await child
    pause = longest_pause = float(FIRST_LOOK_SECONDS)
    while True:
        with contextlib.suppress(TimeoutError):
            await workflow.wait_condition(
                child.done, timeout=pause, timeout_summary="Wait for a call on another task queue"
            )
        state = ChildState() if child.done() else await _look_at(workflow_id)
        if child.done():
            return await child
        if state.answer is not None:
            child.cancel()  # Only the wait. The call is left for its workers to close.
            return state.answer
        if state.overdue_call_id is not None:
            child.cancel()
            error = DeadlineExceeded("The call's deadline passed with no worker to serve it.")
            error.call_id = state.overdue_call_id
            raise error
        longest_pause *= 2  # So that a long outage cannot fill the flow's history.
        pause = min(state.seconds_until_overdue or longest_pause, longest_pause)


async def _look_at(workflow_id: str) -> ChildState:
    try:
        state: ChildState = await workflow.execute_local_activity(
            wire.CHILD_STATE,  # By name: its function would bring the client into the sandbox.
            workflow_id,
            result_type=ChildState,
            summary="See whether a call is overdue",
            start_to_close_timeout=_LOOK_TIMEOUT,
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
    except exceptions.FailureError as failure:
        if exceptions.is_cancelled_exception(failure):
            raise asyncio.CancelledError from None
        return ChildState()
    return state
