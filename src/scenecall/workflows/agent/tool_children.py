"""Run a tool that is a scene, an agent or a user's workflow, on its agent's behalf."""

import asyncio
import contextlib
from dataclasses import replace
from datetime import timedelta
from typing import Any

from temporalio import exceptions, workflow

from scenecall import wire
from scenecall.activities.agents import AgentActivities
from scenecall.contract.tool_context import context_of_use, on_behalf_of
from scenecall.contract.versions import read_request
from scenecall.errors import InvalidInput, SceneError
from scenecall.wire import AgentRequest, AgentTool, Answer, CallRequest, ParentAgent
from scenecall.workflows import children
from scenecall.workflows.agent import local
from scenecall.workflows.agent.approvals import Use
from scenecall.workflows.agent.state import AgentState


def is_child(tool: AgentTool) -> bool:
    return bool(tool.scene or tool.agent or tool.workflow)


class ChildTool:
    def __init__(self, state: AgentState, key: str, use: Use) -> None:
        self._state, self._key, self._use, self._tool = state, key, use, use.tool
        info = workflow.info()
        root = (info.root or info).workflow_id
        self._context = context_of_use(state.request, info.workflow_id, key, root, use.id)
        self._workflow_id = f"{info.workflow_id}/{use.id}"
        self._place = f"Tool use {use.id}"

    async def run(self) -> Any:
        """Return the tool's result, or its error as text."""
        if not self._tool.scene and self._state.request.depth >= wire.MAX_AGENT_DEPTH:
            return (
                f"Error: agents may be nested only {wire.MAX_AGENT_DEPTH} deep. Do this yourself."
            )
        try:
            if self._tool.workflow:
                return await self._run_workflow(self._tool.workflow)
            answer = await self._run_scene_or_agent()
        except SceneError as error:
            self._state.add_cost_of(error)
            return f"Error: {error}"
        self._state.add_cost_of(answer)
        return answer.text

    async def _run_scene_or_agent(self) -> Answer:
        queue, above = self._tool.task_queue, self._state.request
        if self._tool.scene:
            call = self._with_input(read_request(CallRequest, self._tool.scene))
            return await children.call_scene(lambda: call, queue, self._place)
        agent = read_request(AgentRequest, self._tool.agent or {})
        parent = above.parent
        agent = replace(
            agent,
            call=self._with_input(agent.call),
            approval_timeout_seconds=above.approval_timeout_seconds,
            depth=above.depth + 1,
            parent=replace(parent, path=f"{parent.path}/{self._use.id}")
            if parent
            else ParentAgent(self._key, self._use.id),
        )
        return await children.run_agent(lambda: agent, self._workflow_id, queue, self._place)

    def _with_input(self, call: CallRequest) -> CallRequest:
        call, arguments = on_behalf_of(self._context, call), self._use.arguments
        if not self._tool.takes_message:
            return replace(call, input=arguments)
        message = {"role": "user", "content": arguments[self._tool.arguments[0]]}
        return replace(call, chat=True, messages=[message])

    async def _run_workflow(self, name: str) -> Any:
        # Its calls are the user's own, so only the ledger can say what they cost.
        tag, value = f"tool_use_{self._context.depth}", self._context.id[-255:]
        began = workflow.time()
        try:
            return await self._execute_workflow(name, self._context.tags | {tag: value})
        finally:
            with contextlib.suppress(SceneError):
                spend = AgentActivities.tagged_spend
                self._state.add_cost(await local.run(spend, self._context.flow, tag, value, began))

    async def _execute_workflow(self, name: str, tags: dict[str, str]) -> Any:
        seconds = self._tool.timeout_seconds
        try:
            return await workflow.execute_child_workflow(
                name,
                args=[self._use.arguments[argument] for argument in self._tool.arguments],
                id=self._workflow_id,
                task_queue=self._tool.task_queue,
                execution_timeout=timedelta(seconds=seconds) if seconds else None,
                parent_close_policy=workflow.ParentClosePolicy.REQUEST_CANCEL,
                memo={wire.TOOL_CONTEXT_MEMO: replace(self._context, tags=tags)},
                static_summary=self._place,
            )
        except exceptions.WorkflowAlreadyStartedError:
            raise InvalidInput(f"A workflow '{self._workflow_id}' is running already.") from None
        except exceptions.ChildWorkflowError as failure:
            if workflow.cancellation_reason() is not None:
                raise asyncio.CancelledError from None
            return f"Error: {failure.cause}"
