"""An agent's options, and the request that is built from them."""

from dataclasses import replace
from datetime import timedelta
from typing import Any, cast

from pydantic import BaseModel

from scenecall import wire
from scenecall.contract import agent_tools, requests
from scenecall.contract.mcp_tools import McpTools
from scenecall.contract.options import (
    CallOptions,
    Input,
    SharedOptions,
    build_request,
    refuse_unknown,
    seconds_of,
)
from scenecall.errors import InvalidInput
from scenecall.helpers.text import canonical_json, digest
from scenecall.wire import AgentRequest

MAX_WAIT_SECONDS = 3650 * 86_400


class AgentOptions(SharedOptions, total=False):
    """The keyword arguments of an agent."""

    id: str | None
    """The agent's workflow id, by which people find it to approve its tools. Default: random."""
    max_steps: int
    """The most calls of the scene, from one question to its answer. Default: 25."""
    approval_timeout: float | timedelta
    """How many seconds an approval may wait. Then the model is told that no one approved.
    Default: a day."""
    keep_open: bool
    """After each answer, wait for the next message."""
    idle_timeout: float | timedelta
    """How many seconds an open agent waits for a message before it ends. Default: 7 days."""
    stream: bool
    """If false, each step's text reaches `events` in one piece. Default: true."""


def build_agent_request(
    scene: str, input: Input, output_type: type[BaseModel] | None, options: AgentOptions
) -> AgentRequest:
    refuse_unknown(options, AgentOptions)
    max_steps = options.get("max_steps", AgentRequest.max_steps)
    approval = seconds_of(options.get("approval_timeout", AgentRequest.approval_timeout_seconds))
    idle = seconds_of(options.get("idle_timeout", AgentRequest.idle_timeout_seconds))
    if max_steps < 1 or not (approval and idle and approval > 0 and idle > 0):
        raise InvalidInput("max_steps, approval_timeout and idle_timeout must be above 0.")
    keep_open = bool(options.get("keep_open"))
    waits = keep_open and input is None and not options.get("messages")
    tools = [agent_tools.with_options(tool) for tool in options.get("tools") or ()]
    servers = [tool.source() for tool in tools if isinstance(tool, McpTools)]
    tools = [tool for tool in tools if not isinstance(tool, McpTools)]
    shared = {name: v for name, v in options.items() if name in SharedOptions.__annotations__}
    shared |= {"tools": tools, "stream": options.get("stream", True)}
    if waits:  # Its first message will fill the prompt.
        shared["chat"] = True
    request = AgentRequest(
        call=build_request(scene, input, output_type, cast(CallOptions, shared)),
        tools=[agent_tools.agent_tool(tool) for tool in tools],
        max_steps=max_steps,
        approval_timeout_seconds=min(approval, MAX_WAIT_SECONDS),
        keep_open=keep_open,
        idle_timeout_seconds=min(idle, MAX_WAIT_SECONDS),
        waits=waits,
        mcp=servers,
    )
    if keep_open or servers or any(tool.is_child for tool in request.tools):
        request = replace(request, call=replace(request.call, prompt_hash=wire.NEEDS_NEW_WORKER))
    _check_size(wire.without_defaults(request))
    return request


def identity_of(request: AgentRequest) -> str:
    """Return a hash that is equal for first requests that may share one agent."""
    approvals = {
        tool.name: [
            *(tool.approval, tool.approval_schema, tool.approval_activity),
            *(tool.scene, tool.agent, tool.workflow),
        ]
        for tool in request.tools
    }
    asked = [request.call.tenant, requests.fingerprint(request.call), request.keep_open]
    servers = sorted(
        canonical_json([s.server, s.only, s.prefix, s.approval, wire.without_defaults(s.rules)])
        for s in request.mcp
    )
    return digest(canonical_json([*asked, approvals, *servers]))


def _check_size(sent: dict[str, Any]) -> None:
    if (depth := _depth_below(sent)) > wire.MAX_AGENT_DEPTH:
        raise InvalidInput(
            f"Its agents are nested {depth} deep; the limit is {wire.MAX_AGENT_DEPTH}."
        )
    children = [tool for tool in sent["tools"] if "agent" in tool or "scene" in tool]
    if children and (size := requests.payload_size(sent)) > wire.MAX_PAYLOAD_BYTES:
        raise InvalidInput(
            f"The agent is {size:,} bytes as JSON; the limit is {wire.MAX_PAYLOAD_BYTES:,}."
        )


def _depth_below(sent: dict[str, Any]) -> int:
    below = (tool["agent"] for tool in sent["tools"] if "agent" in tool)
    return max((1 + _depth_below(agent) for agent in below), default=0)
