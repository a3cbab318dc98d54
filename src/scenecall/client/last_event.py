"""Read a workflow's result from the event that ended it."""

from typing import Any

from temporalio import exceptions
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client
from temporalio.converter import DataConverter, WorkflowSerializationContext

from scenecall.contract.failures import error_from_cause


def next_run_id(event: HistoryEvent) -> str:
    """Return the run in which the workflow goes on, or "" if it has ended."""
    details = getattr(event, event.WhichOneof("attributes") or "", None)
    return getattr(details, "new_execution_run_id", "")


async def result_in(
    event: HistoryEvent, client: Client, workflow_id: str, result_type: type | None
) -> Any:
    """Return the workflow's result, or raise its SceneError."""
    context = WorkflowSerializationContext(namespace=client.namespace, workflow_id=workflow_id)
    converter = client.data_converter.with_context(context)
    if not event.HasField("workflow_execution_completed_event_attributes"):
        raise error_from_cause(await _cause_in(event, converter)) from None
    payloads = event.workflow_execution_completed_event_attributes.result
    results = await converter.decode_wrapper(payloads, [result_type] if result_type else None)
    return results[0] if results else None


async def _cause_in(event: HistoryEvent, converter: DataConverter) -> BaseException:
    if event.HasField("workflow_execution_failed_event_attributes"):
        failure = event.workflow_execution_failed_event_attributes.failure
        return await converter.decode_failure(failure)
    if event.HasField("workflow_execution_terminated_event_attributes"):
        reason = event.workflow_execution_terminated_event_attributes.reason
        return exceptions.TerminatedError(reason)
    if event.HasField("workflow_execution_timed_out_event_attributes"):
        return exceptions.TimeoutError("Timed out", type=None, last_heartbeat_details=[])
    return exceptions.CancelledError()
