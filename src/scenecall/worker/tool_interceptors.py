"""What a worker does around agents' tools, in their activities and in their workflows."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import (
    ActivityInboundInterceptor,
    ExecuteActivityInput,
    Interceptor,
    StartActivityInput,
    StartChildWorkflowInput,
    WorkflowInboundInterceptor,
    WorkflowInterceptorClassInput,
    WorkflowOutboundInterceptor,
)

from scenecall import wire
from scenecall.client.history import read_start
from scenecall.contract.tool_context import context_of_use, context_of_workflow, providing
from scenecall.errors import SceneError, Unavailable
from scenecall.wire import AgentRequest, CallRequest, ToolContext

REMEMBERED_RUNS = 2000

_OWN_WORKFLOWS = (wire.SCENE_CALL, wire.SCENE_AGENT, wire.SCENE_EMBEDDING)


class ToolContexts(Interceptor):
    """Makes `tool_context` work in an activity.

    It reads the agent's input, which the codec protects. A header would show the user to anyone.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._by_run: dict[str, Callable[[str], ToolContext]] = {}

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _WithContext(next, self)

    async def of_use(self, agent_id: str, run_id: str, use: str) -> ToolContext | SceneError:
        if run_id not in self._by_run:
            try:
                started, agent = await read_start(self._client, agent_id, run_id, AgentRequest)
            except RPCError as error:  # Only a tool that asks for its context fails of this.
                return Unavailable(f"Temporal did not give the tool's context: {error.message}")
            if agent is None:
                return Unavailable("This worker cannot read the request of the tool's agent.")
            key = wire.call_id_of(agent_id, started.first_execution_run_id)
            root = started.root_workflow_execution.workflow_id or agent_id
            if len(self._by_run) >= REMEMBERED_RUNS:
                del self._by_run[next(iter(self._by_run))]
            self._by_run[run_id] = partial(context_of_use, _only_owner(agent), agent_id, key, root)
        return self._by_run[run_id](use)


def _only_owner(agent: AgentRequest) -> AgentRequest:
    """Return the request without its text, which is not worth keeping in memory."""
    call = agent.call
    owner = CallRequest(call.scene, tenant=call.tenant, user=call.user, tags=call.tags)
    owner = dataclasses.replace(owner, flow=call.flow, flow_is_tenants_own=call.flow_is_tenants_own)
    return AgentRequest(owner, [], depth=agent.depth)


class _WithContext(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, contexts: ToolContexts) -> None:
        super().__init__(next)
        self._contexts = contexts

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        info = activity.info()
        if not info.activity_id.startswith(wire.TOOL_USE_PREFIX):
            return await super().execute_activity(input)
        use = info.activity_id.removeprefix(wire.TOOL_USE_PREFIX)
        use = use.removesuffix(wire.APPROVAL_CHECK_SUFFIX)
        run = (str(info.workflow_id), str(info.workflow_run_id))
        with providing(await self._contexts.of_use(*run, use)):
            return await super().execute_activity(input)


class ToolWorkflows(Interceptor):
    def workflow_interceptor_class(
        self, input: WorkflowInterceptorClassInput
    ) -> type[WorkflowInboundInterceptor]:
        return _Inbound


class _Inbound(WorkflowInboundInterceptor):
    def init(self, outbound: WorkflowOutboundInterceptor) -> None:
        super().init(_Outbound(outbound))


class _Outbound(WorkflowOutboundInterceptor):
    def start_activity(self, input: StartActivityInput) -> workflow.ActivityHandle[Any]:
        if (input.activity_id or "").startswith(wire.TOOL_USE_PREFIX):
            # Or the worker that runs the agent would take the tool each time, even if it lacks it.
            input.disable_eager_execution = True
        return super().start_activity(input)

    async def start_child_workflow(
        self, input: StartChildWorkflowInput
    ) -> workflow.ChildWorkflowHandle[Any, Any]:
        """Pass a tool's context down, so that all below it spend from the same budget."""
        if input.workflow not in _OWN_WORKFLOWS and (context := context_of_workflow()):
            input.memo = {wire.TOOL_CONTEXT_MEMO: context, **(input.memo or {})}
        return await super().start_child_workflow(input)
