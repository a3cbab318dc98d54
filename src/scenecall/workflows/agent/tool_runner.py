"""Run a model's tool calls. Whatever goes wrong with one is told to the model."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace

from temporalio import exceptions

from scenecall.content.tools import MAX_RESULT_CHARACTERS, shorten_result
from scenecall.helpers.text import canonical_json, digest, json_text, shorten
from scenecall.wire import ToolCall
from scenecall.workflows.agent import tool_activity
from scenecall.workflows.agent.approvals import MAX_REASON_CHARACTERS, Approvals, Use
from scenecall.workflows.agent.log import AgentLog
from scenecall.workflows.agent.state import AgentState
from scenecall.workflows.agent.tool_children import ChildTool, is_child

REMEMBERED_USES = 30
REPEATS_TO_NOTICE = 3


class ToolRunner:
    def __init__(self, state: AgentState, log: AgentLog, approvals: Approvals) -> None:
        self._state, self._log, self._approvals = state, log, approvals
        self.running: dict[str, Use] = {}

    async def run_all(self, calls: Sequence[ToolCall]) -> None:
        """Run the tool calls of one step together, and put their results in the next step."""
        room = MAX_RESULT_CHARACTERS // len(calls)
        uses = (self._run_and_record(index, call, room) for index, call in enumerate(calls))
        # One that fails the turn must not cut the others short.
        hashes: list[str] = []
        for ending in await asyncio.gather(*uses, return_exceptions=True):
            if isinstance(ending, BaseException):
                raise ending
            hashes.append(ending)
        self._state.note_uses(list(dict.fromkeys(hashes)), REMEMBERED_USES)
        self._state.finish_tools()

    async def _run_and_record(self, index: int, call: ToolCall, room: int) -> str:
        """Run one tool call, and return a hash of it with its result."""
        # Numbered here, since some providers give every step's calls the same ids.
        use_id = f"{self._state.request.steps}.{index + 1}"
        result = shorten_result(await self._run(use_id, call), room)
        arguments = call.arguments if call.problem else json.loads(call.arguments)
        same = digest(canonical_json([call.name, arguments, result]))[:16]
        times = self._state.request.turn.recent_uses.count(same) + 1
        self._state.add_result(index, result + _repeat_notice(times))
        self._log.add("tool_result", use_id, tool=shorten(call.name, 80), text=result)
        return same

    async def _run(self, use_id: str, call: ToolCall) -> str:
        tool = next((tool for tool in self._state.request.tools if tool.name == call.name), None)
        if call.problem or tool is None:
            return f"Error: {call.problem or 'There is no such tool.'}"
        use, preface = Use(use_id, tool, json.loads(call.arguments)), ""
        if await self._approvals.is_needed(use):
            if (decision := await self._approvals.ask(use)) is None:
                return "Not run: no one approved this in time."
            if decision.approved is not True:
                reason = shorten(decision.reason, MAX_REASON_CHARACTERS)
                return f"Not run: a person refused. {reason}".strip()
            edited = replace(use, given=use.given | (decision.arguments or {}))
            if edited.arguments != use.arguments:
                use, ran_with = edited, json_text(edited.arguments)
                preface = f"A person changed the arguments. It ran with {ran_with}. The result:\n"
        self._log.add("tool_start", use.id, tool=tool.name, arguments=use.arguments)
        await self._log.flush_or_stop()
        return preface + await self._execute(use)

    async def _execute(self, use: Use) -> str:
        self.running[use.id] = use
        try:
            if is_child(use.tool):
                result = await ChildTool(self._state, self._log.key, use).run()
            else:
                arguments = [use.arguments[name] for name in use.tool.arguments]
                result = await tool_activity.run(use.tool, use.id, arguments, self._log)
        except exceptions.ActivityError as failure:
            return f"Error: {failure.cause}"
        finally:
            del self.running[use.id]
        if isinstance(result, str):
            return result
        return json.dumps(result, ensure_ascii=False, default=str)


def _repeat_notice(times: int) -> str:
    if times < REPEATS_TO_NOTICE:
        return ""
    return (
        f"\n\n[You have repeated this call {times} times, with the same arguments and the same "
        "result. Unless you are waiting for a change, try something else, or give your answer.]"
    )
