"""A request to OpenAI's Responses API, as the options of a scene call."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from scenecall.contract.options import CallOptions
from scenecall.helpers.text import shorten
from scenecall.project.scenes import Scene
from scenecall.server.openai_api import parameters
from scenecall.server.openai_api.parameters import NamedSchema, SharedParameters, Strict
from scenecall.server.problems import UnsupportedParameter

ID_PREFIX = "resp_"
"""Some frameworks continue only from an id that begins so. The rest is the call's id."""

_TOOL_FIELDS = ("name", "description", "parameters", "strict")


class PlainFormat(Strict):
    type: Literal["text", "json_object"]


class SchemaFormat(NamedSchema):
    type: Literal["json_schema"]


class Text(Strict):
    format: PlainFormat | SchemaFormat = Field(PlainFormat(type="text"), discriminator="type")
    verbosity: Literal["medium"] | None = None


class Reasoning(Strict):
    effort: str | None = None
    summary: str | None = Field(None, description="Ignored: reasoning is not passed on.")
    generate_summary: str | None = None


class ToolChoice(Strict):
    type: str
    name: str | None = None
    mode: Literal["auto", "required"] = "auto"
    tools: list[dict[str, Any]] | None = None


class ResponsesRequest(SharedParameters):
    NEUTRAL: ClassVar[dict[str, list[Any]]] = SharedParameters.NEUTRAL | {
        "background": [False],
        "include": [[], ["reasoning.encrypted_content"]],
    }

    input: str | list[dict[str, Any]] = Field(default_factory=list, examples=["你好"])
    values: dict[str, Any] | None = Field(
        None, description="The prompt's values. Without them, the last user message is its input."
    )
    instructions: str | None = None
    previous_response_id: str | None = None
    tool_choice: Literal["auto", "none", "required"] | ToolChoice = "auto"
    text: Text = Text()
    reasoning: Reasoning = Reasoning()
    max_output_tokens: int | None = None
    truncation: Literal["auto", "disabled"] = Field(
        "disabled", description="Either way, an input over the scene's limit is refused."
    )

    def options(self, scene: Scene) -> CallOptions:
        parameters.require_scenes_effort(scene, "reasoning.effort", self.reasoning.effort)
        if self.instructions:
            parameters.require_caller_system(scene, "instructions")
        wanted, previous = self.text.format, self.previous_response_id
        named = wanted if isinstance(wanted, SchemaFormat) else None
        items = (
            [{"role": "user", "content": self.input}] if isinstance(self.input, str) else self.input
        )
        return {
            **self.shared_options(max_output_tokens=self.max_output_tokens),
            **self._tool_options(),
            # Empty text ends those of the previous response, which do not carry over.
            "instructions": self.instructions or ("" if previous else None),
            "messages": _messages(scene, items),
            "chat": self.values is None,
            "conversation": previous and previous.removeprefix(ID_PREFIX),
            "output_schema": parameters.schema_for(scene, wanted.type, named),
        }

    def _tool_options(self) -> CallOptions:
        choice, allowed = self.tool_choice, None
        if isinstance(choice, str):
            name: str = choice
        elif choice.type == "function" and choice.name:
            name = choice.name
        elif choice.type == "allowed_tools":
            name, allowed = choice.mode, choice.tools
        else:
            why = f"scenecall has no tool of the type '{shorten(choice.type, 60)}' with no name."
            raise UnsupportedParameter("tool_choice.type", why)
        tools = [
            {key: tool[key] for key in _TOOL_FIELDS if tool.get(key) is not None}
            for tool in parameters.function_tools(self.tools, allowed) or ()
        ]
        if name == "auto" and not tools and self.previous_response_id:
            name = "none"  # Tool results would bring back the tools of the response that asked.
        return {"tools": tools, "tool_choice": None if name == "auto" else name}


def _messages(scene: Scene, items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the input's items as chat messages. Their values are validated with the call."""
    messages: list[dict[str, Any]] = []
    for number, item in enumerate(items):
        place = f"input.{number}"
        match item.get("type") or ("message" if "role" in item else "item_reference"):
            case "message":
                if item.get("role") in ("system", "developer"):
                    parameters.require_caller_system(scene, f"{place}.role")
                content = _content(f"{place}.content", item.get("content"))
                message = {"role": item.get("role"), "content": content}
                if messages and "tool_calls" in messages[-1] and message["role"] == "assistant":
                    # Nothing may stand between a tool call and its result.
                    message["tool_calls"] = messages[-1].pop("tool_calls")
                    messages[-1:] = messages[-1:] if "content" in messages[-1] else []
                messages.append(message)
            case "function_call":
                if not messages or messages[-1]["role"] != "assistant":
                    messages.append({"role": "assistant"})
                messages[-1].setdefault("tool_calls", []).append(_tool_call(item))
            case "function_call_output":
                content = _content(f"{place}.output", item.get("output"))
                result = {"tool_call_id": item.get("call_id"), "content": content}
                messages.append({"role": "tool", **result})
            case "reasoning":
                continue  # We give none out, so it is another service's.
            case "item_reference":
                why = "send the item itself (`store: false`), or use previous_response_id."
                raise UnsupportedParameter(f"{place}.id", why)
            case other:
                why = f"scenecall takes no item of the type '{shorten(str(other), 60)}'."
                raise UnsupportedParameter(f"{place}.type", why)
    return messages


def _tool_call(item: dict[str, Any]) -> dict[str, Any]:
    function = {"name": item.get("name"), "arguments": item.get("arguments")}
    return {
        "id": item.get("call_id"),
        "function": function,
        "extra_content": item.get("extra_content"),
    }


def _content(place: str, content: Any) -> Any:
    if not isinstance(content, list):
        return content
    return [_part(f"{place}.{number}", part) for number, part in enumerate(content)]


def _part(place: str, part: Any) -> dict[str, Any]:
    match part:
        case {"type": "input_text" | "output_text" | "text", "text": text} | {"refusal": text}:
            return {"type": "text", "text": text}
        case {"type": "input_image", "image_url": str(url)}:
            detail = {"original": "high"}.get(str(part.get("detail")), part.get("detail"))
            image = {"url": url, "detail": None if detail == "auto" else detail}
            return {"type": "image_url", "image_url": image}
        case {"type": "input_image"}:
            raise UnsupportedParameter(
                f"{place}.image_url", "scenecall keeps no files. Give a URL."
            )
    kind = shorten(str(part.get("type") if isinstance(part, dict) else type(part).__name__), 60)
    raise UnsupportedParameter(f"{place}.type", f"scenecall takes text and images, not '{kind}'.")
