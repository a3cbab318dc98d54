"""Write an agent's events to the ledger, where readers in any process find them.

A local activity does it, so the events' text is not stored in the history a second time.
"""

import asyncio
import contextlib
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from temporalio import exceptions, workflow

from scenecall import wire
from scenecall.activities.agents import AgentActivities
from scenecall.contract.failures import from_failure
from scenecall.contract.requests import payload_size
from scenecall.errors import CallCancelled, InvalidInput, SceneError, Unavailable
from scenecall.wire import AgentLabels, AgentNews, NewEvent
from scenecall.workflows import retries
from scenecall.workflows.agent.late_events import SceneAgentEvents
from scenecall.workflows.agent.state import AgentState

WRITE_TIMEOUT = timedelta(seconds=10)
LONGEST_PAUSE_SECONDS = 300
TOOL_WAIT_SECONDS = 600


class AgentLog:
    """While the ledger is away, events wait here, and the agent goes on."""

    def __init__(self, state: AgentState) -> None:
        self._state = state
        self._outbox: list[NewEvent] = []
        self._end: NewEvent | None = None
        self._asked = self._tried = self._written = 0
        self._writer: asyncio.Task[None] | None = None
        self.stopped_by: SceneError | None = None
        """Set once the ledger says that the agent may not go on."""
        info = workflow.info()
        self.key = wire.call_id_of(info.workflow_id, info.first_execution_run_id)

    @property
    def is_behind(self) -> bool:
        return self._writer is not None and bool(self._outbox)

    def open(self) -> None:
        self._asked += 1
        self._writer = asyncio.create_task(self._keep_writing())

    def add(self, kind: str, id: str, **details: Any) -> None:
        self._outbox.append(NewEvent(kind, id, details))
        self._asked += 1

    async def flush(self) -> None:
        """Wait until every event so far is written, or the ledger has failed to take it."""
        if self._writer is not None and self._tried < (asked := self._asked):
            await workflow.wait_condition(lambda: self._tried >= asked)

    async def flush_or_stop(self) -> None:
        await self.flush()
        if self.stopped_by:
            raise self.stopped_by

    async def require_written(self) -> None:
        """Wait until every event so far is written. Raise Unavailable if that takes too long."""
        asked = self._asked
        await self.flush()
        if self._writer is not None and self._written < asked:
            try:
                await workflow.wait_condition(
                    lambda: self._written >= asked,
                    timeout=TOOL_WAIT_SECONDS,
                    timeout_summary="Wait for the ledger before running a tool",
                )
            except TimeoutError:
                raise Unavailable("The ledger is away, so no tool can be run.") from None
        if self.stopped_by:
            raise self.stopped_by

    async def finish(self, error: SceneError | None) -> None:
        """Write the last events, or leave them to a workflow that outlasts the agent."""
        name, cost = type(error).__name__ if error else None, self._state.request.cost_nanos
        self._end = NewEvent("end", "", {"error": name, "cost_nanos": cost})
        self._asked += 1
        await self.flush()
        while self._writer and self._due_end() and self._written < self._asked:
            if await self._hand_over():
                break
        if not self._due_end():
            self._end = None

    def _due_end(self) -> list[NewEvent]:
        """Return the end, unless a message has come just in time. A failure always stands."""
        end = self._end
        return [end] if end and (end.details["error"] or self._state.request.waits) else []

    async def _hand_over(self) -> bool:
        """Give the waiting events to their own workflow. Return False if more came meanwhile."""
        news, asked = self._news(), self._asked
        if payload_size(asdict(news)) > wire.MAX_PAYLOAD_BYTES:
            news = replace(news, events=[e for e in news.events if "text" not in e.details])
        try:
            late_writer = await workflow.start_child_workflow(
                SceneAgentEvents.run,
                news,
                id=wire.late_events_id(self.key),
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                static_summary="Record the agent's last events once the ledger is back",
            )
        except exceptions.WorkflowAlreadyStartedError:
            return True
        if self._asked == asked:
            return True
        late_writer.cancel()  # Or it would later put its old news over the new.
        with contextlib.suppress(exceptions.ChildWorkflowError):
            await asyncio.shield(late_writer)
        return False

    async def _keep_writing(self) -> None:
        pause = 1.0
        while True:
            with contextlib.suppress(TimeoutError):
                await workflow.wait_condition(
                    lambda: self._tried < self._asked,
                    timeout=pause if self._outbox and self._tried == self._asked else None,
                    timeout_summary="Wait for the ledger",
                )
            asked, count = self._asked, len(self._outbox)
            if await self._write():
                del self._outbox[:count]
                self._written, pause = asked, 1
            else:
                pause = min(1.5 * pause, LONGEST_PAUSE_SECONDS)
            self._tried = asked

    async def _write(self) -> bool:
        try:
            may_go_on = await workflow.execute_local_activity_method(
                AgentActivities.record,
                self._news(),
                summary="Record the agent's events",
                schedule_to_close_timeout=WRITE_TIMEOUT,
                retry_policy=retries.for_about(WRITE_TIMEOUT),
            )
        except exceptions.FailureError as failure:
            if not isinstance(error := from_failure(failure.cause or failure), InvalidInput):
                return False
            self.stopped_by = error
            return True
        if not may_go_on:
            self.stopped_by = CallCancelled("The agent's conversation was erased.")
        return True

    def _news(self) -> AgentNews:
        conversation = self._state.request.call.conversation
        events = [*self._outbox, *self._due_end()]
        return AgentNews(self._labels(), events, conversation, self._state.unanswered)

    def _labels(self) -> AgentLabels:
        request, info = self._state.request, workflow.info()
        return AgentLabels(
            key=self.key,
            agent_id=info.workflow_id,
            scene=request.call.scene,
            flow=request.call.flow or (info.root or info).workflow_id,
            tenant=request.call.tenant,
            user=request.call.user,
            keep_open=request.keep_open,
            asked_at=request.call.asked_at or info.workflow_start_time.timestamp(),
            parent=request.parent,
        )
