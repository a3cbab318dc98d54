"""OpenAI's chat request, as the options of a scene call."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from scenecall.contract.options import CallOptions
from scenecall.server.problems import UnsupportedParameter

# Frameworks send these unasked. At these values they ask for nothing.
_NEUTRAL: dict[str, Any] = {
    "n": 1,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "logprobs": False,
    "logit_bias": {},
    "store": False,
    "parallel_tool_calls": True,
}
# Stock clients add these to an answer, which callers then send back as history.
_ECHOED = {"parsed", "parsed_arguments", "index", "annotations", "refusal"}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class StreamOptions(_Strict):
    include_usage: bool = False


class NamedSchema(BaseModel):
    schema_: dict[str, Any] = Field(alias="schema")


class ResponseFormat(_Strict):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None


class FunctionName(_Strict):
    name: str


class NamedTool(_Strict):
    type: Literal["function"]
    function: FunctionName


class ChatRequest(_Strict):
    model: str = Field(description="A scene's name.", examples=["summarize"])
    messages: list[dict[str, Any]] = Field(
        default_factory=list, examples=[[{"role": "user", "content": "你好"}]]
    )
    input: dict[str, Any] | None = Field(
        None, description="The prompt's values. Without it, the last user message is its input."
    )
    conversation: str | None = None
    variant: str | None = None
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    tools: list[dict[str, Any]] | None = None
    tool_choice: Literal["auto", "none", "required"] | NamedTool | None = None
    response_format: ResponseFormat = ResponseFormat(type="text")
    temperature: float | None = None
    top_p: float | None = None
    stop: str | list[str] | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    user: str | None = None
    metadata: dict[str, str] | None = Field(None, description="Recorded as the call's tags.")

    @model_validator(mode="before")
    @classmethod
    def _drop_neutral_values(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        return {k: v for k, v in body.items() if v is not None and v != _NEUTRAL.get(k)}

    def options(self) -> CallOptions:
        cap = self.max_tokens if self.max_completion_tokens is None else self.max_completion_tokens
        stop = [self.stop] if isinstance(self.stop, str) else self.stop
        config = {"temperature": self.temperature, "top_p": self.top_p, "stop": stop}
        choice = self.tool_choice
        return {
            "messages": [_message(n, message) for n, message in enumerate(self.messages)],
            "chat": self.input is None,
            "conversation": self.conversation,
            "variant": self.variant,
            "tools": self.tools,
            "tool_choice": choice.function.name if isinstance(choice, NamedTool) else choice,
            "output_schema": self._output_schema(),
            "config": {
                k: v for k, v in (config | {"max_output_tokens": cap}).items() if v is not None
            },
            "user": self.user,
            "tags": self.metadata,
        }

    def _output_schema(self) -> dict[str, Any] | None:
        wanted = self.response_format
        if wanted.type != "json_schema":
            return {"type": "object"} if wanted.type == "json_object" else None
        if wanted.json_schema is None:
            raise UnsupportedParameter("response_format.json_schema", "it is missing.")
        return wanted.json_schema.schema_


def _message(number: int, message: dict[str, Any]) -> dict[str, Any]:
    if message.get("role") in ("system", "developer"):
        why = "the system message comes from the scene's prompt, and a caller cannot replace it."
        raise UnsupportedParameter(f"messages.{number}.role", why)
    kept = _without_echoes(message)
    if message.get("role") == "tool":
        kept.pop("name", None)
    if isinstance(calls := kept.get("tool_calls"), list):
        kept["tool_calls"] = [_without_echoes(call) for call in calls]
    return dict(kept)


def _without_echoes(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    kept = {key: item for key, item in value.items() if item is not None and key not in _ECHOED}
    return kept | {"function": _without_echoes(kept["function"])} if "function" in kept else kept
