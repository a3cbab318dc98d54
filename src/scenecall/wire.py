"""The names and values that pass through Temporal.

All of this is stored in workflow histories. Add fields with defaults; never rename or remove
one. Fields hold only JSON's own types, so that any data converter can carry them.
"""

from dataclasses import dataclass, field
from typing import Any

SCENE_CALL = "SceneCall"
PLAN = "scenecall.plan"
GATE = "scenecall.gate"
ATTEMPT = "scenecall.attempt"
CLOSE = "scenecall.close"

DEFAULT_TASK_QUEUE = "scenecall"
MAX_DEADLINE_SECONDS = 86_400
MAX_PAYLOAD_BYTES = 1_500_000
"""Temporal refuses a payload over 2 MiB; the rest is left for a codec to use."""


@dataclass(frozen=True)
class CallRequest:
    scene: str
    input: dict[str, Any] = field(default_factory=dict)
    messages: list[dict[str, Any]] = field(default_factory=list)
    output_schema: str | None = None
    """As JSON text, because converters reorder the keys of an object."""
    output_model: str | None = None
    """The class name of the pydantic model that `output_schema` came from."""
    key: str | None = None
    deadline_seconds: float | None = None
    tenant: str | None = None
    user: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    variant: str | None = None
    model: str | None = None
    config: dict[str, Any] = field(default_factory=dict)
    context: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Call:
    """A request, and what only its workflow knows."""

    request: CallRequest
    call_id: str
    started_at: float
    parent_flow: str | None = None
    root_flow: str | None = None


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


@dataclass(frozen=True)
class Step:
    """One request to get answered: a route's first, or one of its re-asks."""

    plan: Plan
    route_index: int
    reask: int

    @property
    def route(self) -> str:
        return self.plan.routes[self.route_index]

    @property
    def reason(self) -> str:
        return "re-ask" if self.reask else "failover" if self.route_index else "first"


@dataclass(frozen=True)
class Ending:
    """A call that has ended with no answer."""

    plan: Plan
    error: str


def call_id_of(workflow_id: str, run_id: str) -> str:
    """A workflow id may be used again, but each run is a call of its own."""
    return f"{workflow_id}.{run_id[-6:]}"


def workflow_id_of(call_id: str) -> str:
    return call_id.rpartition(".")[0] or call_id
