"""Read how far a call has come from its workflow's history. That needs no worker and no ledger."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from temporalio.api.common.v1 import Payload
from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import HistoryEvent, WorkflowExecutionStartedEventAttributes
from temporalio.client import Client, WorkflowHandle
from temporalio.common import RawValue
from temporalio.converter import (
    ActivitySerializationContext,
    DataConverter,
    WorkflowSerializationContext,
)
from temporalio.service import RPCError, RPCStatusCode

from scenecall import wire
from scenecall.contract.failures import OVERDUE
from scenecall.errors import ConfigError
from scenecall.runtime.codec import decoding_errors
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import Answer, CallRequest, Plan

T = TypeVar("T")

_ACTIVITY_ENDINGS = (
    EventType.EVENT_TYPE_ACTIVITY_TASK_COMPLETED,
    EventType.EVENT_TYPE_ACTIVITY_TASK_FAILED,
    EventType.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT,
    EventType.EVENT_TYPE_ACTIVITY_TASK_CANCELED,
)
_ENDINGS_BY_A_WORKER = (
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED,
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED,
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED,
)
_NOT_FROM_DECODING = ("", "_DeadlockError", "NotFoundError")
"""The types of a first task's failure when the worker is slow, or lacks the workflow."""


@dataclass(frozen=True)
class Progress:
    """What a call's history says. Times are Unix times on the server's clock."""

    task_queue: str
    started_at: float
    last_event_at: float
    last_taken_at: float
    """When a worker last took a task of the workflow, or else when it started."""
    request: CallRequest | None
    plan: Plan | None
    answer: Answer | None
    attempt_is_open: bool
    is_running: bool
    timed_out: bool
    """It was ended for being late, and not by a worker."""
    last_scheduled_at: float = 0
    """When an activity was last put on a task queue, or else 0."""
    was_taken: bool = False
    """A worker has had a task of it. A local try may then be out, with no plan in the history."""
    is_unreadable: bool = False
    """Workers have tried to begin it, and could not decode its request."""


async def read_progress(client: Client, workflow: WorkflowHandle[Any, Any]) -> Progress:
    events = [event async for event in workflow.fetch_history_events(rpc_timeout=RPC_TIMEOUT)]
    first, last = events[0], events[-1]
    started = first.workflow_execution_started_event_attributes
    reader = _Reader(client, workflow.id, events)
    plan = await reader.result_of(wire.PLAN, Plan)
    answer = await reader.result_of(wire.ATTEMPT, Answer)
    taken = [e for e in events if e.HasField("workflow_task_started_event_attributes")]
    scheduled = [e for e in events if e.HasField("activity_task_scheduled_event_attributes")]
    expired = last.HasField("workflow_execution_timed_out_event_attributes")
    terminated = last.HasField("workflow_execution_terminated_event_attributes")
    return Progress(
        task_queue=started.task_queue.name,
        started_at=_time_of(first),
        last_event_at=_time_of(last),
        last_taken_at=_time_of(taken[-1] if taken else first),
        request=await reader.input(CallRequest),
        plan=plan,
        answer=answer or (plan.earlier_answer if plan else None),
        attempt_is_open=len(scheduled) > sum(e.event_type in _ACTIVITY_ENDINGS for e in events),
        is_running=not (expired or terminated or last.event_type in _ENDINGS_BY_A_WORKER),
        timed_out=expired or last.workflow_execution_terminated_event_attributes.reason == OVERDUE,
        last_scheduled_at=_time_of(scheduled[-1]) if scheduled else 0,
        was_taken=bool(taken),
        is_unreadable=_is_unreadable(client, events),
    )


def _is_unreadable(client: Client, events: list[HistoryEvent]) -> bool:
    if any(e.HasField("workflow_task_completed_event_attributes") for e in events):
        return False
    failures = (e.workflow_task_failed_event_attributes.failure for e in events)
    has_codec = client.data_converter.payload_codec is not None
    return any(
        (has_codec or failure.HasField("encoded_attributes"))
        and failure.application_failure_info.type not in _NOT_FROM_DECODING
        for failure in failures
    )


async def read_first_input(
    client: Client, workflow_id: str, run_id: str, kind: type[T]
) -> T | None:
    """Return what a run was started with, or None if Temporal no longer has that run."""
    try:
        return (await read_start(client, workflow_id, run_id, kind))[1]
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None


async def read_start(
    client: Client, workflow_id: str, run_id: str, kind: type[T]
) -> tuple[WorkflowExecutionStartedEventAttributes, T | None]:
    """Return how a run began, and its input if that can be read."""
    run = client.get_workflow_handle(workflow_id, run_id=run_id)
    first = await anext(run.fetch_history_events(page_size=1, rpc_timeout=RPC_TIMEOUT))
    given = await _Reader(client, workflow_id, [first]).input(kind)
    return first.workflow_execution_started_event_attributes, given


def _time_of(event: HistoryEvent) -> float:
    return event.event_time.ToNanoseconds() / 1e9


class _Reader:
    """Decodes a history's payloads. A codec may need the context in which each was written."""

    def __init__(self, client: Client, workflow_id: str, events: list[HistoryEvent]) -> None:
        self._client, self._workflow_id, self._events = client, workflow_id, events
        self._started = events[0].workflow_execution_started_event_attributes

    async def input(self, kind: type[T]) -> T | None:
        context = WorkflowSerializationContext(
            namespace=self._client.namespace, workflow_id=self._workflow_id
        )
        converter = self._client.data_converter.with_context(context)
        with contextlib.suppress(ConfigError):  # Its caller may be the one with the wrong key.
            return await _decode(converter, self._started.input.payloads, kind)
        return None

    async def result_of(self, activity_type: str, kind: type[T]) -> T | None:
        """Return the result of the last activity of this type that succeeded, or None."""
        for event in reversed(self._events):
            marker = event.marker_recorded_event_attributes
            if marker.marker_name == "core_local_activity" and "result" in marker.details:
                data = json.loads(marker.details["data"].payloads[0].data)
                name, activity_id, queue = data["activity_type"], data["activity_id"], None
                payloads = marker.details["result"].payloads
            elif event.HasField("activity_task_completed_event_attributes"):
                done = event.activity_task_completed_event_attributes
                # Event ids count from 1.
                asked = self._events[done.scheduled_event_id - 1]
                task = asked.activity_task_scheduled_event_attributes
                name, activity_id = task.activity_type.name, task.activity_id
                queue, payloads = task.task_queue.name, done.result.payloads
            else:
                continue
            if name == activity_type:
                return await _decode(self._converter(name, activity_id, queue), payloads, kind)
        return None

    def _converter(self, activity_type: str, activity_id: str, queue: str | None) -> DataConverter:
        context = ActivitySerializationContext(
            namespace=self._client.namespace,
            workflow_id=self._workflow_id,
            workflow_type=self._started.workflow_type.name,
            activity_type=activity_type,
            activity_id=activity_id,
            activity_task_queue=queue or self._started.task_queue.name,
            is_local=queue is None,
        )
        return self._client.data_converter.with_context(context)


async def _decode(converter: DataConverter, payloads: Sequence[Payload], kind: type[T]) -> T | None:
    """Return the first payload's value. Raise ConfigError if this process lacks its codec."""
    with decoding_errors():
        decoded = await converter.decode(payloads[:1], [RawValue])
        try:
            value: T = converter.payload_converter.from_payload(decoded[0].payload, kind)
        except (TypeError, ValueError, RuntimeError, IndexError):
            return None  # Another client may have sent anything. The worker reports that.
    return value
