"""Run a tool's activity. A worker that lacks it uses up none of its attempts.

Temporal gives an activity to any worker on its queue, and counts "not registered" as an attempt.
So that error ends Temporal's retries, and the activity is scheduled again with what is left.
"""

import asyncio
from datetime import timedelta
from typing import Any

from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy

from scenecall import wire
from scenecall.activities.agents import AgentActivities
from scenecall.errors import Unavailable
from scenecall.wire import AgentTool
from scenecall.workflows.agent import local
from scenecall.workflows.agent.log import AgentLog

WAIT_FOR_WORKER = timedelta(minutes=10)
TELL_AFTER = timedelta(seconds=3)
MAX_HISTORY_EVENTS = 30_000
"""Many tools that all wait could otherwise fill the history."""

_NOT_FOUND = "NotFoundError"
"""The type that Temporal's SDK gives the error. A tool's own error may have it too."""


async def run(
    tool: AgentTool, use: str, arguments: list[Any], log: AgentLog, wait: timedelta | None = None
) -> Any:
    """Return the activity's result. Raise its ActivityError, or Unavailable if no worker has it."""
    left, missing_since, has_told = tool.attempts, None, False
    misses = 0
    while True:
        try:
            return await _execute(tool, use, arguments, left)
        except exceptions.ActivityError as failure:
            if isinstance(failure.cause, exceptions.CancelledError):
                raise asyncio.CancelledError from None
            if not _was_stopped_as_not_found(failure) or not workflow.patched("missing-tool"):
                raise
            was_missing = "is not registered on this worker" in str(failure.cause)
            if left > 1:
                left -= await local.run(AgentActivities.earlier_attempts, failure.started_event_id)
            if (left := left if was_missing else left - 1) < 1:
                raise
        if not was_missing:
            await workflow.sleep(1, summary=f"Retry tool use {use}")
            continue
        missing_since = missing_since or workflow.now()
        waited, problem = workflow.now() - missing_since, _no_worker_has(tool)
        if (
            waited > (wait or WAIT_FOR_WORKER)
            or workflow.info().get_current_history_length() > MAX_HISTORY_EVENTS
        ):
            raise Unavailable(problem)
        if waited > TELL_AFTER and not has_told:
            has_told = True
            workflow.logger.warning("%s", problem)
            log.add("tool_missing", use, tool=tool.name, text=problem)
        if (misses := misses + 1) > 5:  # At first, another worker will probably take it.
            pause = min(0.1 * (misses - 5), 5)
            await workflow.sleep(pause, summary="Wait for a worker that has the tool")


async def _execute(tool: AgentTool, use: str, arguments: list[Any], attempts: int) -> Any:
    return await workflow.execute_activity(
        _activity_of(tool),
        args=arguments,
        activity_id=wire.TOOL_USE_PREFIX + use,
        task_queue=tool.task_queue,
        start_to_close_timeout=timedelta(seconds=tool.timeout_seconds),
        retry_policy=RetryPolicy(maximum_attempts=attempts, non_retryable_error_types=[_NOT_FOUND]),
        summary=f"Tool use {use}",
    )


def _activity_of(tool: AgentTool) -> str:
    if tool.mcp_server:
        return wire.mcp_activity(tool.mcp_server, lists=tool.mcp_name is None)
    return tool.name


def _was_stopped_as_not_found(failure: exceptions.ActivityError) -> bool:
    cause = failure.cause
    return (
        isinstance(cause, exceptions.ApplicationError)
        and cause.type == _NOT_FOUND
        and not cause.non_retryable
    )


def _no_worker_has(tool: AgentTool) -> str:
    queue = tool.task_queue or workflow.info().task_queue
    if tool.mcp_server:
        return (
            f"No worker on task queue '{queue}' has the MCP server '{tool.mcp_server}'. One needs "
            "it under `mcp_servers`, with its variables and the extra `mcp`."
        )
    return (
        f"No worker on task queue '{queue}' has taken the tool '{tool.name}'. "
        "Start one that lists it among its activities."
    )
