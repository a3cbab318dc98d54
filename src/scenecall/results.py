"""What a caller asks with, and what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any, Generic, TypedDict, TypeVar

from pydantic import BaseModel, PydanticUserError, ValidationError

from scenecall import requests, schemas
from scenecall.answers import parse_json
from scenecall.errors import InvalidInput, InvalidOutput
from scenecall.money import from_nanos
from scenecall.wire import Answer, CallRequest

Output = TypeVar("Output")
Model = TypeVar("Model", bound=BaseModel)
Input = Mapping[str, Any] | BaseModel | None


class CallOptions(TypedDict, total=False):
    key: str | None
    """Calls with one key, within a tenant, share one answer."""
    deadline: float | timedelta | None
    """Seconds for the whole call. It can shorten the scene's deadline, never extend it."""
    messages: Sequence[Mapping[str, Any]] | None
    """Earlier user and assistant turns. They go after the system prefix."""
    output_schema: dict[str, Any] | None
    tenant: str | None
    user: str | None
    tags: Mapping[str, str] | None
    variant: str | None
    model: str | None
    """A route, or a name in `model_aliases`, in place of the scene's routes."""
    config: Mapping[str, Any] | None
    """`temperature`, `top_p`, `stop`, or a lower `max_output_tokens`."""
    context: Mapping[str, Any] | None
    """What a .prompt file reads as `{{@name}}`."""


@dataclass(frozen=True)
class CallResult(Generic[Output]):
    text: str
    output: Output
    """The parsed JSON, or an instance of `output_type`. None for a scene with no schema."""
    call_id: str
    cost: Decimal
    """Of every attempt, the failed ones too."""
    currency: str
    provider: str
    model: str
    attempts: int
    """The call's rows in `ob_ai_call`."""
    prompt_id: str
    prompt_version: str
    variant: str | None
    truncated: bool
    """The text was cut at the scene's output cap."""
    served_model: str | None
    filing_number: str | None
    input_tokens: int | None
    """Of the attempt that answered, as are the next two. None if it reported no usage."""
    cached_input_tokens: int | None
    output_tokens: int | None
    simulated: bool = False


def build_request(
    scene: str, input: Input, output_type: type[BaseModel] | None, options: CallOptions
) -> CallRequest:
    if unknown := options.keys() - CallOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    schema = options.get("output_schema")
    if output_type is not None and schema is not None:
        raise InvalidInput("Give output_type or output_schema, not both.")
    if not (output_type is None or _is_model(output_type)) or not isinstance(schema, dict | None):
        raise InvalidInput("output_type is a pydantic model class, and output_schema a dict.")
    try:
        source = output_type or schema
        schema_text = None if source is None else schemas.schema_text(source)
    except (ValueError, TypeError, PydanticUserError) as error:
        raise InvalidInput(f"The output schema cannot be written as JSON: {error}") from None
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    deadline = given.pop("deadline", None)
    given |= {
        "input": {} if input is None else input,
        "output_schema": schema_text,
        "output_model": output_type.__name__ if output_type else None,
        "deadline_seconds": deadline.total_seconds()
        if isinstance(deadline, timedelta)
        else deadline,
    }
    return requests.checked(CallRequest(scene, **given))


def _is_model(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, BaseModel)


def build_result(
    answer: Answer, output_type: type[BaseModel] | None, simulated: bool = False
) -> CallResult[Any]:
    return CallResult(
        text=answer.text,
        output=_output(answer, output_type),
        call_id=answer.call_id,
        cost=from_nanos(answer.cost_nanos),
        currency=answer.currency,
        provider=answer.provider,
        model=answer.model,
        attempts=answer.attempts,
        prompt_id=answer.prompt_id,
        prompt_version=answer.prompt_version,
        variant=answer.variant,
        truncated=answer.truncated,
        served_model=answer.served_model,
        filing_number=answer.filing_number,
        input_tokens=answer.input_tokens,
        cached_input_tokens=answer.cached_input_tokens,
        output_tokens=answer.output_tokens,
        simulated=simulated,
    )


def _output(answer: Answer, output_type: type[BaseModel] | None) -> Any:
    text = answer.text[slice(*answer.output_span)] if answer.output_span else answer.text
    if output_type is None:
        return parse_json(text) if answer.output_span else None
    try:
        return output_type.model_validate_json(text)
    except ValidationError as problems:
        error = InvalidOutput(
            f"The answer failed {output_type.__name__}'s own validation: "
            f"{'; '.join(schemas.model_problems(problems))}. The worker checked only its JSON "
            "Schema, so it did not re-ask. To have it run the validators, register the model "
            "there with scenecall.register_schema."
        )
        error.call_id, error.cost = answer.call_id, from_nanos(answer.cost_nanos)
        raise error from problems
