"""Turn a server's list into the tools that an agent asked for."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import mcp_types

from scenecall.content.tools import MAX_TOOLS, tools_text
from scenecall.errors import InvalidInput
from scenecall.helpers.text import digest, shorten, storable
from scenecall.wire import AgentTool, McpListing, McpSource

MAX_NAME_CHARACTERS = 64
MAX_DEFINITION_BYTES = 500_000


def choose(source: McpSource, listed: Sequence[mcp_types.Tool]) -> tuple[McpListing, list[str]]:
    """Return the agent's tools, and why any others were left out. Or else raise InvalidInput."""
    by_name = {tool.name: tool for tool in listed}
    _require_tools(source, "only", source.only, by_name)
    _require_tools(source, "approval", [rule.name for rule in source.rules], by_name)
    wanted = sorted(source.only or by_name)
    if len(wanted) > MAX_TOOLS:
        raise _refusal(source, f"has {len(wanted):,} tools. Choose up to {MAX_TOOLS} with `only`.")
    tools, definitions, left_out = [], [], []
    for own_name, name in _names_for_model(source.prefix, wanted).items():
        definition = _definition(name, by_name[own_name])
        try:
            tools_text([definition], check_large_schemas=True)
        except InvalidInput as error:
            left_out.append(storable(shorten(f"'{own_name}' is left out. {error}", 500)))
        else:
            definitions.append(definition)
            tools.append(_agent_tool(source, name, by_name[own_name]))
    if left_out and (source.only or not tools):
        raise _refusal(source, f"has a tool that cannot be used: {left_out[0]}")
    if not tools:
        raise _refusal(source, "has no tools.")
    text = tools_text(definitions, check_large_schemas=True)
    if (size := len(text.encode())) > MAX_DEFINITION_BYTES:
        limit = f"the limit is {MAX_DEFINITION_BYTES:,}. Choose fewer with `only`."
        raise _refusal(source, f"describes its tools in {size:,} bytes; {limit}")
    return McpListing(tools, text), left_out


def _require_tools(source: McpSource, option: str, names: list[str], has: Collection[str]) -> None:
    if unknown := [name for name in names if name not in has]:
        known = storable(shorten(", ".join(sorted(has)), 1000)) or "none"
        raise _refusal(
            source, f"has no tool '{unknown[0]}', which `{option}` names. It has: {known}."
        )


def _names_for_model(prefix: str, names: list[str]) -> dict[str, str]:
    """Return a name that providers take for each. A hash keeps those that we change apart."""
    plain = {name: re.sub(r"[^A-Za-z0-9_-]", "_", prefix + name) for name in names}
    uses = Counter(plain.values())

    def fitted(name: str, new: str) -> str:
        is_its_own = uses[new] == 1 or new == prefix + name
        if is_its_own and 0 < len(new) <= MAX_NAME_CHARACTERS:
            return new
        return f"{new[: MAX_NAME_CHARACTERS - 9]}_{digest(name)[:8]}"

    return {name: fitted(name, new) for name, new in plain.items()}


def _definition(name: str, tool: mcp_types.Tool) -> dict[str, Any]:
    return {
        "name": name,
        "description": tool.description or tool.title or "",
        "parameters": {"type": "object", "properties": {}} | tool.input_schema,
    }


def _agent_tool(source: McpSource, name: str, tool: mcp_types.Tool) -> AgentTool:
    for_all = AgentTool(tool.name, [], approval=source.approval)
    rule = next((rule for rule in source.rules if rule.name == tool.name), for_all)
    arguments = tool.input_schema.get("properties", {})
    if unknown := [each for each in rule.arguments if each not in arguments]:
        raise InvalidInput(
            f"The approval of tool '{tool.name}' reads '{unknown[0]}', but its arguments are: "
            f"{storable(shorten(', '.join(arguments), 1000)) or 'none'}."
        )
    return replace(
        rule,
        name=name,
        arguments=[],
        timeout_seconds=source.timeout_seconds,
        attempts=source.attempts,
        task_queue=source.task_queue,
        mcp_server=source.server,
        mcp_name=tool.name,
    )


def _refusal(source: McpSource, problem: str) -> InvalidInput:
    return InvalidInput(f"MCP server '{source.server}' {problem}")
