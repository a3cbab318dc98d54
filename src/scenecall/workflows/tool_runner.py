"""Run a model's tool calls as activities. Whatever goes wrong with one is told to the model."""

import asyncio
import json
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy

from scenecall.content.tools import MAX_RESULT_CHARACTERS, shorten_result
from scenecall.wire import TOOL_USE_PREFIX, AgentTool, Approval, Decision, ToolCall


class ToolRunner:
    def __init__(self, tools: Sequence[AgentTool], approval_timeout_seconds: float) -> None:
        self.running: dict[str, str] = {}
        self.approvals: dict[str, Approval] = {}
        self._tools = {tool.name: tool for tool in tools}
        self._decisions: dict[str, Decision] = {}
        self._approval_timeout_seconds = approval_timeout_seconds

    def decide(self, decision: Decision) -> None:
        """Record a decision only if its approval is waiting, so no one approves an unseen use."""
        if self.approvals.pop(decision.id, None):
            self._decisions[decision.id] = decision

    async def run_all(self, step: int, calls: Sequence[ToolCall]) -> list[dict[str, Any]]:
        """Run the tool calls of one step together, and return a tool message for each."""
        # Numbered here, since some providers give every step's calls the same ids.
        uses = (self._run_tool(f"{step}.{number}", call) for number, call in enumerate(calls, 1))
        room = MAX_RESULT_CHARACTERS // len(calls)
        return [
            {"role": "tool", "tool_call_id": call.id, "content": shorten_result(result, room)}
            for call, result in zip(calls, await asyncio.gather(*uses), strict=True)
        ]

    async def _run_tool(self, use: str, call: ToolCall) -> str:
        if call.problem or call.name not in self._tools:
            return f"Error: {call.problem or 'There is no such tool.'}"
        tool = self._tools[call.name]
        arguments = tool.defaults | json.loads(call.arguments)
        if tool.approval and (
            refusal := await self._wait_for_approval(Approval(use, tool.name, arguments))
        ):
            return f"Not run: {refusal}"
        self.running[use] = tool.name
        try:
            result = await workflow.execute_activity(
                tool.name,
                args=[arguments[name] for name in tool.arguments],
                activity_id=TOOL_USE_PREFIX + use,
                task_queue=tool.task_queue,
                start_to_close_timeout=timedelta(seconds=tool.timeout_seconds),
                retry_policy=RetryPolicy(maximum_attempts=tool.attempts),
                summary=f"Tool use {use}",
            )
        except exceptions.ActivityError as failure:
            if isinstance(failure.cause, exceptions.CancelledError):
                raise asyncio.CancelledError from None
            return f"Error: {failure.cause}"
        finally:
            del self.running[use]
        if isinstance(result, str):
            return result
        return json.dumps(result, ensure_ascii=False, default=str)

    async def _wait_for_approval(self, approval: Approval) -> str | None:
        """Wait for a decision. Return None if it is approved, or else the reason."""
        self.approvals[approval.id] = approval
        try:
            await workflow.wait_condition(
                lambda: approval.id in self._decisions,
                timeout=self._approval_timeout_seconds,
                timeout_summary=f"Wait for a person to approve {approval.id}",
            )
        except TimeoutError:
            self.approvals.pop(approval.id, None)
        if (decision := self._decisions.pop(approval.id, None)) is None:
            return "no one approved this in time."
        return None if decision.approved is True else f"a person refused. {decision.reason}".strip()
