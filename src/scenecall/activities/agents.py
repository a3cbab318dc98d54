"""The small activities of an agent. Each may run twice without harm."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from temporalio import activity
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import GetWorkflowExecutionHistoryReverseRequest

from scenecall import wire
from scenecall.calls import agent_steps
from scenecall.calls.context import WorkerContext
from scenecall.content import schemas, tools
from scenecall.content.work_limits import OverLimit, run_in_own_thread
from scenecall.contract.failures import as_failures
from scenecall.errors import InvalidInput
from scenecall.helpers.text import storable_json
from scenecall.ledger import agents, call_requests
from scenecall.wire import AgentNews, NewEvent, ToolCall, Unfinished

CHECK_SECONDS = 10
_WRAPPING = 3
"""The levels of nesting that an event adds around a tool's arguments."""


class AgentActivities:
    def __init__(self, context: WorkerContext) -> None:
        self._context, self._database = context, context.database

    @activity.defn(name=wire.AGENT_RECORD)
    async def record(self, news: AgentNews) -> bool:
        """Store an agent's events. Return False if its conversation has been erased."""
        store_text = self._context.project.config.privacy.store_messages
        with as_failures():
            if news.agent.keep_open and not store_text:
                raise InvalidInput("keep_open needs the setting privacy.store_messages.")
            return await self._database.write(agents.record, _storable(news), store_text)

    @activity.defn(name=wire.AGENT_UNFINISHED)
    async def unfinished(self, conversation: str, tenant: str | None) -> Unfinished:
        with as_failures():
            return await self._database.read(agent_steps.unfinished, conversation, tenant)

    @activity.defn(name=wire.CHECK_ARGUMENTS)
    async def check_arguments(
        self, calls: list[ToolCall], offered: str | None, call_id: str
    ) -> list[ToolCall]:
        """Return the tool calls with their problems, under these tools or else that call's."""
        with as_failures():
            if offered is None:
                offered = (await self._database.read(call_requests.own_content, call_id)).tools
            problems = await _check(tools.problems_with, list(map(vars, calls)), offered or "[]")
        return [replace(call, problem=why) for call, why in zip(calls, problems, strict=True)]

    @activity.defn(name=wire.ARGUMENTS_MATCH)
    async def arguments_match(self, schema: str, arguments: dict[str, Any]) -> bool:
        with as_failures():
            problems = await _check(lambda: schemas.compile_schema(schema)(arguments))
            # Only a problem with a place is a verdict. Any other is the validator's own failure.
            return not any(problem.startswith("$") for problem in problems)

    @activity.defn(name=wire.TAGGED_SPEND)
    async def tagged_spend(self, flow: str, tag: str, value: str, since: float) -> int:
        """Return what a flow's calls with this tag have cost, in nanos."""
        with as_failures():
            moment = datetime.fromtimestamp(since, UTC)
            return await self._database.read(agents.tagged_spend, flow, tag, value, moment)

    @activity.defn(name=wire.EARLIER_ATTEMPTS)
    async def earlier_attempts(self, started_event_id: int) -> int:
        """Return how many attempts came before an activity's last. Only its history tells."""
        info = activity.info()
        run = WorkflowExecution(workflow_id=str(info.workflow_id), run_id=str(info.workflow_run_id))
        request = GetWorkflowExecutionHistoryReverseRequest(
            namespace=info.namespace,
            execution=run,
            maximum_page_size=20,
        )
        service = activity.client().workflow_service
        while True:
            page = await service.get_workflow_execution_history_reverse(request, retry=True)
            for event in page.history.events:
                if event.event_id == started_event_id:
                    return max(0, event.activity_task_started_event_attributes.attempt - 1)
            if not page.next_page_token:
                return 0
            request.next_page_token = page.next_page_token


async def _check(check: Any, *args: Any) -> Any:
    try:
        return await run_in_own_thread(lambda: check(*args), CHECK_SECONDS)
    except (OverLimit, ValueError) as error:
        raise InvalidInput(f"The arguments could not be checked: {error}.") from None


def _storable(news: AgentNews) -> AgentNews:
    """Return the news as a database can hold it. No client's text is trusted to be so."""
    try:
        agent = replace(news.agent, **storable_json(vars(news.agent)))
        events = [NewEvent(**storable_json(vars(event), -_WRAPPING)) for event in news.events]
        return AgentNews(agent, events, *storable_json([news.conversation, news.unanswered]))
    except ValueError as error:
        raise InvalidInput(f"The agent's events cannot be stored: {error}.") from None
