"""A call that has been started: wait for it, look at it, or cancel it."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal

from pydantic import BaseModel
from temporalio.client import (
    Client,
    WorkflowExecutionStatus,
    WorkflowHandle,
)
from temporalio.service import RPCError, RPCStatusCode

from scenecall.client.call_watch import CallWatch, Sources
from scenecall.client.read_limiter import read_slot
from scenecall.client.waiting import answer_or, rpc_errors
from scenecall.contract.results import CallResult, Output, StreamEvent, build_result
from scenecall.errors import (
    AnswerErased,
    DeadlineExceeded,
    SceneError,
    UnknownCall,
)
from scenecall.helpers.text import shorten
from scenecall.runtime.codec import decoding_errors
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import SCENE_CALL, TENANT_MEMO, Answer, call_id_of, workflow_id_of

if TYPE_CHECKING:
    from scenecall.client.streaming import EventFeed

LAST_LOOK_SECONDS = 3.5

Status = Literal["running", "succeeded", "failed", "cancelled"]
"""The state of a call."""

_STATUSES: dict[WorkflowExecutionStatus | None, Status] = {
    WorkflowExecutionStatus.RUNNING: "running",
    WorkflowExecutionStatus.COMPLETED: "succeeded",
    WorkflowExecutionStatus.CANCELED: "cancelled",
    WorkflowExecutionStatus.TERMINATED: "cancelled",
}
_NOT_ENDED_BY_A_WORKER = (
    WorkflowExecutionStatus.RUNNING,
    WorkflowExecutionStatus.TIMED_OUT,
    WorkflowExecutionStatus.TERMINATED,
)
_SAFE_IN_QUERY = re.compile(r'[^"\\\x00]{1,255}')


@dataclass(frozen=True)
class Joined:
    """Marks a call that another caller had already started with the same key."""

    give_up_at: float | None
    """This caller's own deadline, on the monotonic clock."""


class CallHandle(Generic[Output]):
    """A running or ended call. Get one from `Scenes.start` or `Scenes.handle`."""

    def __init__(
        self,
        sources: Sources,
        call_id: str,
        run_id: str | None,
        output_type: type[BaseModel] | None,
        simulated: bool,
        feed: Callable[[], "EventFeed | None"],
        joined: Joined | None = None,
        started: float | None = None,
        own_deadline: float | None = None,
    ) -> None:
        self.call_id = call_id
        """The call's id. `Scenes.handle` finds the call by it, from any process."""
        self.workflow_id = workflow_id_of(call_id)
        """The id of the call's workflow in Temporal."""
        self._client, self._run_id, self._joined = sources.client, run_id, joined
        self._sources, self._started = sources, started
        self._own_deadline = own_deadline if started else None
        self._output_type, self._simulated = output_type, simulated
        self._feed = feed

    @property
    def _workflow(self) -> WorkflowHandle[Any, Answer]:
        return self._client.get_workflow_handle(
            self.workflow_id, run_id=self._run_id, result_type=Answer
        )

    def _watch(self) -> CallWatch:
        return CallWatch(self._sources, self._workflow, self.call_id, self._started)

    async def _find_run(self) -> None:
        """Find this call's workflow run, or raise UnknownCall.

        When a key is used again, its workflow id gets more runs. Each run is a separate call.
        """
        if self._run_id is None:
            with rpc_errors(self.call_id):
                async with read_slot(self._client):
                    async for run_id in _runs(self._workflow, self._client):
                        if call_id_of(self.workflow_id, run_id) == self.call_id:
                            self._run_id = run_id
                            return
            raise UnknownCall(f"Temporal has no call '{shorten(self.call_id, 200)}', or no longer.")

    async def status(self) -> Status:
        """Return whether the call is running, or how it ended."""
        await self._find_run()
        with rpc_errors(self.call_id):
            description = await self._workflow.describe(rpc_timeout=RPC_TIMEOUT)
            # `result` may return an answer a moment before the workflow ends, and this must agree.
            if description.status in _NOT_ENDED_BY_A_WORKER:
                try:
                    ending = await self._watch().ending()
                except AnswerErased:
                    return "failed"
                if ending is not None:
                    return "succeeded" if isinstance(ending, Answer) else "failed"
        return _STATUSES.get(description.status, "failed")

    async def tenant(self) -> str | None:
        """Return the tenant that the call was made for, if any."""
        await self._find_run()
        with rpc_errors(self.call_id):
            description = await self._workflow.describe(rpc_timeout=RPC_TIMEOUT)
        if description.workflow_type != SCENE_CALL:
            raise UnknownCall(f"'{self.workflow_id}' is not a call.")
        with decoding_errors():
            tenant: str | None = await description.memo_value(TENANT_MEMO, None)
        return tenant

    async def cancel(self) -> None:
        """Cancel the call. Do nothing if it has already ended."""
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
        answer = await self.answer(withdraw=withdraw)
        return build_result(answer, self._output_type, self._simulated)

    async def answer(self, *, withdraw: bool = False) -> Answer:
        """Internal. Wait as `result` does, and return the answer as the worker gave it."""
        await self._find_run()
        give_up_at, withdraw = (
            self._joined and self._joined.give_up_at,
            withdraw and not self._joined,
        )
        try:
            try:
                async with asyncio.timeout(give_up_at - time.monotonic() if give_up_at else None):
                    return await self._answer(withdraw)
            except TimeoutError:
                raise DeadlineExceeded(
                    "The deadline passed. The call with this key goes on."
                ) from None
        except SceneError as error:
            error.call_id = error.call_id or self.call_id
            raise

    async def _answer(self, withdraw: bool) -> Answer:
        watch = self._watch()
        try:
            answer = await answer_or(
                self._client,
                self._workflow,
                lambda: watch.until_ended(withdraw, self._own_deadline),
                watch.seconds_until_needed(self._own_deadline),
            )
        except DeadlineExceeded as error:
            # Temporal's own timeout ends a workflow even if its attempt has been answered.
            if error.cost is None and not watch.has_judged:
                with contextlib.suppress(RPCError, TimeoutError):
                    async with asyncio.timeout(LAST_LOOK_SECONDS):
                        if isinstance(ending := await watch.ending(), Answer):
                            return ending
            raise
        await watch.learn_scene_if_needed()
        return answer

    def events(
        self, after: int = 0, *, withdraw: bool = False
    ) -> AsyncGenerator[StreamEvent, None]:
        """Yield the answer's text as it arrives after offset `after`, and then the result."""
        from scenecall.client.streaming import follow  # It brings in SQLAlchemy.

        return follow(self._feed(), self.call_id, self.result(withdraw=withdraw), after)


async def _runs(latest: WorkflowHandle[Any, Any], client: Client) -> AsyncIterator[str]:
    if not _SAFE_IN_QUERY.fullmatch(latest.id):
        return
    try:
        yield (await latest.describe(rpc_timeout=RPC_TIMEOUT)).run_id
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            return
        raise
    async for run in client.list_workflows(f'WorkflowId = "{latest.id}"', rpc_timeout=RPC_TIMEOUT):
        yield run.run_id
