"""What makes a request acceptable, and what makes two requests the same."""

import functools
import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal, Self, cast, get_type_hints

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PlainSerializer,
    TypeAdapter,
    ValidationError,
    create_model,
    field_validator,
    model_serializer,
    model_validator,
)
from pydantic_core import to_jsonable_python

from scenecall.content.genkit import in_openai_shape
from scenecall.content.messages import Message, content_of
from scenecall.content.vectors import MAX_DIMENSIONS
from scenecall.errors import InvalidInput, UnknownScene
from scenecall.helpers.money import MAX_AMOUNT, format_amount
from scenecall.helpers.text import NAME, NAME_RULE, canonical_json, digest, shorten, storable_json
from scenecall.wire import (
    MAX_DEADLINE_SECONDS,
    MAX_PAYLOAD_BYTES,
    CallRequest,
    Rules,
    without_defaults,
)
from scenecall.wire.requests import set_fields

_Label = Annotated[str, Field(min_length=1, max_length=255)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Text(_Strict):
    type: Literal["text"]
    text: str


class _Url(_Strict):
    url: str
    detail: Literal["auto", "low", "high"] | None = None


class _Image(_Strict):
    type: Literal["image_url"]
    image_url: _Url


class _Function(_Strict):
    name: _Label
    arguments: str


class _ToolCall(_Strict):
    id: _Label
    type: Literal["function"] = "function"
    function: _Function
    extra_content: dict[str, JsonValue] | None = Field(None, exclude_if=lambda given: not given)


class _Message(_Strict):
    role: Literal["user", "assistant", "tool", "developer"]
    name: _Label | None = None
    content: str | list[Annotated[_Text | _Image, Field(discriminator="type")]] | None = None
    tool_calls: list[_ToolCall] | None = None
    tool_call_id: _Label | None = None
    reasoning_content: str | None = None

    @model_validator(mode="after")
    def _fits_its_role(self) -> Self:
        if self.content is None and not self.tool_calls:
            raise ValueError("a message needs content")
        if (self.role == "tool") != (self.tool_call_id is not None):
            raise ValueError("a tool's message needs a tool_call_id, and no other has one")
        if self.role != "assistant" and (self.tool_calls or self.reasoning_content):
            raise ValueError("only an assistant's message has tool calls or reasoning")
        if (
            self.role == "developer"
            and isinstance(self.content, list)
            and any(isinstance(part, _Image) for part in self.content)
        ):
            raise ValueError("a system message holds only text")
        return self

    @field_validator("role", mode="before")
    @classmethod
    def _other_names(cls, role: Any) -> Any:
        # Only the scene's own prefix has the role "system".
        return "assistant" if role == "model" else "developer" if role == "system" else role

    @model_serializer(mode="wrap")
    def _as_sent(self, serialize: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        given = {key: value for key, value in serialize(self).items() if value}
        message = {"role": self.role, "content": ""} | given
        if isinstance(self.content, list):
            parts = [part.model_dump(exclude_none=True) for part in self.content]
            message["content"] = content_of(parts, between="\n")
        return message


_Amount = Annotated[Decimal, Field(ge=0, le=MAX_AMOUNT), PlainSerializer(format_amount)]
_Penalty = Annotated[float | None, Field(ge=-2, le=2)]
_Tags = dict[_Label, Annotated[str, Field(max_length=1000)]]
_STRICTER_TYPES: dict[str, Any] = {
    "messages": list[_Message],
    "tags": Annotated[_Tags, Field(max_length=50)],
    "deadline_seconds": Annotated[float | None, Field(gt=0, le=MAX_DEADLINE_SECONDS)],
    "flow_budget": _Amount | None,
    "seed": Annotated[int | None, Field(ge=-(2**63), lt=2**63)],
    "texts": list[Annotated[str, Field(min_length=1)]],
    "dimensions": Annotated[int | None, Field(ge=1, le=MAX_DIMENSIONS, strict=True)],
    "frequency_penalty": _Penalty,
    "presence_penalty": _Penalty,
}
"""For the fields whose type on the wire says too little."""

_RULES = {
    name: getattr(hint, "__metadata__", [Rules()])[0]
    for name, hint in get_type_hints(CallRequest, include_extras=True).items()
}


def _validated_type(name: str, on_the_wire: Any) -> Any:
    if name in _STRICTER_TYPES:
        return _STRICTER_TYPES[name]
    if max_length := _RULES[name].max_length:
        return Annotated[on_the_wire, Field(min_length=1, max_length=max_length)]
    return dict[str, JsonValue] if on_the_wire == dict[str, Any] else on_the_wire


# It is given only the fields that a caller has set, so these defaults are never used.
_FIELDS: dict[str, Any] = {
    name: (_validated_type(name, hint), None) for name, hint in get_type_hints(CallRequest).items()
}
_ValidRequest = create_model("Request", __base__=_Strict, **_FIELDS)


def validate_request(request: CallRequest) -> CallRequest:
    """Return the request with plain, storable JSON values, or raise if it is invalid.

    Clients call this to fail early. Workers call it again, because they trust no client.
    """
    if not isinstance(request.scene, str) or not NAME.fullmatch(request.scene):
        name = shorten(repr(request.scene), 120)
        raise UnknownScene(f"There is no scene {name}: a scene's name is {NAME_RULE}.")
    try:
        given = storable_json(set_fields(request))
        # Dates, decimals, dataclasses and models become what they would be in JSON.
        plain = storable_json(to_jsonable_python(given))
        if isinstance(plain.get("messages"), list):
            plain["messages"] = in_openai_shape(plain["messages"])
        data = _ValidRequest.model_validate(plain).model_dump(include=set(plain))
        size = payload_size(without_defaults(valid := CallRequest(**data)))
    except ValidationError as error:
        raise InvalidInput(_first_problem(error)) from None
    except ValueError as error:
        raise InvalidInput(f"The request cannot be sent as JSON: {error}.") from None
    if size > MAX_PAYLOAD_BYTES:
        raise InvalidInput(
            f"The request is {size:,} bytes as JSON; the limit is {MAX_PAYLOAD_BYTES:,}."
        )
    return valid


def valid_field(sent: Mapping[str, Any], name: str) -> Any:
    """Return one field of a request that may be invalid, or None if that field is."""
    try:
        return _field_adapter(name).validate_python(storable_json(sent.get(name)))
    except ValueError:
        return None


@functools.cache
def _field_adapter(name: str) -> TypeAdapter[Any]:
    kind = _validated_type(name, get_type_hints(CallRequest)[name])
    return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False))


def messages_of(request: CallRequest) -> list[Message]:
    """Return the messages of a request that has passed `validate_request`."""
    return cast(list[Message], request.messages)


def valid_messages(messages: list[Any]) -> list[Message]:
    """Return earlier turns as a call would send them, or raise InvalidInput."""
    return messages_of(validate_request(CallRequest("any", messages=messages)))


def payload_size(value: Any) -> int:
    """Return the size in bytes that Temporal's default converter would write.

    That converter uses six bytes for a Chinese character.
    """
    return len(json.dumps(value, separators=(",", ":"), allow_nan=False))


def fingerprint(request: CallRequest) -> str:
    """Return a hash that is equal for requests that may share an answer.

    Fields that do not change the answer, such as tags and the deadline, are left out.
    """
    # Only what is set counts, so that a field added later leaves stored fingerprints valid.
    asked = {
        name: value
        for name, value in without_defaults(request).items()
        if value != "" and _RULES[name].changes_answer
    }
    return digest(canonical_json(asked))


def key_hash(request: CallRequest) -> str:
    """Return the hash of the request's idempotency key, which is scoped by tenant."""
    return digest(canonical_json([request.tenant, request.key]))


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = shorten(".".join(map(str, problem["loc"])), 120)
    return f"{place}: {problem['msg'].removeprefix('Value error, ')}."
