"""What comes back from a call."""

import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from scenecall.content import schemas
from scenecall.content.answers import parse_json
from scenecall.errors import InvalidOutput
from scenecall.helpers.money import from_nanos
from scenecall.wire import Answer, ToolCall

Output = TypeVar("Output")
Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class CallResult(Generic[Output]):
    text: str
    output: Output
    """The parsed JSON, or an instance of `output_type`. None for a scene with no schema."""
    call_id: str
    cost: Decimal
    """The cost of every attempt, including the failed ones."""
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
    tool_calls: list[ToolCall]
    """If there are any, `output` is None: send their results to get the answer."""
    conversation: str
    """Pass this to a later call, to continue from this answer."""
    steps: int
    """How many calls an agent made."""
    simulated: bool = False
    reasoning_tokens: int = 0
    """Part of `output_tokens`."""
    cache_write_tokens: int = 0
    """Part of `input_tokens`."""
    shared: bool = False
    """An equal request bought this answer, so it used no tokens."""


@dataclass(frozen=True)
class StreamEvent:
    kind: Literal["text", "reset", "result"]
    """After a reset, the text so far is void: another attempt is starting."""
    offset: int
    """Pass the last one seen to `events`, to go on from there."""
    attempt: int
    text: str = ""
    result: CallResult[Any] | None = None


def build_result(
    answer: Answer, output_type: type[BaseModel] | None, simulated: bool = False
) -> CallResult[Any]:
    return CallResult(
        text=answer.text,
        output=None if answer.tool_calls else _output(answer, output_type),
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
        tool_calls=answer.tool_calls,
        conversation=answer.call_id,
        steps=answer.steps,
        simulated=simulated,
        reasoning_tokens=answer.reasoning_tokens,
        cache_write_tokens=answer.cache_write_tokens,
        shared=answer.shared,
    )


def _output(answer: Answer, output_type: type[BaseModel] | None) -> Any:
    text = answer.text[slice(*answer.output_span)] if answer.output_span else answer.text
    if answer.output_is_bare:
        text = json.dumps(text)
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
