"""A caller's options, and the functions that build a request from them."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any, TypedDict

from pydantic import BaseModel, PydanticUserError

from scenecall.content import schemas
from scenecall.content.tools import AnyTool, tools_text
from scenecall.contract import requests
from scenecall.errors import InvalidInput
from scenecall.wire import CallRequest

Input = Mapping[str, Any] | BaseModel | None
"""The values that fill a prompt."""


class SharedOptions(TypedDict, total=False):
    """The keyword arguments that both calls and agents take."""

    deadline: float | timedelta | None
    """The time limit for one call, in seconds. It can shorten the scene's, but never extend it."""
    conversation: str | None
    """An earlier result's `conversation`, to continue from."""
    messages: Sequence[Mapping[str, Any]] | None
    """Earlier turns, in OpenAI's shape or Genkit's, or the results of tool calls. They go after
    the system section."""
    instructions: str | None
    """Text that follows the system section. The scene needs `caller_system: append`."""
    chat: bool
    """If true, give no input. The last user message fills the scene's `chat_variable`."""
    tools: Sequence[AnyTool] | None
    """The tools that the model may ask for."""
    tool_choice: str | None
    """`auto`, `none`, `required`, or a tool's name."""
    parallel_tool_calls: bool | None
    """If false, an answer has one tool call at most."""
    seed: int | None
    """Sent to the provider, which may ignore it."""
    frequency_penalty: float | None
    """Sent to the provider, which may ignore it."""
    presence_penalty: float | None
    """Sent to the provider, which may ignore it."""
    output_schema: dict[str, Any] | None
    """A JSON Schema for the answer, in place of the scene's. Give this or `output_type`."""
    tenant: str | None
    """The customer that the call is for. It is recorded on every row, and its caps apply."""
    user: str | None
    """The person that the call is for. It is recorded on every row, and that user's cap applies."""
    tags: Mapping[str, str] | None
    """Labels of your own, which are recorded on every row."""
    flow: str | None
    """The flow that pays. In a workflow, the default is the id of its root workflow."""
    flow_budget: Decimal | float | str | None
    """A cap for this and every later call of the flow. It can be lowered, but not raised."""
    flow_is_tenants_own: bool
    """Keep the flow's budget apart from that of other tenants' flows of the same name."""
    variant: str | None
    """The variant of a flat `.prompt` file to use."""
    model: str | None
    """A route, or a name in `model_aliases`, in place of the scene's routes."""
    config: Mapping[str, Any] | None
    """Sets `temperature`, `top_p`, `stop`, or a lower `max_output_tokens`."""
    context: Mapping[str, Any] | None
    """What a .prompt file reads as `{{@name}}`."""


class CallOptions(SharedOptions, total=False):
    """The keyword arguments of a call."""

    key: str | None
    """An idempotency key. Calls with the same key, within a tenant, share one answer."""
    stream: bool
    """Make the answer's text readable as it arrives, from the handle's `events`."""


def build_request(
    scene: str, input: Input, output_type: type[BaseModel] | None, options: CallOptions
) -> CallRequest:
    refuse_unknown(options, CallOptions)
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    given |= {
        "input": {} if input is None else input,
        "output_schema": _schema_text(output_type, options.get("output_schema")),
        "output_model": output_type.__name__ if output_type else None,
        "deadline_seconds": seconds_of(given.pop("deadline", None)),
        "tools": tools_text(given["tools"]) if given.get("tools") else None,
        "flow_budget": str(given["flow_budget"]) if "flow_budget" in given else None,
    }
    return requests.validate_request(CallRequest(scene, **given))


def refuse_unknown(options: Mapping[str, Any], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")


def seconds_of(duration: float | timedelta | None) -> float | None:
    return duration.total_seconds() if isinstance(duration, timedelta) else duration


def _schema_text(model: type[BaseModel] | None, schema: dict[str, Any] | None) -> str | None:
    if model is not None and schema is not None:
        raise InvalidInput("Give output_type or output_schema, not both.")
    is_model = isinstance(model, type) and issubclass(model, BaseModel)
    if not (model is None or is_model) or not isinstance(schema, dict | None):
        raise InvalidInput("output_type is a pydantic model class, and output_schema a dict.")
    try:
        source = model or schema
        return None if source is None else schemas.schema_text(source)
    except (ValueError, TypeError, PydanticUserError) as error:
        raise InvalidInput(f"The output schema cannot be written as JSON: {error}") from None
