"""What a reader of an agent is given."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

EventKind = Literal[
    "message",
    "refused",
    "text",
    "reset",
    "step",
    "tool_start",
    "tool_missing",
    "tool_result",
    "approval",
    "decision",
    "compaction",
    "turn_end",
    "end",
]


@dataclass(frozen=True)
class AgentEvent:
    kind: EventKind
    offset: int
    """Pass the last one seen to `events`, to go on from there."""
    at: datetime
    id: str = ""
    """Of what it is about: a message, a step's call, a use of a tool, or a turn."""
    text: str = ""
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    approved: bool | None = None
    by: str | None = None
    cost: Decimal | None = None
    error: str | None = None
    """The name of its class."""
    call_id: str | None = None
    """Of a turn's last call."""
    steps: int | None = None
    message_ids: list[str] = field(default_factory=list)
    """The messages that a turn took."""


@dataclass(frozen=True)
class ApprovalRecord:
    agent_id: str
    id: str
    tool: str
    arguments: dict[str, Any] | None
    """None once they are erased."""
    scene: str
    flow: str
    tenant: str | None
    user: str | None
    asked_at: datetime
    expires_at: datetime
    decided_at: datetime | None
    approved: bool | None
    """None while it waits, and if its agent ended first."""
    decided_by: str | None
    reason: str | None
    edited_arguments: dict[str, Any] | None
