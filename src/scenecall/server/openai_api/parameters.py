"""The parameters that OpenAI's chat and responses requests have in common."""

from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from scenecall.contract.options import CallOptions
from scenecall.helpers.text import shorten
from scenecall.project.scenes import Scene
from scenecall.server.problems import UnsupportedParameter


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class StreamOptions(Strict):
    include_usage: bool = False
    include_obfuscation: bool | None = None


class NamedSchema(BaseModel):
    schema_: dict[str, Any] = Field(alias="schema")
    name: Any = None
    description: str | None = None

    def described(self) -> dict[str, Any]:
        """Return the schema with its description, which the model should read too."""
        own = self.schema_.get("description")
        texts = dict.fromkeys(text for text in (self.description, own) if isinstance(text, str))
        return (
            self.schema_ | {"description": "\n".join(texts)} if self.description else self.schema_
        )


class SharedParameters(Strict):
    NEUTRAL: ClassVar[dict[str, list[Any]]] = {
        "service_tier": ["auto", "default"],
        "top_logprobs": [0],
        "parallel_tool_calls": [True],
    }
    """Frameworks send these unasked. At these values they ask for nothing."""

    model: str = Field(description="A scene's name.", examples=["summarize"])
    variant: str | None = None
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    tools: list[dict[str, Any]] | None = None
    parallel_tool_calls: bool | None = None
    temperature: float | None = None
    top_p: float | None = None
    user: str | None = None
    safety_identifier: str | None = Field(None, description="The user, if `user` is not given.")
    metadata: dict[str, str] | None = Field(None, description="Recorded as the call's tags.")

    # These cannot change an answer. The scene's prefix and the project's retention do their work.
    store: bool | None = None
    prompt_cache_key: str | None = None
    prompt_cache_retention: str | None = None
    prompt_cache_options: dict[Literal["mode", "ttl"], str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_neutral_values(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        return {k: v for k, v in body.items() if v is not None and v not in cls.NEUTRAL.get(k, ())}

    def shared_options(self, **config: Any) -> CallOptions:
        config |= {"temperature": self.temperature, "top_p": self.top_p}
        return {
            "variant": self.variant,
            "parallel_tool_calls": self.parallel_tool_calls,
            "config": {name: value for name, value in config.items() if value is not None},
            "user": self.user or self.safety_identifier,
            "tags": self.metadata,
        }


def schema_for(scene: Scene, kind: str, named: NamedSchema | None) -> dict[str, Any] | None:
    """Return the output schema for a format. A scene's own asks for more than JSON mode."""
    if named is not None and kind == "json_schema":
        return named.described()
    return {"type": "object"} if kind == "json_object" and not scene.output_schema else None


def require_caller_system(scene: Scene, param: str) -> None:
    if why := scene.settings.why_no_caller_system(scene.name):
        raise UnsupportedParameter(param, why)


def require_scenes_effort(scene: Scene, param: str, effort: str | None) -> None:
    """Refuse a reasoning effort other than the scene's, on which its budget's hold depends."""
    own = ("medium",) if scene.settings.thinking else ("none", "minimal")
    if effort not in (None, *own):
        why = f"the scene's `thinking` decides this. Leave it out, or send '{own[0]}'."
        raise UnsupportedParameter(param, why)


def function_tools(
    tools: list[dict[str, Any]] | None, allowed: list[dict[str, Any]] | None = None
) -> list[dict[str, Any]] | None:
    """Return the tools that `allowed` names, or all. Refuse any that OpenAI itself would run."""
    for number, tool in enumerate(tools or ()):
        if (kind := tool.get("type", "function")) != "function":
            why = f"scenecall has no tool of the type '{shorten(str(kind), 60)}'. Use a function."
            raise UnsupportedParameter(f"tools.{number}.type", why)
    if allowed is None or tools is None:
        return tools
    names = list(map(_name_of, allowed))
    return [tool for tool in tools if _name_of(tool) in names]


def _name_of(tool: dict[str, Any]) -> Any:
    function = tool.get("function", tool)
    return function.get("name") if isinstance(function, dict) else None
