"""What an agent is asked, and what it tells of itself."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from scenecall.wire.requests import CallRequest


@dataclass(frozen=True)
class AgentTool:
    name: str
    """Its activity's name too."""
    arguments: list[str]
    """In the order in which the activity takes them."""
    defaults: dict[str, Any] = field(default_factory=dict)
    approval: bool = False
    timeout_seconds: float = 60
    attempts: int = 3
    task_queue: str | None = None


@dataclass(frozen=True)
class AgentRequest:
    """An agent's remaining work. Nothing else is passed on to its next run."""

    call: CallRequest
    tools: list[AgentTool]
    max_steps: int = 25
    approval_timeout_seconds: float = 86_400
    steps: int = 0
    cost_nanos: int = 0


SentAgent = Annotated[dict[str, Any], AgentRequest]


@dataclass(frozen=True)
class Approval:
    id: str
    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Decision:
    id: str
    approved: bool
    reason: str = ""


@dataclass(frozen=True)
class AgentProgress:
    steps: int
    max_steps: int
    cost: str
    """A decimal amount."""
    running: list[str]
    approvals: list[Approval]
