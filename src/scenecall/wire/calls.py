"""What passes between a call's workflow and its activities, and back to its caller."""

from dataclasses import dataclass, field
from typing import Any

from scenecall.wire.requests import SentCall


@dataclass(frozen=True)
class StartedCall:
    """A request, and what only its workflow knows."""

    request: SentCall
    call_id: str
    started_at: float
    parent_flow: str | None = None
    root_flow: str | None = None
    waited_seconds: float = 0
    """How much of its deadline the call has used. Each part is measured on one clock."""
    may_be_planned: bool = False
    """This is not the workflow's first task, so one that was lost may have begun the call."""


@dataclass(frozen=True)
class ToolCall:
    """A tool that the model asks for."""

    id: str
    """The id to send back with the tool's result."""
    name: str
    """The tool's name."""
    arguments: str
    """The arguments, as the JSON text that the model wrote."""
    problem: str | None = None
    """Set if there is no such tool, or the arguments do not fit its schema."""
    extra_content: dict[str, Any] | None = field(default=None, hash=False)
    """The provider's own data, such as Gemini's signature. If you keep the history yourself,
    send it back."""


@dataclass(frozen=True)
class Answer:
    call_id: str
    text: str
    provider: str
    model: str
    prompt_id: str
    prompt_version: str
    attempts: int
    cost_nanos: int
    currency: str
    output_span: list[int] | None = None
    """Where in `text` the validated JSON starts and ends, in code points."""
    truncated: bool = False
    served_model: str | None = None
    filing_number: str | None = None
    input_tokens: int | None = None
    cached_input_tokens: int | None = None
    output_tokens: int | None = None
    variant: str | None = None
    tool_calls: list[ToolCall] = field(default_factory=list)
    steps: int = 1
    reasoning_tokens: int = 0
    cache_write_tokens: int = 0
    output_is_bare: bool = False
    """The text in `output_span` is itself the output: a string that came without quotes."""
    dimensions: int | None = None
    """Of an embedding's vectors, which stay in the ledger."""
    parts: list[str] = field(default_factory=list)
    """For a list of texts, the calls that hold its vectors."""
    vectors: str | None = None
    """In base64, if a flow asked for them and they fit a payload."""
    shared: bool = False
    """It was bought by an equal request."""
    cost_estimated: bool = False
    """Some attempt's bill is unknown, so the cost counts that one at its worst case."""


@dataclass(frozen=True)
class Plan:
    """A scene's settings, frozen as its call begins, so that no deploy can change a replay."""

    call_id: str
    ledger_id: str
    scene: str
    prompt_id: str
    prompt_version: str
    prompt_hash: str
    routes: list[str]
    critical: bool
    thinking: bool
    temperature: float | None
    input_token_bound: int
    max_output_tokens: int
    attempts_per_route: int
    reasks: int
    max_attempts: int
    attempt_timeout_seconds: float
    deadline_seconds: float
    output_model: str | None = None
    """The registered model whose validators the answer must pass."""
    variant: str | None = None
    top_p: float | None = None
    stop: list[str] | None = None
    images: int = 0
    searchable: bool = False
    earlier_answer: Answer | None = None
    """Set when the idempotency key, or an equal request, has been answered before."""
    messages: list[dict[str, Any]] | None = None
    """Set only where the ledger may not store them."""
    cleared: bool = False
    """The first request passed the gate while the call was planned."""
    started_at: float = 0
    """When the workflow started, as Unix time. It is the call's place in any queue."""
    patience_seconds: float = 0
    """How long the call bears with its last usable route, while that route is failing."""
    attempts_per_route_is_set: bool = True
    max_attempts_is_set: bool = True
    """A limit that the config sets is kept exactly. A default one gives way in bad weather."""
    routes_left_out: dict[str, str] = field(default_factory=dict)
    """The scene's routes that would refuse this request, each with the reason."""
    tool_filler_tokens: int = 0
    """The most input that is added for a route which needs every part of a tool."""
    tool_choice: str | None = None
    stream: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    """The other AttemptOptions that are set. By name, so that no older worker can drop one."""
    request_hash: str | None = None
    """Set if the call may share an answer. Equal requests have the same."""
    cache_seconds: float = 0
    searchable_owners: dict[str, str] = field(default_factory=dict)
    """Its flow and tenant, by the name of their search attribute, if those may be set."""
    first_try_is_local: bool = False
    """The scene has `attempt_mode: local`."""

    def attempt_options(self) -> dict[str, Any]:
        return {"tool_choice": self.tool_choice, "stream": self.stream, **self.options}

    @property
    def longest_pause_seconds(self) -> float:
        """Return the longest pause while waiting for budget or a slot.

        It grows with the deadline, so that a long wait cannot fill the history.
        """
        return max(1.0, self.deadline_seconds / 200)


@dataclass(frozen=True)
class RouteRequest:
    """What a call asks one route: its first request, or a re-ask. Each may take several tries."""

    plan: Plan
    route_index: int
    reask: int
    may_pass_on: bool = False
    """A worker that lacks the route or the schema may name other workers, and not refuse."""
    earlier_runs: int = 0
    """Added to the activity's attempt number, which starts again at 1 with each scheduling."""

    @property
    def route(self) -> str:
        return self.plan.routes[self.route_index]

    @property
    def reason(self) -> str:
        return "re-ask" if self.reask else "failover" if self.route_index else "first"


@dataclass(frozen=True)
class FailedCall:
    """A call that has ended with no answer."""

    plan: Plan
    error: str
    message: str = ""


@dataclass(frozen=True)
class ClosedCall:
    """What a failed call has cost."""

    cost_nanos: int
    currency: str = ""
    cost_estimated: bool = False


@dataclass(frozen=True)
class RefusedCall:
    """A call that has ended with no plan."""

    started: StartedCall
    error: str
    message: str


@dataclass(frozen=True)
class RecordedRefusal:
    """What a refused call's workflow has no plan to tell it."""

    scene: str
    searchable: bool
    searchable_owners: dict[str, str]
    kept_plan: Plan | None = None
    """Set if the call was not refused after all, since it has made a local try."""


@dataclass(frozen=True)
class ChildState:
    """What a flow has found out about a call that no worker has ended."""

    answer: Answer | None = None
    overdue_call_id: str | None = None
    seconds_until_overdue: float | None = None


def call_id_of(workflow_id: str, run_id: str) -> str:
    """Return a call's id. A workflow id may be used again, but each run is a separate call."""
    return f"{workflow_id}.{run_id[-6:]}"


def workflow_id_of(call_id: str) -> str:
    return call_id.rpartition(".")[0] or call_id
