"""OpenAI's chat request, as the options of a scene call."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from scenecall.contract.options import CallOptions
from scenecall.project.scenes import Scene
from scenecall.server.openai_api import parameters
from scenecall.server.openai_api.parameters import NamedSchema, SharedParameters, Strict
from scenecall.server.problems import UnsupportedParameter

# Stock clients add these to an answer, which callers then send back as history.
_ECHOED = {"parsed", "parsed_arguments", "index", "annotations", "refusal"}
_CACHE_HINTS = {"prompt_cache_breakpoint", "cache_control"}


class ResponseFormat(Strict):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None


class FunctionName(Strict):
    name: str


class NamedTool(Strict):
    type: Literal["function"]
    function: FunctionName


class ToolSubset(Strict):
    mode: Literal["auto", "required"]
    tools: list[dict[str, Any]]


class AllowedTools(Strict):
    type: Literal["allowed_tools"]
    allowed_tools: ToolSubset


class ChatRequest(SharedParameters):
    NEUTRAL: ClassVar[dict[str, list[Any]]] = SharedParameters.NEUTRAL | {
        "n": [1],
        "frequency_penalty": [0],
        "presence_penalty": [0],
        "logprobs": [False],
        "logit_bias": [{}],
        "modalities": [["text"]],
        "verbosity": ["medium"],
    }

    messages: list[dict[str, Any]] = Field(
        default_factory=list, examples=[[{"role": "user", "content": "你好"}]]
    )
    input: dict[str, Any] | None = Field(
        None, description="The prompt's values. Without it, the last user message is its input."
    )
    conversation: str | None = None
    tool_choice: Literal["auto", "none", "required"] | NamedTool | AllowedTools | None = None
    response_format: ResponseFormat = ResponseFormat(type="text")
    stop: str | list[str] | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    seed: int | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    reasoning_effort: str | None = None
    prediction: dict[str, Any] | None = Field(None, description="Ignored: it only saves time.")

    def options(self, scene: Scene) -> CallOptions:
        parameters.require_scenes_effort(scene, "reasoning_effort", self.reasoning_effort)
        cap = self.max_tokens if self.max_completion_tokens is None else self.max_completion_tokens
        stop = [self.stop] if isinstance(self.stop, str) else self.stop
        wanted = self.response_format
        if wanted.type == "json_schema" and wanted.json_schema is None:
            raise UnsupportedParameter("response_format.json_schema", "it is missing.")
        return {
            **self.shared_options(stop=stop, max_output_tokens=cap),
            **self._tool_options(),
            "messages": [_message(scene, n, message) for n, message in enumerate(self.messages)],
            "chat": self.input is None,
            "conversation": self.conversation,
            "output_schema": parameters.schema_for(scene, wanted.type, wanted.json_schema),
            "seed": self.seed,
            "frequency_penalty": self.frequency_penalty,
            "presence_penalty": self.presence_penalty,
        }

    def _tool_options(self) -> CallOptions:
        choice = self.tool_choice
        if isinstance(choice, AllowedTools):
            tools = parameters.function_tools(self.tools, choice.allowed_tools.tools)
            return {"tools": tools, "tool_choice": choice.allowed_tools.mode}
        name = choice.function.name if isinstance(choice, NamedTool) else choice
        return {"tools": parameters.function_tools(self.tools), "tool_choice": name}


def _message(scene: Scene, number: int, message: dict[str, Any]) -> dict[str, Any]:
    if message.get("role") in ("system", "developer"):
        parameters.require_caller_system(scene, f"messages.{number}.role")
    kept = _without_echoes(message)
    if message.get("role") == "tool":
        kept.pop("name", None)
    if message.get("role") == "assistant" and not kept.get("tool_calls"):
        kept.setdefault("content", message.get("refusal") or "")
    if isinstance(calls := kept.get("tool_calls"), list):
        kept["tool_calls"] = [_without_echoes(call) for call in calls]
    if isinstance(parts := kept.get("content"), list):
        kept["content"] = [_part(part) for part in parts]
    return dict(kept)


def _part(part: Any) -> Any:
    if isinstance(part, dict) and part.get("type") == "refusal":
        return {"type": "text", "text": part.get("refusal")}
    return _without_echoes(part)


def _without_echoes(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    unused = _ECHOED | _CACHE_HINTS
    kept = {key: item for key, item in value.items() if item is not None and key not in unused}
    return kept | {"function": _without_echoes(kept["function"])} if "function" in kept else kept
