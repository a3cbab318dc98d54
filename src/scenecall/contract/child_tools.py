"""A scene or another agent as a tool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from scenecall import wire
from scenecall.content.tools import AnyTool, ApprovalRule
from scenecall.contract.agents import AgentOptions, build_agent_request
from scenecall.contract.options import build_request
from scenecall.wire import AgentRequest, AgentTool

_MESSAGE = {
    "type": "object",
    "properties": {"request": {"type": "string", "description": "What to ask, in full."}},
    "required": ["request"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class SceneTool:
    """One call of a scene as a tool. The model is given the answer's text."""

    scene: str
    """The scene to call."""
    description: str
    """Tells the model what the tool does."""
    input: type[BaseModel] | Mapping[str, Any] | None = None
    """The scene's inputs, as a pydantic model or a JSON Schema. A scene with only one input does
    not need this."""
    output_type: type[BaseModel] | None = None
    """A pydantic model that the scene's answer must fit."""
    name: str | None = None
    """The name that the model sees. Default: the scene's name."""
    approval: ApprovalRule = False
    """Which uses a person must approve."""
    task_queue: str | None = None
    """The task queue that serves the scene. Default: the agent's."""

    def definition(self) -> Mapping[str, Any]:
        """Internal. Return the tool as it is described to the model."""
        given = self.input or _MESSAGE
        return {
            "name": self.name or self.scene,
            "description": self.description,
            "parameters": dict(given) if isinstance(given, Mapping) else given.model_json_schema(),
        }

    def agent_tool(self) -> AgentTool:
        """Internal. Return the tool in the form that an agent's workflow carries."""
        call = build_request(self.scene, None, self.output_type, {})
        return replace(self._without_request(), scene=wire.without_defaults(call))

    def _without_request(self) -> AgentTool:
        definition = self.definition()
        properties = definition["parameters"].get("properties", {})
        return AgentTool(
            name=definition["name"],
            arguments=list(properties),
            defaults={k: v["default"] for k, v in properties.items() if _has_default(v)},
            task_queue=self.task_queue,
            takes_message=self.input is None,
        )


@dataclass(frozen=True, kw_only=True)
class SubAgent(SceneTool):
    """Another agent as a tool. It has a conversation of its own, and the model gets its answer."""

    tools: Sequence[AnyTool] = ()
    """The sub-agent's own tools."""
    max_steps: int = AgentRequest.max_steps
    """The most calls that the sub-agent may make."""

    def agent_tool(self) -> AgentTool:
        """Internal. Return the tool in the form that an agent's workflow carries."""
        options: AgentOptions = {"tools": self.tools, "max_steps": self.max_steps}
        agent = build_agent_request(self.scene, {}, self.output_type, options)
        return replace(self._without_request(), agent=wire.without_defaults(agent))


def _has_default(schema: Any) -> bool:
    return isinstance(schema, Mapping) and "default" in schema
