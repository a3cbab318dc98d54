"""Wait for a workflow's answer. Keep waiting if the server restarts; stop if no worker runs."""

import asyncio
import contextlib
import time
from collections.abc import Coroutine, Iterator
from typing import Any

from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from scenecall.contract.failures import WITHDRAWN, error_from_cause
from scenecall.errors import Unavailable, UnknownCall
from scenecall.runtime.codec import decoding_errors
from scenecall.runtime.namespace import RPC_TIMEOUT, pollers
from scenecall.wire import Answer

WORKER_WAIT_SECONDS = 15.0
SERVER_WAIT_SECONDS = 60.0

Handle = WorkflowHandle[Any, Answer]

_TRANSIENT_STATUSES = {
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.UNKNOWN,
}


@contextlib.contextmanager
def rpc_errors(call_id: str | None = None) -> Iterator[None]:
    """Raise Temporal's RPC errors as UnknownCall or Unavailable."""
    try:
        yield
    except RPCError as failure:
        if failure.status == RPCStatusCode.NOT_FOUND and "workflow" in failure.message.lower():
            raise UnknownCall(f"Temporal says: {failure.message}") from failure
        error = Unavailable(f"Temporal could not be reached, or refused: {failure.message}")
        error.call_id = call_id
        raise error from failure


class ServerClock:
    """The least that the server's time can be, from times that it has reported and our own timer.

    The two machines' clocks are never compared.
    """

    def __init__(self, started: float | None = None) -> None:
        self._started = time.monotonic() if started is None else started
        self._offset = float("-inf")

    @property
    def now(self) -> float:
        return time.monotonic() + self._offset

    @property
    def seconds_since_start(self) -> float:
        return time.monotonic() - self._started

    def saw_start(self, server_time: float) -> None:
        self._offset = max(self._offset, server_time - self._started)

    def saw(self, server_time: float) -> None:
        self._offset = max(self._offset, server_time - time.monotonic())


class LastPolls:
    """When each task queue was last polled. The calls in a backlog all share one question."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._asked_at: dict[str, float] = {}
        self._polled_at: dict[str, float] = {}

    async def of(self, task_queue: str) -> float:
        """Return the server's time of a recent poll. There may have been a later one."""
        if time.monotonic() - self._asked_at.get(task_queue, float("-inf")) > 1:
            self._asked_at[task_queue] = time.monotonic()
            self._polled_at[task_queue] = await _last_poll(self._client, task_queue)
        return self._polled_at.get(task_queue, 0)


async def _last_poll(client: Client, task_queue: str) -> float:
    # A dead worker stays listed for minutes; one that is only busy keeps polling.
    seen = await pollers(client, task_queue)
    return max((p.last_access_time.ToNanoseconds() / 1e9 for p in seen), default=0)


async def wait_for_answer(client: Client, workflow: Handle, withdraw: bool) -> Answer:
    """Wait for a workflow that has no deadline: an agent or a batch."""
    return await answer_or(workflow, _watch_for_workers(client, workflow, withdraw))


async def answer_or(workflow: Handle, watching: Coroutine[Any, Any, Answer | None]) -> Answer:
    """Return the workflow's answer, unless `watching` returns one or raises before that."""
    answer, watch = asyncio.create_task(_answer(workflow)), asyncio.create_task(watching)
    try:
        await asyncio.wait([answer, watch], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done() and (found := watch.result()):
            return found
        return await answer
    finally:
        answer.cancel()
        watch.cancel()


async def _answer(workflow: Handle) -> Answer:
    outage_began = last_failure = float("-inf")
    with rpc_errors(), decoding_errors():
        while True:
            try:
                return await workflow.result()
            except WorkflowFailureError as failure:
                raise error_from_cause(failure.cause) from None
            except RPCError as error:
                if error.status == RPCStatusCode.RESOURCE_EXHAUSTED:
                    await asyncio.sleep(1)  # Only so many may wait at once. The call goes on.
                    continue
                now = time.monotonic()
                if now - last_failure > SERVER_WAIT_SECONDS:
                    outage_began = now
                last_failure = now
                if (
                    error.status not in _TRANSIENT_STATUSES
                    or now - outage_began > SERVER_WAIT_SECONDS
                ):
                    raise
                await asyncio.sleep(1)  # A restart of the server does not end the call.


async def _watch_for_workers(client: Client, workflow: Handle, withdraw: bool) -> None:
    """Return once the workflow has begun. Raise Unavailable if no worker polls for it."""
    clock = ServerClock()
    while True:
        await asyncio.sleep(WORKER_WAIT_SECONDS)
        with contextlib.suppress(RPCError):  # `_answer` reports an unreachable server.
            run = await workflow.describe(rpc_timeout=RPC_TIMEOUT)
            if await _has_begun(workflow):
                return
            clock.saw_start(started_at := run.start_time.timestamp())
            await require_workers(
                client, workflow, run.task_queue, clock, last_seen=started_at, withdraw=withdraw
            )


async def require_workers(
    client: Client,
    workflow: Handle,
    task_queue: str,
    clock: ServerClock,
    *,
    last_seen: float,
    withdraw: bool,
) -> None:
    """Raise Unavailable if the workers have been silent for too long."""
    clock.saw(last_seen := max(last_seen, await _last_poll(client, task_queue)))
    if clock.now < last_seen + WORKER_WAIT_SECONDS:
        return
    if withdraw:  # Otherwise it would spend money later, with no one waiting.
        await workflow.terminate(reason=WITHDRAWN, rpc_timeout=RPC_TIMEOUT)
    raise Unavailable(
        f"No worker took the call from task queue '{task_queue}' in "
        f"{WORKER_WAIT_SECONDS:g} s. Start one with `scenecall worker`."
    )


async def _has_begun(workflow: Handle) -> bool:
    async for event in workflow.fetch_history_events(page_size=10, rpc_timeout=RPC_TIMEOUT):
        earlier_run = event.workflow_execution_started_event_attributes.continued_execution_run_id
        if earlier_run or event.HasField("workflow_task_started_event_attributes"):
            return True
    return False
