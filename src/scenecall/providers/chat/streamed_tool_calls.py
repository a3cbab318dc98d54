"""Join the pieces of streamed tool calls. Servers disagree on what marks a new call."""

import json
from dataclasses import dataclass, field
from typing import Any

from scenecall.providers.chat.completions import STANDARD_TOOL_CALL_FIELDS
from scenecall.providers.replies import as_text
from scenecall.providers.usage import value_at


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    other_fields: dict[str, Any] = field(default_factory=dict)

    @property
    def has_whole_arguments(self) -> bool:
        if not self.arguments or not self.arguments[-1].rstrip().endswith("}"):
            return False
        try:
            json.loads("".join(self.arguments))
        except (ValueError, RecursionError):
            return False
        return True


class StreamedToolCalls:
    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._latest_at: dict[str, _Call] = {}
        self._by_place_and_id: dict[tuple[str, str], _Call] = {}
        self._announced_at: dict[str, tuple[str, str]] = {}

    def add(self, piece: Any) -> None:
        if not isinstance(piece, dict):
            return
        place, call_id = str(piece.get("index")), as_text(piece.get("id"))
        name = as_text(value_at(piece, "function", "name"))
        given = value_at(piece, "function", "arguments")
        arguments = given if isinstance(given, str) else "" if given is None else json.dumps(given)

        # The id, the name and the arguments may each come in a piece of their own.
        announced_id, announced_name = self._announced_at.pop(place, ("", ""))
        if call_id in ("", announced_id):
            call_id, name = announced_id, name or announced_name
        if not arguments:
            self._announced_at[place] = (call_id, name)

        call = self._by_place_and_id.get((place, call_id)) or self._latest_at.get(place)
        if call and call_id and call_id == call.id and _repeats(call, name, arguments):
            return
        if call is None or _starts_another(call, call_id, name, arguments):
            self._calls.append(call := _Call())
        self._latest_at[place] = call
        if call_id:
            self._by_place_and_id[place, call_id] = call

        call.id, call.name = call.id or call_id, call.name or name
        if call.arguments == ["{}"] and arguments.strip():  # That was only a placeholder.
            call.arguments.clear()
        if arguments:
            call.arguments.append(arguments)
        for key, value in piece.items():
            if value and key not in STANDARD_TOOL_CALL_FIELDS:
                call.other_fields[key] = value

    def whole(self) -> list[dict[str, Any]]:
        """Return the calls as a reply that is not streamed has them."""
        return [
            call.other_fields
            | {"id": call.id, "function": {"name": call.name, "arguments": "".join(call.arguments)}}
            for call in self._calls
            if call.name or call.arguments
        ]


def _starts_another(call: _Call, call_id: str, name: str, arguments: str) -> bool:
    if not (name and call.name):
        return False  # Some servers give each piece of one call a new id.
    if name != call.name or (call_id and call.id and call_id != call.id):
        return True
    # Others repeat the name in each piece, and others again give no call an id.
    opens = arguments.lstrip().startswith("{")
    return opens and call.arguments != ["{}"] and call.has_whole_arguments


def _repeats(call: _Call, name: str, arguments: str) -> bool:
    """Return whether a piece gives the call's whole arguments again, as a last one may."""
    return (
        name in ("", call.name)
        and arguments.startswith("{")
        and call.has_whole_arguments
        and "".join(call.arguments) == arguments
    )
