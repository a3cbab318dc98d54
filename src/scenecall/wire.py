"""The names and values that pass through Temporal.

All of this is stored in workflow histories. Add fields with defaults; never rename or remove
one. Fields hold only JSON's own types, so that any data converter can carry them.
"""

from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass
from datetime import timedelta
from typing import Annotated, Any

SCENE_CALL = "SceneCall"
PLAN = "scenecall.plan"
GATE = "scenecall.gate"
ATTEMPT = "scenecall.attempt"
CLOSE = "scenecall.close"
RECORDED_ANSWER = "scenecall.recorded_answer"
CHILD_STATE = "scenecall.child_state"
FLOW_SPEND = "scenecall.flow_spend"

SCENE_AGENT = "SceneAgent"
PROGRESS = "progress"
DECIDE = "decide"
TOOL_USE_PREFIX = "scenecall-tool-"

SCENE_BATCH = "SceneBatch"
BATCH_PAGE = "scenecall.batch_page"
BATCH_RECORD = "scenecall.batch_record"
STOP = "stop"

SCENE_EMBEDDING = "SceneEmbedding"
SCENE_VECTORS = "SceneVectors"
DIVIDE = "scenecall.divide"
READ_VECTORS = "scenecall.read_vectors"
EMBEDDING = "scenecall.embedding"
"""An embedding call's prompt id, its request's `prompt_hash` and its plan's `output_model`.

Release 0.1.0 drops fields that it does not know, but refuses a prompt or a schema that it lacks.
So it can neither plan nor send such a call as a chat.
"""
MAX_PAGE_BYTES = 1024 * 1024
"""Of vectors in one payload, before base64."""

TENANT_MEMO = "scenecall.tenant"
"""Says whose a call is, even before the ledger has it."""

DEFAULT_TASK_QUEUE = "scenecall"
SIDE_QUEUE_WAIT_SECONDS = 15
MAX_DEADLINE_SECONDS = 86_400
MAX_PAYLOAD_BYTES = 1_500_000
"""Temporal refuses a payload over 2 MiB; the rest is left for a codec to use."""


@dataclass(frozen=True)
class Rules:
    """How `contract.requests` treats one field of a request. Data converters ignore this."""

    max_length: int | None = None
    """For text, which then may not be empty either."""
    changes_answer: bool = True
    """If false, requests that differ only in this field may share an idempotency key."""


Label = Annotated[str | None, Rules(max_length=255)]


@dataclass(frozen=True, kw_only=True)
class AttemptOptions:
    """The options that pass unchanged from a request, through its plan, to each attempt."""

    tool_choice: Label = None
    stream: Annotated[bool, Rules(changes_answer=False)] = False
    parallel_tool_calls: bool | None = None
    seed: int | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None


@dataclass(frozen=True)
class CallRequest(AttemptOptions):
    scene: str
    input: dict[str, Any] = field(default_factory=dict)
    messages: list[dict[str, Any]] = field(default_factory=list)
    output_schema: str | None = None
    """As JSON text, because converters reorder the keys of an object."""
    output_model: Annotated[str | None, Rules(changes_answer=False)] = None
    """The class name of the pydantic model that `output_schema` came from."""
    key: Annotated[str | None, Rules(max_length=255, changes_answer=False)] = None
    deadline_seconds: Annotated[float | None, Rules(changes_answer=False)] = None
    tenant: Annotated[str | None, Rules(max_length=255, changes_answer=False)] = None
    user: Label = None
    tags: Annotated[dict[str, str], Rules(changes_answer=False)] = field(default_factory=dict)
    variant: Label = None
    model: Label = None
    config: dict[str, Any] = field(default_factory=dict)
    context: dict[str, Any] = field(default_factory=dict)
    conversation: Annotated[str | None, Rules(max_length=300)] = None
    tools: str | None = None
    """OpenAI's list of tools, as JSON text."""
    prompt_hash: Label = None
    """If set, the scene's current prompt must be this one."""
    chat: bool = False
    """The last user message is the prompt's input."""
    flow: Annotated[str | None, Rules(max_length=1000, changes_answer=False)] = None
    flow_budget: Annotated[str | None, Rules(changes_answer=False)] = None
    """A decimal amount."""
    asked_at: Annotated[float | None, Rules(changes_answer=False)] = None
    """When the request was made, if it waited somewhere before its workflow started."""
    instructions: str | None = None
    """Follows the scene's system section, in this call and its tool rounds. Empty ends them."""
    flow_is_tenants_own: Annotated[bool, Rules(changes_answer=False)] = False
    """The flow's budget is apart from that of any other tenant's flow of the same name."""
    texts: list[str] = field(default_factory=list)
    """For a scene that makes embeddings, in place of an input."""
    dimensions: int | None = None
    part_of: Label = None
    """The hash of the whole list that the texts are from."""


SentCall = Annotated[dict[str, Any], CallRequest]
"""A request as it was sent. Reading it as a class would drop the fields of a later release."""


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


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON, as the model wrote it."""
    problem: str | None = None
    """Set if there is no such tool, or the arguments do not fit its schema."""
    extra_content: dict[str, Any] | None = field(default=None, hash=False)
    """Such as Gemini's signature. A caller that keeps its own history sends it back."""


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
    """Set when the idempotency key has been answered before."""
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


@dataclass(frozen=True)
class ChildState:
    """What a flow has found out about a call that no worker has ended."""

    answer: Answer | None = None
    overdue_call_id: str | None = None
    seconds_until_overdue: float | None = None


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


@dataclass(frozen=True)
class BatchRequest:
    batch_id: str
    concurrency: int
    off_peak: bool = False


SentBatch = Annotated[dict[str, Any], BatchRequest]


@dataclass(frozen=True)
class BatchLine:
    number: int
    request: SentCall


@dataclass(frozen=True)
class BatchPage:
    lines: list[BatchLine]
    opens_at: float = 0
    """Unix time, as is the next. Between the two, lines may be started."""
    closes_at: float | None = None


@dataclass(frozen=True)
class BatchOutcome:
    batch_id: str
    number: int
    call_id: str | None
    error: str | None = None
    message: str | None = None


@dataclass(frozen=True)
class ListRequest:
    """Texts to embed, which may be more than one request to the provider takes."""

    call: CallRequest
    with_vectors: bool = False


@dataclass(frozen=True)
class Division:
    starts: list[int]
    """The index of each part's first text."""
    deadline_seconds: float


@dataclass(frozen=True)
class VectorCursor:
    call_ids: list[str]
    skipped_bytes: int = 0
    """Of the first call's vectors."""


@dataclass(frozen=True)
class VectorPage:
    base64: str
    dimensions: int
    calls_done: int
    skipped_bytes: int = 0
    """For the next cursor."""


def without_defaults(value: Any) -> Any:
    """Return a request as JSON's types, without the fields that are at their defaults.

    An older worker refuses a field that it does not know, so none is sent without need.
    """
    if isinstance(value, list):
        return [without_defaults(item) if is_dataclass(item) else item for item in value]
    if not is_dataclass(value):
        return value
    given = ((each, getattr(value, each.name)) for each in fields(value))
    return {each.name: without_defaults(v) for each, v in given if v != _default_of(each)}


def _default_of(each: Field[Any]) -> Any:
    return each.default if each.default_factory is MISSING else each.default_factory()


def memo_of(request: CallRequest) -> dict[str, str] | None:
    return {TENANT_MEMO: request.tenant} if request.tenant else None


def timeout_of(request: CallRequest) -> timedelta | None:
    """Return the workflow's timeout, which is a little after the call's deadline.

    A worker ends a call at its deadline and closes its rows. This timeout is for when none runs.
    """
    return timedelta(seconds=request.deadline_seconds + 10) if request.deadline_seconds else None


def call_id_of(workflow_id: str, run_id: str) -> str:
    """Return a call's id. A workflow id may be used again, but each run is a separate call."""
    return f"{workflow_id}.{run_id[-6:]}"


def workflow_id_of(call_id: str) -> str:
    return call_id.rpartition(".")[0] or call_id
