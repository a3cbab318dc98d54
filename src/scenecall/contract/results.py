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
    """The answer of a call or an agent, with what it cost."""

    text: str
    """The answer, as text."""
    output: Output
    """The parsed JSON, or an instance of `output_type`. None for a scene with no schema."""
    call_id: str
    """The call's id, by which the ledger, `Scenes.handle` and `Scenes.feedback` know it."""
    cost: Decimal
    """The cost of every attempt, including the failed ones."""
    currency: str
    """The currency of `cost`."""
    provider: str
    """The provider that answered, by its name in the config."""
    model: str
    """The model that answered, as the route names it."""
    attempts: int
    """The number of the call's rows in `ob_ai_call`."""
    prompt_id: str
    """The prompt that was used."""
    prompt_version: str
    """The version of that prompt."""
    variant: str | None
    """The variant of that prompt, if any."""
    truncated: bool
    """Whether the text was cut at the scene's output cap."""
    served_model: str | None
    """The model that the provider says answered."""
    filing_number: str | None
    """The model's number in `filed_models`, if it has one."""
    input_tokens: int | None
    """The input tokens of the attempt that answered. None if it reported no usage."""
    cached_input_tokens: int | None
    """The part of `input_tokens` that was in the provider's cache."""
    output_tokens: int | None
    """The output tokens of the attempt that answered. None if it reported no usage."""
    tool_calls: list[ToolCall]
    """The tools that the model asks for. If there are any, `output` is None. Send their results
    to get the answer."""
    conversation: str
    """Pass this to a later call, to continue from this answer."""
    steps: int
    """How many calls an agent made."""
    simulated: bool = False
    """Whether the simulator answered."""
    reasoning_tokens: int = 0
    """The part of `output_tokens` that was reasoning."""
    cache_write_tokens: int = 0
    """The part of `input_tokens` that was written to the provider's cache."""
    shared: bool = False
    """Whether an equal request bought this answer. If so, this call used no tokens."""


@dataclass(frozen=True)
class StreamEvent:
    """One event of a streamed answer."""

    kind: Literal["text", "reset", "result"]
    """After a `reset`, discard the text so far, because another attempt is starting."""
    offset: int
    """The event's position. Pass the last one that you saw to `events`, to go on from there."""
    attempt: int
    """The number of the attempt that the event belongs to."""
    text: str = ""
    """The next piece of the answer, in a `text` event."""
    result: CallResult[Any] | None = None
    """The whole result, in the last event."""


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
