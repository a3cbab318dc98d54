"""Keep the deadline of a child call on another task queue, whose workers may all be dead.

On the flow's own task queue there is no need: whichever worker runs the flow also ends the call.
"""

import asyncio
import contextlib
import itertools
from datetime import timedelta
from weakref import WeakKeyDictionary

from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy

from scenecall import wire
from scenecall.errors import DeadlineExceeded
from scenecall.wire import Answer, ChildState

FIRST_LOOK_SECONDS = 10
CAN_LOOK = "scenecall.can_look"
"""The plugin lists this among a worker's extern functions. Other workers lack the activity."""
_LOOK_TIMEOUT = timedelta(seconds=15)

_watching_runs = WeakKeyDictionary[asyncio.AbstractEventLoop, bool]()


async def answer_of(
    child: asyncio.Future[Answer], workflow_id: str, task_queue: str | None
) -> Answer:
    """Return the child's answer, or raise DeadlineExceeded once it is overdue."""
    if task_queue in (None, workflow.info().task_queue) or not _run_watches():
        return await child
    pause = longest_pause = float(FIRST_LOOK_SECONDS)
    for look in itertools.count():
        with contextlib.suppress(TimeoutError):
            await workflow.wait_condition(
                child.done, timeout=pause, timeout_summary="Wait for a call on another task queue"
            )
        if child.done() or _lost_plugin(workflow_id, look):
            break
        state = await _look_at(workflow_id)
        if child.done():
            break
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
    return await child


def _run_watches() -> bool:
    """Decide once for each run, since a replay could not tell which of its calls were watched."""
    run = asyncio.get_running_loop()
    if run not in _watching_runs:
        may_watch = CAN_LOOK in workflow.extern_functions() or workflow.unsafe.is_replaying()
        _watching_runs[run] = may_watch and workflow.patched("watch-child")
    return _watching_runs[run]


def _lost_plugin(workflow_id: str, look: int) -> bool:
    """Return whether this look fell to a worker without the plugin, and record it if so."""
    if CAN_LOOK in workflow.extern_functions() and not workflow.unsafe.is_replaying():
        return False
    # Each look has its own patch, because the SDK keeps its first verdict on one for the whole run.
    return workflow.patched(f"unwatched-{workflow_id}-{look}")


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
