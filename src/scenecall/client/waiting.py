"""Wait for a workflow's answer. Keep waiting if the server restarts; stop if no worker runs."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, cast

from temporalio.client import Client, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from scenecall.client.endings import Endings
from scenecall.client.last_event import next_run_id, result_in
from scenecall.client.outage import Outage, is_busy, is_transient
from scenecall.client.read_limiter import read_slot
from scenecall.client.waiting_line import Waiter
from scenecall.contract.failures import WITHDRAWN
from scenecall.errors import Unavailable, UnknownCall
from scenecall.runtime.codec import decoding_errors
from scenecall.runtime.namespace import RPC_TIMEOUT, pollers
from scenecall.wire import Answer

WORKER_WAIT_SECONDS = 15.0

Handle = WorkflowHandle[Any, Answer]


@contextlib.contextmanager
def rpc_errors(call_id: str | None = None) -> Iterator[None]:
    """Raise Temporal's RPC errors as UnknownCall or Unavailable."""
    try:
        yield
    except RPCError as failure:
        if failure.status == RPCStatusCode.NOT_FOUND and "workflow" in failure.message.lower():
            raise UnknownCall(
                "There is no such call or agent. Its id is wrong, or it is older than the "
                f"namespace's retention. Temporal says: {failure.message}"
            ) from failure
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


async def wait_for_answer(
    client: Client, workflow: Handle, withdraw: bool, result_type: type | None = Answer
) -> Answer:
    """Wait for a workflow that has no deadline: an agent or a batch."""
    watch = functools.partial(_watch_for_workers, client, workflow, withdraw)
    return await answer_or(client, workflow, watch, WORKER_WAIT_SECONDS, result_type)


async def answer_or(
    client: Client,
    workflow: Handle,
    watch: Callable[[], Coroutine[Any, Any, Answer | None]],
    watch_after: float,
    result_type: type | None = Answer,
) -> Answer:
    """Return the workflow's answer, unless `watch` returns one or raises before that.

    The watch begins after `watch_after` seconds, so a short wait needs no task. If it returns
    None, the history is read at once, in case the workflow has ended.
    """
    waiter = Waiter(workflow.id, workflow.result_run_id or await _latest_run_id(client, workflow))
    interruption = asyncio.timeout(None)
    watching: asyncio.Task[Answer | None] | None = None
    is_waiting = True

    def begin_watch() -> None:
        nonlocal watching
        watching = asyncio.create_task(watch())
        watching.add_done_callback(on_watch_done)

    def on_watch_done(task: asyncio.Task[Answer | None]) -> None:
        if task.cancelled():
            return
        has_verdict = task.exception() is not None or task.result() is not None
        if is_waiting and has_verdict:
            interruption.reschedule(0)
        elif is_waiting:
            endings.check_now(waiter)

    with Endings.of(client) as endings:
        timer = asyncio.get_running_loop().call_later(watch_after, begin_watch)
        try:
            with contextlib.suppress(TimeoutError):
                async with interruption:
                    return await _answer(client, endings, waiter, result_type)
            assert watching is not None  # Nothing else interrupts the wait.
            return cast(Answer, watching.result())
        finally:
            is_waiting = False
            timer.cancel()
            if watching:
                watching.cancel()


async def _latest_run_id(client: Client, workflow: Handle) -> str:
    outage = Outage()
    with rpc_errors():
        while True:
            try:
                async with read_slot(client):
                    return (await workflow.describe(rpc_timeout=RPC_TIMEOUT)).run_id
            except RPCError as error:
                outage.note(error)
                if outage.is_too_long or not (is_busy(error) or is_transient(error)):
                    raise
            await asyncio.sleep(1)


async def _answer(
    client: Client, endings: Endings, waiter: Waiter, result_type: type | None
) -> Answer:
    with rpc_errors(), decoding_errors():
        event = await endings.last_event(waiter)
        while run_id := next_run_id(event):
            waiter.run_id, waiter.is_due = run_id, False
            event = await endings.last_event(waiter)
        return cast(Answer, await result_in(event, client, waiter.workflow_id, result_type))


async def _watch_for_workers(client: Client, workflow: Handle, withdraw: bool) -> None:
    """Return once the workflow has begun. Raise Unavailable if no worker polls for it."""
    clock = ServerClock(time.monotonic() - WORKER_WAIT_SECONDS)  # The wait began that long ago.
    while True:
        with contextlib.suppress(RPCError):  # `_answer` reports an unreachable server.
            async with read_slot(client):
                run = await workflow.describe(rpc_timeout=RPC_TIMEOUT)
                if await _has_begun(workflow):
                    return
            clock.saw_start(started_at := run.start_time.timestamp())
            await require_workers(
                client, workflow, run.task_queue, clock, last_seen=started_at, withdraw=withdraw
            )
        await asyncio.sleep(WORKER_WAIT_SECONDS)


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
    async with read_slot(client):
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
