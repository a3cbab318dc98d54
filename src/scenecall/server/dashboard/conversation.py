"""Lay calls out as a conversation, with each tool's result beside the call for it. No I/O.

The ledger keeps a result with the next call, which sent it to the model.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from scenecall.content.messages import Message, text_of
from scenecall.ledger.database import Row


@dataclass
class ToolUse:
    name: str
    arguments: str | None = None
    result: str | None = None
    id: str | None = None
    """The agent's number for it, such as 2.1."""
    state: str | None = None
    problem: str | None = None
    approval: Row | None = None
    child: tuple[str, Row] | None = None
    """The address and the totals of the sub-agent or workflow that it ran as."""


@dataclass
class Speech:
    role: str
    text: str
    uses: list[ToolUse] = field(default_factory=list)


@dataclass
class Entry:
    """One call's part in a conversation."""

    call: Row
    kind: Literal["step", "summary", "other"] = "step"
    speeches: list[Speech] = field(default_factory=list)
    uses: list[ToolUse] = field(default_factory=list)
    number: int | None = None

    @property
    def created_at(self) -> datetime:
        moment: datetime = self.call.created_at
        return moment


class Conversation:
    """Give it what was said in order. A result then finds its call in what it returned before."""

    def __init__(self) -> None:
        self._open: dict[str, ToolUse] = {}

    def step(self, call: Row) -> Entry:
        if call.erased_at is not None:
            self._open = {}
            return Entry(call)
        entry = Entry(call, speeches=self.hear(call.messages[call.examples :]))
        if call.answer_attempt is not None:
            entry.speeches += [Speech("assistant", call.answer)] if call.answer else []
            entry.uses = self.ask_for(call.tool_calls or [])
        return entry

    def hear(self, messages: Iterable[Message]) -> list[Speech]:
        """Return the messages, less the results that have found their calls."""
        speeches: list[Speech] = []
        for message in messages:
            role, text = message["role"], text_of(message, image="[image]")
            if use := self._open.get(message.get("tool_call_id", "")):
                use.result = text
            elif calls := message.get("tool_calls"):
                named = [{"id": call["id"], **call["function"]} for call in calls]
                speeches.append(Speech(role, text, self.ask_for(named)))
            else:
                speeches.append(Speech(role, text))
        return speeches

    def ask_for(self, calls: Sequence[Mapping[str, Any]]) -> list[ToolUse]:
        uses = [ToolUse(call["name"], call["arguments"]) for call in calls]
        # Some providers give every step's calls the same ids, so the earlier ones are dropped.
        self._open = {call["id"]: use for call, use in zip(calls, uses, strict=True)}
        return uses
