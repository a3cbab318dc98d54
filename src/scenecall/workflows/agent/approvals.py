"""Ask a person before a tool runs."""

import json
from dataclasses import dataclass
from typing import Any

from temporalio import exceptions, workflow

from scenecall import wire
from scenecall.activities.agents import AgentActivities
from scenecall.contract.failures import NOT_WAITING
from scenecall.errors import InvalidInput, SceneError
from scenecall.helpers.text import shorten
from scenecall.wire import AgentTool, Approval, Decision, ToolCall
from scenecall.workflows.agent import local, tool_activity
from scenecall.workflows.agent.log import AgentLog
from scenecall.workflows.agent.state import AgentState

MAX_REASON_CHARACTERS = 10_000


@dataclass(frozen=True)
class Use:
    """One call of a tool."""

    id: str
    tool: AgentTool
    given: dict[str, Any]
    """The arguments that the model gave."""

    @property
    def arguments(self) -> dict[str, Any]:
        return self.tool.defaults | self.given


class Approvals:
    def __init__(self, state: AgentState, log: AgentLog) -> None:
        self._state, self._log = state, log
        self._waiting: dict[str, Use] = {}
        self._decisions: dict[str, Decision] = {}

    @property
    def waiting(self) -> list[Approval]:
        return [Approval(use.id, use.tool.name, use.arguments) for use in self._waiting.values()]

    async def is_needed(self, use: Use) -> bool:
        """Return whether a person must approve this use. If its rule fails, one must."""
        tool = use.tool
        try:
            if tool.approval_schema:
                match = AgentActivities.arguments_match
                return bool(await local.run(match, tool.approval_schema, use.arguments))
            if tool.approval_activity:
                check = AgentTool(tool.approval_activity, [], task_queue=tool.task_queue)
                values = [use.arguments.get(name) for name in tool.approval_arguments]
                said = await tool_activity.run(
                    check, use.id + wire.APPROVAL_CHECK_SUFFIX, values, self._log
                )
                return said is not False and said != "false"  # Our plugin makes results text.
        except (exceptions.ActivityError, SceneError) as error:
            workflow.logger.warning("The approval rule of %s failed: %s", tool.name, error)
        return tool.approval

    async def ask(self, use: Use) -> Decision | None:
        """Wait for a person's decision. Return None if none comes in time."""
        seconds = self._state.request.approval_timeout_seconds
        self._waiting[use.id] = use
        asked = {"tool": use.tool.name, "arguments": use.arguments}
        self._log.add("approval", use.id, **asked, timeout_seconds=seconds)
        try:
            await workflow.wait_condition(
                lambda: use.id in self._decisions or self._log.stopped_by is not None,
                timeout=seconds,
                timeout_summary=f"Wait for a person to approve {use.id}",
            )
        except TimeoutError:
            pass
        finally:
            self._waiting.pop(use.id, None)
        decision = self._decisions.pop(use.id, None)
        made = decision or Decision(use.id, approved=False, reason="No one decided in time.")
        self._log.add(
            "decision",
            use.id,
            tool=use.tool.name,
            approved=made.approved is True,
            by=shorten(made.by, 255) or None,
            text=shorten(made.reason, MAX_REASON_CHARACTERS),
            arguments=use.arguments | made.arguments if made.arguments else None,
        )
        return decision

    def require_waiting(self, approval_id: str) -> Use:
        if approval_id not in self._waiting:
            raise InvalidInput(NOT_WAITING)
        return self._waiting[approval_id]

    async def decide(self, decision: Decision) -> None:
        """Take a decision only if its approval is waiting, so no one approves an unseen use."""
        use = self.require_waiting(decision.id)
        if decision.arguments and decision.approved is True:
            edited = json.dumps(use.given | decision.arguments, ensure_ascii=False)
            (call,) = await checked(self._state, [ToolCall(use.id, use.tool.name, edited)])
            if call.problem:
                raise InvalidInput(call.problem)
            self.require_waiting(decision.id)  # Another may have decided meanwhile.
        del self._waiting[decision.id]
        self._decisions[decision.id] = decision


async def checked(state: AgentState, calls: list[ToolCall]) -> list[ToolCall]:
    """Return tool calls that this agent's model did not make, each with its problem, if any."""
    step = state.request.call
    return await local.run(AgentActivities.check_arguments, calls, step.tools, step.conversation)
