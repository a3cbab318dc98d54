"""What an agent is asked, what it carries from run to run, and what it tells of itself."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from scenecall.wire.calls import ToolCall
from scenecall.wire.requests import CallRequest


@dataclass(frozen=True)
class AgentTool:
    """A tool runs as the activity of its name, unless it has a scene, an agent or a workflow."""

    name: str
    arguments: list[str]
    """In the order in which the activity or the workflow takes them."""
    defaults: dict[str, Any] = field(default_factory=dict)
    approval: bool = False
    """The next fields can only excuse a use from it, so a worker that drops them still asks."""
    timeout_seconds: float = 60
    """For a workflow, 0 is no limit."""
    attempts: int = 3
    task_queue: str | None = None
    approval_schema: str | None = None
    """Only arguments that pass this JSON Schema need approval."""
    approval_activity: str | None = None
    """Says whether a use needs approval. It takes `approval_arguments`."""
    approval_arguments: list[str] = field(default_factory=list)
    scene: dict[str, Any] | None = None
    """A SentCall, which lacks only its input."""
    agent: dict[str, Any] | None = None
    """A SentAgent, likewise."""
    takes_message: bool = False
    """The scene's or the agent's one argument is a user's message, and not its input."""
    workflow: str | None = None
    mcp_server: str | None = None
    mcp_name: str | None = None
    """The server's own name for the tool."""

    @property
    def is_child(self) -> bool:
        return bool(self.scene or self.agent or self.workflow)


@dataclass(frozen=True)
class McpSource:
    """Which of an MCP server's tools an agent takes, and how it runs them."""

    server: str
    only: list[str] = field(default_factory=list)
    prefix: str = ""
    approval: bool = False
    """For each tool that has no rule."""
    rules: list[AgentTool] = field(default_factory=list)
    """Each has a tool's name, its approval, and the arguments that the approval reads."""
    timeout_seconds: float = 60
    attempts: int = 3
    task_queue: str | None = None


@dataclass(frozen=True)
class UserMessage:
    text: str
    id: str | None = None
    """A message is dropped if a recent one had its id."""


@dataclass(frozen=True)
class ParentAgent:
    """The outermost agent, whose events also show the approvals of those below it."""

    key: str
    path: str
    """The tool uses that lead from it to this agent, such as `2.1/4.3`."""


@dataclass(frozen=True)
class Turn:
    """An agent's work from a user's message to its answer."""

    number: int = 1
    steps_before: int = 0
    nanos_before: int = 0
    message_ids: list[str] = field(default_factory=list)
    recent_uses: list[str] = field(default_factory=list)
    """Hashes of the latest tool calls with their results."""


@dataclass(frozen=True)
class AgentRequest:
    """An agent's remaining work. Nothing else is passed on to its next run."""

    call: CallRequest
    """Its next step, without the messages in `inbox`."""
    tools: list[AgentTool]
    max_steps: int = 25
    """For each turn."""
    approval_timeout_seconds: float = 86_400
    steps: int = 0
    cost_nanos: int = 0
    keep_open: bool = False
    idle_timeout_seconds: float = 7 * 86_400
    waits: bool = False
    """No step is due until a message comes."""
    depth: int = 0
    """How many agents are above it."""
    parent: ParentAgent | None = None
    turn: Turn = Turn()
    inbox: list[UserMessage] = field(default_factory=list)
    """The messages that no step has answered yet."""
    seen_ids: list[str] = field(default_factory=list)
    closing: bool = False
    last_answer: str | None = None
    """The call that ended its last answered turn."""
    identity: str | None = None
    """A hash of its first request, which Temporal may no longer have."""
    mcp: list[McpSource] = field(default_factory=list)
    """The servers whose tools it has yet to list, and add to `tools`."""
    currency: str = ""
    cost_estimated: bool = False
    """These two only describe `cost_nanos` to people."""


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
    by: str = ""
    arguments: dict[str, Any] | None = None
    """These take the place of the model's arguments of the same names."""


@dataclass(frozen=True)
class AgentProgress:
    """How far an agent has got."""

    steps: int
    """How many calls it has made."""
    max_steps: int
    """The most calls that one turn may make."""
    cost: str
    """What it has spent, as a decimal amount."""
    running: list[str]
    """The tools that are running."""
    approvals: list[Approval]
    """The uses of tools that wait for a decision. Each has `id`, `tool` and `arguments`."""
    turn: int = 1
    """The number of the current turn."""
    idle: bool = False
    """Whether it is waiting for a message."""


@dataclass(frozen=True)
class ToolContext:
    """Whose work a tool is doing. None of it comes from the model."""

    id: str
    """The id of this use of the tool. Retries share it, so it can be an idempotency key."""
    agent_id: str
    """The id of the agent that runs the tool."""
    flow: str
    """The flow that pays for the agent."""
    tenant: str | None = None
    """The agent's tenant."""
    user: str | None = None
    """The agent's user."""
    tags: dict[str, str] = field(default_factory=dict)
    """The agent's tags."""
    flow_is_tenants_own: bool = False
    """Whether the flow's budget is kept apart from other tenants' flows of the same name."""
    depth: int = 0
    """How deeply the tool is nested in other agents and workflows."""


@dataclass(frozen=True)
class AgentLabels:
    key: str
    """The agent's id and a part of its first run's, since an id may be used again."""
    agent_id: str
    scene: str
    flow: str
    tenant: str | None
    user: str | None
    keep_open: bool
    asked_at: float
    parent: ParentAgent | None = None


@dataclass(frozen=True)
class NewEvent:
    kind: str
    id: str
    """With `kind`, it is unique in the agent. So an event that is written twice is stored once."""
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class AgentNews:
    """What an agent writes to the ledger."""

    agent: AgentLabels
    events: list[NewEvent]
    conversation: str | None
    unanswered: list[dict[str, Any]]
    """The tool results and users' messages that come after the conversation's last answer."""


@dataclass(frozen=True)
class Unfinished:
    """Where an earlier agent stopped."""

    conversation: str
    tool_calls: list[ToolCall] = field(default_factory=list)
    """Those that have no result yet."""
    results: list[dict[str, Any]] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)


def late_events_id(agent_key: str) -> str:
    return f"{agent_key}-events"
