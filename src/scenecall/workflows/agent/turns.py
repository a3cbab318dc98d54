"""A turn: call the scene, run the tools that it asks for, and repeat until it answers."""

from collections.abc import Awaitable, Callable

from scenecall import wire
from scenecall.activities.agents import AgentActivities
from scenecall.errors import (
    ContentRefused,
    InvalidInput,
    SceneError,
    StepLimitReached,
    UnknownScene,
)
from scenecall.helpers.money import to_nanos
from scenecall.helpers.text import shorten
from scenecall.wire import Answer, ToolCall
from scenecall.workflows import children
from scenecall.workflows.agent import local
from scenecall.workflows.agent.log import AgentLog
from scenecall.workflows.agent.state import AgentState
from scenecall.workflows.agent.tool_runner import ToolRunner

_REFUSALS = (InvalidInput, ContentRefused)
"""The same request would be refused again."""


class Turns:
    def __init__(self, state: AgentState, log: AgentLog, tools: ToolRunner) -> None:
        self._state, self._log, self._tools = state, log, tools
        self._left_over: list[ToolCall] = []
        self.last_answer: Answer | None = None
        self.last_error: SceneError | None = None

    async def take_over(self) -> None:
        """Find what an earlier agent left undone in the conversation that this one continues."""
        call = self._state.request.call
        brings_results = any(message.get("role") == "tool" for message in call.messages)
        if call.conversation and not (self._state.request.steps or brings_results):
            unfinished = await local.run(AgentActivities.unfinished, call.conversation, call.tenant)
            self._state.take_over(unfinished)
            self._left_over = unfinished.tool_calls

    async def take_one(self, between_steps: Callable[[], Awaitable[None]]) -> None:
        """Take a turn. Raise its error only if that ends the agent."""
        calls, self._left_over = self._left_over, []
        try:
            if calls:
                await self._tools.run_all(calls)
            while (answer := await self._take_step()).tool_calls:
                await self._tools.run_all(answer.tool_calls)
                await between_steps()
        except SceneError as error:
            self._fail(error)
            self._state.end_turn(has_failed=True)
            return
        self.last_answer = answer
        self._state.change(last_answer=answer.call_id)
        self._record_end(call_id=answer.call_id, text=answer.text)
        self._state.end_turn(has_failed=False)

    async def _take_step(self) -> Answer:
        while (answer := await self._call_scene()).prompt_id == wire.SUMMARY:
            self._state.summarised(answer)
        self._state.answered(answer)
        self._log.add("step", answer.call_id, text=answer.text, cost_nanos=answer.cost_nanos)
        limit = self._state.request.max_steps
        if answer.tool_calls and self._state.turn_steps >= limit:
            error = StepLimitReached(f"The agent has no answer after {limit} steps.")
            error.call_id = answer.call_id
            raise error
        return answer

    async def _call_scene(self) -> Answer:
        await self._log.flush_or_stop()  # So that the step's text comes after the events so far.
        try:
            answer = await children.call_scene(
                lambda: self._state.next_call(self._log.key),
                place=f"Step {self._state.request.steps + 1}",
            )
        except SceneError as error:
            self._state.add_cost_of(error)
            if error.call_id:
                cost = to_nanos(error.cost) if error.cost else 0
                self._log.add("step", error.call_id, cost_nanos=cost, error=type(error).__name__)
            raise
        self._state.add_cost_of(answer)
        return answer

    def _fail(self, error: SceneError) -> None:
        state, self.last_error = self._state, error
        told = {"error": type(error).__name__, "text": shorten(str(error), 2000)}
        self._record_end(call_id=error.call_id, **told)
        if not state.request.keep_open or self._log.stopped_by or self._can_never_begin(error):
            raise error
        if isinstance(error, _REFUSALS):
            for message in state.drop_refused():
                self._log.add("refused", message.id or "", **told)
        state.finish_tools(why_not_run=told["text"])

    def _can_never_begin(self, error: SceneError) -> bool:
        """Return whether the error refuses what the agent was started with."""
        if self._state.request.steps:
            return False
        has_own_question = not self._state.first_message_fills_prompt
        return isinstance(error, UnknownScene) or (
            has_own_question and isinstance(error, _REFUSALS)
        )

    def _record_end(self, **details: str | None) -> None:
        state = self._state
        self._log.add(
            "turn_end",
            str(state.request.turn.number),
            cost_nanos=state.turn_nanos,
            steps=state.turn_steps,
            message_ids=state.message_ids(),
            **details,
        )
