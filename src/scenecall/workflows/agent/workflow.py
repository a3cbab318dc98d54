"""An agent: take a turn, and another for each message that comes, until it is closed."""

import asyncio
import contextlib
from dataclasses import replace

from temporalio import workflow

from scenecall import wire
from scenecall.activities.recorded_answer import RecordedAnswerActivity
from scenecall.contract.agents import identity_of
from scenecall.contract.failures import as_failures, to_failure
from scenecall.contract.requests import payload_size
from scenecall.contract.versions import read_request
from scenecall.errors import CallCancelled, InvalidInput, SceneError
from scenecall.helpers.money import format_amount, from_nanos
from scenecall.helpers.text import shorten, storable
from scenecall.wire import AgentProgress, AgentRequest, Answer, CallRequest, Decision, UserMessage
from scenecall.workflows.agent import details, local
from scenecall.workflows.agent.approvals import Approvals
from scenecall.workflows.agent.log import AgentLog
from scenecall.workflows.agent.state import AgentState
from scenecall.workflows.agent.tool_runner import ToolRunner
from scenecall.workflows.agent.turns import Turns

# Far below Temporal's own limits, since a worker that takes an agent over must replay all of it.
MAX_HISTORY_BYTES = 1_500_000
MAX_HISTORY_EVENTS = 1000


@workflow.defn(name=wire.SCENE_AGENT, failure_exception_types=[TypeError, ValueError])
class SceneAgent:
    @workflow.init
    def __init__(self, sent: wire.SentAgent) -> None:
        self._unreadable: SceneError | None = None
        try:
            request = read_request(AgentRequest, sent)
        except SceneError as error:
            self._unreadable, request = error, AgentRequest(CallRequest(""), [])
        self._state = AgentState(request)
        if not (request.steps or request.identity):
            self._state.change(identity=identity_of(request))
        self._log = AgentLog(self._state)
        self._approvals = Approvals(self._state, self._log)
        self._tools = ToolRunner(self._state, self._log, self._approvals)
        self._turns = Turns(self._state, self._log, self._tools)

    @workflow.run
    async def run(self, sent: wire.SentAgent) -> Answer:
        if self._unreadable:
            details.ended(self._state.request, self._unreadable)
            raise to_failure(self._unreadable)
        self._describing = asyncio.create_task(details.keep_current(self._activity))
        try:
            if workflow.patched("agent-events"):
                self._log.open()
                await self._turns.take_over()
            else:
                self._state.drop_later_options()
            return await self._serve()
        except asyncio.CancelledError:
            await self._record_end(CallCancelled())
            raise
        except SceneError as error:
            await self._record_end(error)
            error.cost_estimated = self._state.request.cost_estimated
            error.cost = from_nanos(self._state.request.cost_nanos)
            error.conversation = self._state.request.call.conversation
            raise to_failure(error) from None

    async def _serve(self) -> Answer:
        while True:
            if not self._state.request.waits:
                await self._turns.take_one(between_steps=self._continue_as_new_if_long)
                if not self._state.request.waits:
                    await self._continue_as_new_if_long()
            elif not await self._wait_for_message():
                answer = await self._last_answer()
                await self._record_end(None)
                if (request := self._state.request).waits:  # Or a message came just in time.
                    answer = replace(answer, cost_estimated=request.cost_estimated)
                    return replace(answer, steps=request.steps, cost_nanos=request.cost_nanos)

    def _activity(self) -> details.Activity:
        running = list(self._tools.running.values())
        return details.Activity(self._state.request, self._approvals.waiting, running)

    async def _wait_for_message(self) -> bool:
        """Return whether a message has come, before the agent is closed or idle for too long."""
        state = self._state
        if state.request.keep_open and not state.request.closing:
            await self._log.flush_or_stop()
            await self._continue_as_new_if_long()
            with contextlib.suppress(TimeoutError):
                await workflow.wait_condition(
                    lambda: not state.request.waits or state.request.closing,
                    timeout=state.request.idle_timeout_seconds,
                    timeout_summary="Wait for a message",
                )
        return not state.request.waits

    async def _last_answer(self) -> Answer:
        answer, call_id = self._turns.last_answer, self._state.request.last_answer
        if answer is None and call_id:  # An earlier run gave it, and it may be too large to carry.
            answer = await local.run(RecordedAnswerActivity.find, call_id)
        if answer is None:
            raise self._turns.last_error or CallCancelled("The agent ended before any answer.")
        return answer

    async def _record_end(self, error: SceneError | None) -> None:
        await self._log.finish(error)
        details.ended(self._state.request, error)

    async def _continue_as_new_if_long(self) -> None:
        if not _history_is_long():
            return
        await workflow.wait_condition(workflow.all_handlers_finished)
        await self._log.flush_or_stop()
        sent = wire.without_defaults(self._state.request)
        # Otherwise after a later step, which will have taken the messages that wait.
        fits = not self._state.request.inbox or payload_size(sent) <= wire.MAX_PAYLOAD_BYTES
        if fits and not self._log.is_behind:
            workflow.continue_as_new(sent)

    @workflow.signal(name=wire.SEND)
    def send(self, message: UserMessage) -> None:
        message_id = shorten(storable(message.id or workflow.uuid4().hex), 255)
        message = UserMessage(storable(message.text), message_id)
        if not self._state.is_new(message_id):
            self._state.try_again(message_id)
            return
        if why := self._state.why_refused(message):
            refusal = {"error": InvalidInput.__name__, "text": why, "time": workflow.time()}
            self._log.add("refused", message_id, **refusal)
            return
        self._state.receive(message)
        self._log.add("message", message_id, text=message.text)

    @workflow.signal(name=wire.CLOSE_AGENT)
    def close(self) -> None:
        self._state.change(closing=True)

    @workflow.query(name=wire.PROGRESS)
    def progress(self) -> AgentProgress:
        request = self._state.request
        return AgentProgress(
            steps=request.steps,
            max_steps=request.max_steps,
            cost=format_amount(from_nanos(request.cost_nanos)),
            running=[use.tool.name for use in self._tools.running.values()],
            approvals=self._approvals.waiting,
            turn=request.turn.number,
            idle=request.waits and request.keep_open,
        )

    @workflow.update(name=wire.DECIDE)
    async def decide(self, decision: Decision) -> None:
        with as_failures():
            await self._approvals.decide(decision)

    @workflow.update(name=wire.DECIDE_WITH_ARGUMENTS)
    async def decide_with_arguments(self, decision: Decision) -> None:
        with as_failures():
            await self._approvals.decide(decision)

    @decide.validator
    @decide_with_arguments.validator
    def _is_awaited(self, decision: Decision) -> None:
        with as_failures():
            self._approvals.require_waiting(decision.id)

    @workflow.signal(name=wire.DECIDE)
    async def decide_by_signal(self, decision: Decision) -> None:
        with contextlib.suppress(SceneError):  # A signal has no one to tell.
            await self._approvals.decide(decision)


def _history_is_long() -> bool:
    info = workflow.info()
    return (
        info.is_continue_as_new_suggested()
        or info.get_current_history_size() > MAX_HISTORY_BYTES
        or info.get_current_history_length() > MAX_HISTORY_EVENTS
    )
