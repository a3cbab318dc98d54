"""A call that has been started: wait for it, look at it, or cancel it."""

import asyncio
import contextlib
import logging
import re
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Literal

from pydantic import BaseModel
from temporalio import exceptions
from temporalio.client import (
    Client,
    WorkflowExecutionStatus,
    WorkflowFailureError,
    WorkflowHandle,
)
from temporalio.service import RPCError, RPCStatusCode

from scenecall.errors import (
    CallCancelled,
    DeadlineExceeded,
    InvalidInput,
    SceneError,
    Unavailable,
    UnknownCall,
)
from scenecall.failures import from_failure
from scenecall.results import CallResult, Output, build_result
from scenecall.runtime.namespace import RPC_TIMEOUT, pollers
from scenecall.text import clip
from scenecall.wire import Answer, call_id_of, workflow_id_of

WORKER_WAIT_SECONDS = 15.0
SERVER_WAIT_SECONDS = 60.0

Status = Literal["running", "succeeded", "failed", "cancelled"]

_STATUSES: dict[WorkflowExecutionStatus | None, Status] = {
    WorkflowExecutionStatus.RUNNING: "running",
    WorkflowExecutionStatus.COMPLETED: "succeeded",
    WorkflowExecutionStatus.CANCELED: "cancelled",
    WorkflowExecutionStatus.TERMINATED: "cancelled",
}
_PASSING = {
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.UNKNOWN,
    RPCStatusCode.RESOURCE_EXHAUSTED,
}
_QUOTABLE = re.compile(r'[^"\\\x00]{1,255}')
_WITHDRAWN = "No worker took this call, so its caller withdrew it."

logger = logging.getLogger(__name__)


@contextlib.contextmanager
def rpc_errors(call_id: str | None = None) -> Iterator[None]:
    try:
        yield
    except RPCError as failure:
        error = Unavailable(f"Temporal could not be reached, or refused: {failure.message}")
        error.call_id = call_id
        raise error from failure


@dataclass(frozen=True)
class Joined:
    """Another caller started the call, with the same key."""

    give_up_at: float | None
    """This caller's own deadline, on the monotonic clock."""


class CallHandle(Generic[Output]):
    def __init__(
        self,
        client: Client,
        call_id: str,
        run_id: str | None,
        output_type: type[BaseModel] | None,
        simulated: bool,
        joined: Joined | None = None,
    ) -> None:
        self.call_id = call_id
        self.workflow_id = workflow_id_of(call_id)
        self._client, self._run_id, self._joined = client, run_id, joined
        self._output_type, self._simulated = output_type, simulated

    @property
    def _workflow(self) -> WorkflowHandle[Any, Answer]:
        return self._client.get_workflow_handle(
            self.workflow_id, run_id=self._run_id, result_type=Answer
        )

    async def _find_run(self) -> None:
        """A key that is used again gives its workflow id more runs, each a call of its own."""
        if self._run_id is None:
            with rpc_errors(self.call_id):
                async for run_id in _runs(self._workflow, self._client):
                    if call_id_of(self.workflow_id, run_id) == self.call_id:
                        self._run_id = run_id
                        return
            raise UnknownCall(f"Temporal has no call '{clip(self.call_id, 200)}', or no longer.")

    async def status(self) -> Status:
        await self._find_run()
        with rpc_errors(self.call_id):
            description = await self._workflow.describe(rpc_timeout=RPC_TIMEOUT)
        return _STATUSES.get(description.status, "failed")

    async def cancel(self) -> None:
        """A call that has already ended stays as it is."""
        await self._find_run()
        with rpc_errors(self.call_id):
            try:
                await self._workflow.cancel(rpc_timeout=RPC_TIMEOUT)
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise

    async def result(self, *, withdraw: bool = False) -> CallResult[Output]:
        """Wait for the answer. The call goes on even if this wait is cancelled.

        If no worker takes the call in 15 s, this raises Unavailable. The call then stays queued
        for the next worker, unless `withdraw` is set.
        """
        await self._find_run()
        give_up_at = self._joined and self._joined.give_up_at
        answer = asyncio.create_task(self._answer())
        watch = asyncio.create_task(self._watch_for_workers(withdraw and not self._joined))
        try:
            async with asyncio.timeout(give_up_at - time.monotonic() if give_up_at else None):
                await asyncio.wait([answer, watch], return_when=asyncio.FIRST_COMPLETED)
                if not answer.done():
                    watch.result()
                return build_result(await answer, self._output_type, self._simulated)
        except TimeoutError:
            late = DeadlineExceeded("The deadline passed. The call with this key goes on.")
            late.call_id = self.call_id
            raise late from None
        except SceneError as error:
            error.call_id = error.call_id or self.call_id
            raise
        finally:
            answer.cancel()
            watch.cancel()

    async def _answer(self) -> Answer:
        outage_began = last_failure = float("-inf")
        with rpc_errors():
            while True:
                try:
                    return await self._workflow.result()
                except WorkflowFailureError as failure:
                    raise _why_it_failed(failure.cause) from None
                except RPCError as error:
                    now = time.monotonic()
                    if now - last_failure > SERVER_WAIT_SECONDS:
                        outage_began = now
                    last_failure = now
                    if error.status not in _PASSING or now - outage_began > SERVER_WAIT_SECONDS:
                        raise
                    await asyncio.sleep(1)  # A restart of the server does not end the call.

    async def _watch_for_workers(self, withdraw: bool) -> None:
        """Raise if the call has not begun and nothing polls for it. Return once it has begun."""
        last_seen = None
        while True:
            await asyncio.sleep(WORKER_WAIT_SECONDS)
            with contextlib.suppress(RPCError):  # `_answer` reports a server that is away.
                call = await self._workflow.describe(rpc_timeout=RPC_TIMEOUT)
                if await self._has_begun():
                    return
                # A dead worker stays listed for minutes; one that is only busy keeps polling.
                seen = await pollers(self._client, call.task_queue)
                last_seen = last_seen or call.start_time.timestamp()
                latest = max((p.last_access_time.ToNanoseconds() / 1e9 for p in seen), default=0)
                if latest > last_seen:
                    last_seen = latest
                    continue
                if withdraw:  # Or it would spend money later, with no one waiting.
                    await self._workflow.terminate(reason=_WITHDRAWN, rpc_timeout=RPC_TIMEOUT)
                raise Unavailable(
                    f"No worker took the call from task queue '{call.task_queue}' in "
                    f"{WORKER_WAIT_SECONDS:g} s. Start one with `scenecall worker`."
                )

    async def _has_begun(self) -> bool:
        events = self._workflow.fetch_history_events(page_size=10, rpc_timeout=RPC_TIMEOUT)
        async for event in events:
            if event.HasField("workflow_task_started_event_attributes"):
                return True
        return False


async def _runs(latest: WorkflowHandle[Any, Any], client: Client) -> AsyncIterator[str]:
    if not _QUOTABLE.fullmatch(latest.id):
        return
    try:
        yield (await latest.describe(rpc_timeout=RPC_TIMEOUT)).run_id
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            return
        raise
    async for run in client.list_workflows(f'WorkflowId = "{latest.id}"', rpc_timeout=RPC_TIMEOUT):
        yield run.run_id


def _why_it_failed(cause: BaseException) -> SceneError:
    if error := from_failure(cause):
        return error
    if isinstance(cause, exceptions.TerminatedError):
        if cause.message == _WITHDRAWN:
            return Unavailable(f"{_WITHDRAWN} Start one with `scenecall worker`.")
        return CallCancelled("The call was terminated.")
    if isinstance(cause, exceptions.CancelledError):
        return CallCancelled("The call was cancelled.")
    if isinstance(cause, exceptions.TimeoutError):
        return DeadlineExceeded("The call's deadline passed with no worker to serve it.")
    return InvalidInput(f"The worker could not read the request: {cause}")
