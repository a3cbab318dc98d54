"""What a caller asks for."""

import functools
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from datetime import timedelta
from typing import Annotated, Any

from scenecall.wire.names import TENANT_MEMO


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
    agent_key: Annotated[str | None, Rules(max_length=1100, changes_answer=False)] = None
    """Of the agent whose step this is. Only a step's conversation is compacted."""
    follow_ups: list[str] = field(default_factory=list)
    """What users have sent to the agent since its last answer. These go last."""
    summary: Annotated[str | None, Rules(max_length=300)] = None
    """The call that has summarised the older part of this step's conversation."""


SentCall = Annotated[dict[str, Any], CallRequest]
"""A request as it was sent. Reading it as a class would drop the fields of a later release."""


def without_defaults(value: Any) -> Any:
    """Return a request as JSON's types, without the fields that are at their defaults.

    An older worker refuses a field that it does not know, so none is sent without need.
    """
    if isinstance(value, list):
        return [without_defaults(item) if is_dataclass(item) else item for item in value]
    if not is_dataclass(value):
        return value
    return {name: without_defaults(given) for name, given in set_fields(value).items()}


def set_fields(value: Any) -> dict[str, Any]:
    """Return the fields of a dataclass that are not at their defaults."""
    given, defaults = vars(value), _defaults_of(value.__class__)
    return {name: given[name] for name, default in defaults if given[name] != default}


@functools.cache
def _defaults_of(kind: Any) -> list[tuple[str, Any]]:
    return [
        (each.name, each.default if each.default_factory is MISSING else each.default_factory())
        for each in fields(kind)
    ]


def memo_of(request: CallRequest) -> dict[str, str] | None:
    return {TENANT_MEMO: request.tenant} if request.tenant else None


def timeout_of(request: CallRequest) -> timedelta | None:
    """Return the workflow's timeout, which is a little after the call's deadline.

    A worker ends a call at its deadline and closes its rows. This timeout is for when none runs.
    """
    return timedelta(seconds=request.deadline_seconds + 10) if request.deadline_seconds else None
