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
"""What an agent did. See docs/agents.md#events."""


@dataclass(frozen=True)
class AgentEvent:
    """One thing that an agent did. Its `kind` decides which other fields are set."""

    kind: EventKind
    """What happened. See docs/agents.md#events."""
    offset: int
    """The event's position. Pass the last one that you saw to `events`, to go on from there."""
    at: datetime
    """When it happened."""
    id: str = ""
    """The id of what it is about: a message, a step's call, a use of a tool, or a turn."""
    text: str = ""
    """The message, the answer, the tool's result or the reason."""
    tool: str | None = None
    """The tool's name."""
    arguments: dict[str, Any] | None = None
    """The tool's arguments. In a `decision`, those that were edited."""
    approved: bool | None = None
    """Whether the tool was approved, in a `decision`."""
    by: str | None = None
    """Who decided, in a `decision`."""
    cost: Decimal | None = None
    """The cost of the step, the turn or the whole agent."""
    error: str | None = None
    """The name of the error's class, if something failed."""
    call_id: str | None = None
    """The id of a turn's last call."""
    steps: int | None = None
    """How many steps a turn took."""
    message_ids: list[str] = field(default_factory=list)
    """The messages that a turn took."""


@dataclass(frozen=True)
class ApprovalRecord:
    """A use of a tool that needs approval, and the decision if there is one."""

    agent_id: str
    """The agent that asks. Pass it to `Scenes.agent`."""
    id: str
    """The approval's id. Pass it to `approve` or `reject`."""
    tool: str
    """The tool's name."""
    arguments: dict[str, Any] | None
    """The arguments that the model gave. None once they are erased."""
    scene: str
    """The agent's scene."""
    flow: str
    """The flow that pays for the agent."""
    tenant: str | None
    """The agent's tenant."""
    user: str | None
    """The agent's user."""
    asked_at: datetime
    """When the agent asked."""
    expires_at: datetime
    """When the agent stops waiting for a decision."""
    decided_at: datetime | None
    """When it was decided."""
    approved: bool | None
    """The decision. None while it waits, and if its agent ended first."""
    decided_by: str | None
    """Who decided."""
    reason: str | None
    """Why it was refused."""
    edited_arguments: dict[str, Any] | None
    """The arguments that were replaced in the approval."""
