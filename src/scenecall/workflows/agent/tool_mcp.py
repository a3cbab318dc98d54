"""List the tools of an agent's MCP servers. From then on they are tools like its others."""

import asyncio
import json
from collections import Counter
from datetime import timedelta

from scenecall import wire
from scenecall.content.tools import MAX_TOOLS
from scenecall.contract.failures import as_scene_errors
from scenecall.contract.requests import payload_size
from scenecall.contract.versions import read_request
from scenecall.errors import InvalidInput
from scenecall.wire import AgentRequest, AgentTool, McpListing, McpSource
from scenecall.workflows.agent import tool_activity
from scenecall.workflows.agent.log import AgentLog
from scenecall.workflows.agent.state import AgentState

LIST_SECONDS = 120
WAIT_FOR_WORKER = timedelta(seconds=30)
"""Less than for a call. Nothing is lost yet, and the server's name may be a typing mistake."""


async def list_tools(state: AgentState, log: AgentLog) -> None:
    """Add every server's tools to the agent, or raise and add none."""
    state.note_messages()
    turn = state.request.turn.number
    asked = (_list(each, f"{turn}.list.{n}", log) for n, each in enumerate(state.request.mcp, 1))
    listings = []
    for ending in await asyncio.gather(*asked, return_exceptions=True):
        if isinstance(ending, BaseException):
            raise ending
        listings.append(ending)
    tools = [*state.request.tools, *(tool for each in listings for tool in each.tools)]
    texts = [state.request.call.tools or "[]", *(each.definitions for each in listings)]
    # The worker that plans the step sorts them, so their order here cannot move the cached prefix.
    joined = [definition for text in texts for definition in json.loads(text)]
    definitions = json.dumps(joined, ensure_ascii=False, separators=(",", ":"))
    _check(state.request, tools, definitions)
    state.listed(tools, definitions)


async def _list(source: McpSource, use: str, log: AgentLog) -> McpListing:
    lister = AgentTool(
        source.server,
        [],
        timeout_seconds=LIST_SECONDS,
        task_queue=source.task_queue,
        mcp_server=source.server,
    )
    with as_scene_errors():
        sent = wire.without_defaults(source)
        found = await tool_activity.run(lister, use, [sent], log, WAIT_FOR_WORKER)
    return read_request(McpListing, found)


def _check(request: AgentRequest, tools: list[AgentTool], definitions: str) -> None:
    uses = Counter(tool.name for tool in tools)
    if clash := next((tool for tool in tools if tool.mcp_server and uses[tool.name] > 1), None):
        raise InvalidInput(
            f"The tool '{clash.name}' of MCP server '{clash.mcp_server}' has another tool's name. "
            "Give its McpTools a `prefix`, or leave it out with `only`."
        )
    advice = "Choose fewer of its MCP servers' tools with `only`."
    if len(tools) > MAX_TOOLS:
        raise InvalidInput(f"The agent has {len(tools)} tools; the limit is {MAX_TOOLS}. {advice}")
    if payload_size([wire.without_defaults(request), definitions]) > wire.MAX_PAYLOAD_BYTES:
        limit = f"{wire.MAX_PAYLOAD_BYTES:,} bytes"
        raise InvalidInput(f"With its tools, the agent's request is over {limit}. {advice}")
