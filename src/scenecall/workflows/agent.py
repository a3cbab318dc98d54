"""An agent: call a scene, run the tools that it asks for, and repeat until it answers."""

from dataclasses import replace
from typing import Any

from temporalio import workflow

from scenecall import wire
from scenecall.contract.failures import to_failure
from scenecall.contract.versions import read_request
from scenecall.errors import SceneError, StepLimitReached
from scenecall.helpers.money import format_amount, from_nanos, to_nanos
from scenecall.wire import AgentProgress, AgentRequest, Answer, CallRequest, Decision
from scenecall.workflows import children
from scenecall.workflows.tool_runner import ToolRunner

# Far below Temporal's own limits, since a worker that takes an agent over must replay all of it.
MAX_HISTORY_BYTES = 1_500_000
MAX_HISTORY_EVENTS = 1000


@workflow.defn(name=wire.SCENE_AGENT, failure_exception_types=[TypeError, ValueError])
class SceneAgent:
    @workflow.init
    def __init__(self, sent: wire.SentAgent) -> None:
        try:
            self._state = request = read_request(AgentRequest, sent)
        except SceneError as error:
            raise to_failure(error) from None
        self._tool_runner = ToolRunner(request.tools, request.approval_timeout_seconds)

    @workflow.run
    async def run(self, sent: wire.SentAgent) -> Answer:
        try:
            while (answer := await self._call_scene()).tool_calls:
                results = await self._tool_runner.run_all(self._state.steps, answer.tool_calls)
                self._state = replace(
                    self._state, call=_next_request(self._state.call, answer, results)
                )
                if _history_is_long():
                    await workflow.wait_condition(workflow.all_handlers_finished)
                    workflow.continue_as_new(wire.without_defaults(self._state))
        except SceneError as error:
            error.cost = from_nanos(self._state.cost_nanos + to_nanos(error.cost or from_nanos(0)))
            raise to_failure(error) from None
        return replace(answer, steps=self._state.steps, cost_nanos=self._state.cost_nanos)

    async def _call_scene(self) -> Answer:
        state = self._state
        answer = await children.call_scene(lambda: state.call)
        cost = state.cost_nanos + answer.cost_nanos
        self._state = replace(state, steps=state.steps + 1, cost_nanos=cost)
        if answer.tool_calls and self._state.steps >= state.max_steps:
            error = StepLimitReached(f"The agent has no answer after {state.max_steps} steps.")
            error.call_id = answer.call_id
            raise error
        return answer

    @workflow.query(name=wire.PROGRESS)
    def progress(self) -> AgentProgress:
        return AgentProgress(
            steps=self._state.steps,
            max_steps=self._state.max_steps,
            cost=format_amount(from_nanos(self._state.cost_nanos)),
            running=list(self._tool_runner.running.values()),
            approvals=list(self._tool_runner.approvals.values()),
        )

    @workflow.update(name=wire.DECIDE)
    def decide(self, decision: Decision) -> None:
        self._tool_runner.decide(decision)

    @decide.validator
    def _is_awaited(self, decision: Decision) -> None:
        if decision.id not in self._tool_runner.approvals:
            raise ValueError("The agent is not waiting for that approval.")

    @workflow.signal(name=wire.DECIDE)
    def decide_by_signal(self, decision: Decision) -> None:
        self._tool_runner.decide(decision)


def _next_request(call: CallRequest, answer: Answer, results: list[dict[str, Any]]) -> CallRequest:
    """Return the request for the agent's next step.

    It holds only the tool results and a reference. The ledger has the rest, including the tools.
    """
    done: dict[str, Any] = {"input": {}, "context": {}, "tools": None, "tool_choice": None}
    return replace(call, **done, conversation=answer.call_id, messages=results)


def _history_is_long() -> bool:
    info = workflow.info()
    return (
        info.is_continue_as_new_suggested()
        or info.get_current_history_size() > MAX_HISTORY_BYTES
        or info.get_current_history_length() > MAX_HISTORY_EVENTS
    )
