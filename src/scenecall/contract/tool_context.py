"""Tell a tool whose work it is doing, and pass that on to the calls that it makes."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import replace

from temporalio import workflow

from scenecall import wire
from scenecall.errors import ConfigError, SceneError
from scenecall.wire import AgentRequest, CallRequest, ToolContext

_current: ContextVar[ToolContext | SceneError | None] = ContextVar("tool_context", default=None)


def tool_context() -> ToolContext:
    """Return the tenant, user and flow of the agent that runs this tool, and this use's id."""
    found = context_of_workflow() if workflow.in_workflow() else _current.get()
    if isinstance(found, SceneError):
        raise found
    if found is None:
        raise ConfigError(
            "tool_context() works only in an agent's tool, on a worker that has ScenecallPlugin. "
            "In a test, call the tool inside scenecall.testing.as_tool()."
        )
    return found


@contextlib.contextmanager
def providing(context: ToolContext | SceneError) -> Iterator[None]:
    """Make `tool_context` return the context, or raise the error."""
    token = _current.set(context)
    try:
        yield
    finally:
        _current.reset(token)


def context_of_use(
    agent: AgentRequest, agent_id: str, key: str, root: str, use: str
) -> ToolContext:
    call = agent.call
    return ToolContext(
        id=f"{key}/{use}",
        agent_id=agent_id,
        flow=call.flow or root,
        tenant=call.tenant,
        user=call.user,
        tags=call.tags,
        flow_is_tenants_own=call.flow_is_tenants_own,
        depth=agent.depth,
    )


def context_of_workflow() -> ToolContext | None:
    """Return the context of this workflow, if it or one above it is a tool."""
    return workflow.memo_value(wire.TOOL_CONTEXT_MEMO, None, type_hint=ToolContext)


def on_behalf_of(context: ToolContext | None, call: CallRequest) -> CallRequest:
    """Return the call with the context's tenant, user and flow, where it names none itself."""
    if context is None:
        return call
    return replace(
        call,
        tenant=call.tenant or context.tenant,
        user=call.user or context.user,
        tags=context.tags | call.tags,
        flow=call.flow or context.flow,
        flow_is_tenants_own=call.flow_is_tenants_own if call.flow else context.flow_is_tenants_own,
    )
