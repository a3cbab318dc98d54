"""Fit a chat request to what a provider accepts, or say why it cannot be fitted."""

import json
from collections.abc import Sequence
from typing import Any

from scenecall.providers.profile import Profile

Tools = list[dict[str, Any]]


def sampling_fields(
    profile: Profile, temperature: float | None, top_p: float | None
) -> dict[str, float]:
    """Return the nearest values that the provider accepts."""
    fields = {}
    if profile.takes_sampling and temperature is not None:
        fields["temperature"] = min(temperature, profile.highest_temperature)
    if profile.takes_sampling and top_p is not None:
        fields["top_p"] = max(top_p, profile.lowest_top_p)
    if (decimals := profile.sampling_decimals) is None:
        return fields
    return {name: round(value, decimals) for name, value in fields.items()}


def stop_sequences(profile: Profile, stop: Sequence[str]) -> list[str]:
    """Return the sequences to send. If they do not fit, drop those that could never fire first."""
    if _stop_problem(profile, stop) is None:
        return list(stop)
    unique = list(dict.fromkeys(stop))
    return [s for s in unique if not any(s != other and s.startswith(other) for other in unique)]


def why_stop_is_refused(profile: Profile, stop: Sequence[str]) -> str | None:
    return _stop_problem(profile, stop_sequences(profile, stop))


def _stop_problem(profile: Profile, stop: Sequence[str]) -> str | None:
    most, longest = profile.most_stop_sequences, profile.longest_stop_bytes
    if most is not None and len(stop) > most:
        return f"it takes at most {most} stop sequences" if most else "it takes no stop sequences"
    if longest is not None and any(len(s.encode(errors="replace")) > longest for s in stop):
        return f"it takes no stop sequence over {longest} bytes"
    return None


def why_tool_choice_is_refused(
    profile: Profile, thinks: bool, choice: str | None, tool_count: int
) -> str | None:
    if choice in (None, "auto", "none") or profile.can_force_tool(thinks):
        return None
    if profile.can_name_tool(thinks):
        fits = choice != "required" or tool_count == 1
        return None if fits else "tool_choice cannot force a tool on it, except by name"
    could = profile.can_force_tool(False) or profile.can_name_tool(False)
    return "tool_choice cannot force a tool on it" + (" while it thinks" if could else "")


def whole_tools(tools: Tools) -> Tools:
    """Return the tools, each with a description and parameters."""
    return [tool | {"function": tool["function"] | _missing(tool["function"])} for tool in tools]


def bytes_to_make_whole(tools: Tools) -> int:
    """Return the most bytes that `whole_tools` adds."""
    return sum(len(json.dumps(added)) for tool in tools if (added := _missing(tool["function"])))


def _missing(function: dict[str, Any]) -> dict[str, Any]:
    fillers = {"description": function["name"], "parameters": {"type": "object", "properties": {}}}
    return {key: filler for key, filler in fillers.items() if not function.get(key)}
