"""The `agents` of scenecall.yaml, as far as they can be checked without importing their tools."""

import re
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, SerializeAsAny

from scenecall.helpers.money import MAX_AMOUNT
from scenecall.helpers.yamltext import KeyPath, Section
from scenecall.wire import MAX_AGENT_DEPTH, AgentRequest, AgentTool

Problem = tuple[KeyPath, str]

_IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


def _import_path(text: str) -> str:
    if not _IMPORT_PATH.fullmatch(text):
        raise ValueError("write it as module:function, such as activities.orders:find_order")
    return text


def _approval(given: Any) -> Any:
    if isinstance(given, str) and _IMPORT_PATH.fullmatch(given):
        return given
    if not isinstance(given, bool | dict) or given == {}:
        raise ValueError(
            "give true, false, a rule such as {amount: {exclusiveMinimum: 100}}, "
            "or an activity as module:function"
        )
    return given


Approval = Annotated[bool | dict[str, Any] | str, PlainValidator(_approval)]
ImportPath = Annotated[str, AfterValidator(_import_path)]
Reference = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
Seconds = Annotated[float, Field(gt=0, le=3650 * 86_400)]


class ToolConfig(Section):
    """What every kind of tool takes."""

    approval: Any = False
    """Which uses a person must approve. Give `true` for all, a mapping of arguments to JSON
    Schemas, or an activity as `module:function`. See docs/tools.md."""
    task_queue: str | None = Field(None, min_length=1, max_length=200)
    """The task queue on which the tool runs. Default: the agent's."""


class CodeToolConfig(ToolConfig):
    approval: Approval = False
    run: ImportPath
    """An activity or a workflow class, as `module:name`."""
    timeout_seconds: Seconds | None = None
    """The tool's time limit. Default: 60 for each attempt of an activity, and none for a
    workflow."""
    attempts: int = Field(AgentTool.attempts, ge=1, le=100)
    """How often an activity is tried."""
    activities: list[ImportPath] = Field(default_factory=list)
    """The activities that a workflow uses, as `module:function`. Workers serve them with it."""


class ChildToolConfig(ToolConfig):
    approval: Approval = False
    name: str | None = None
    """The name that the model sees. Default: the name of the scene or the agent."""
    input: dict[str, Any] | None = None
    """A JSON Schema for the tool's arguments. A prompt with several inputs needs it."""


class SceneToolConfig(ChildToolConfig):
    scene: Reference
    """The chat scene to call, once for each use."""
    description: str
    """Tells the model what the tool does."""


class AgentToolConfig(ChildToolConfig):
    agent: Reference
    """Another declared agent."""
    description: str | None = None
    """Tells the model what the tool does. Default: that agent's `description`."""


class McpToolConfig(ToolConfig):
    mcp: Reference
    """A server under `mcp_servers`."""
    approval: bool | list[str] | dict[str, Approval] = False
    """Which uses a person must approve. Give `true` for all, a list of tools, or a mapping of
    tools to their own rules."""
    only: list[str] | None = None
    """The tools to take, by the server's own names. Default: all of them."""
    prefix: str = ""
    """Goes before each tool's name."""
    timeout_seconds: Seconds = AgentTool.timeout_seconds
    """The time limit for each attempt."""
    attempts: int = Field(AgentTool.attempts, ge=1, le=100)
    """How often a tool is tried. Give 1 for tools that are not safe to repeat."""


TOOL_KINDS: dict[str, type[ToolConfig]] = {
    "run": CodeToolConfig,
    "scene": SceneToolConfig,
    "agent": AgentToolConfig,
    "mcp": McpToolConfig,
}
"""By the key that names what is run. `client/declared_agents.py` makes a tool of each."""


def _tool(given: Any) -> ToolConfig:
    if isinstance(given, str):
        return CodeToolConfig(run=_import_path(given))
    kinds = [kind for key, kind in TOOL_KINDS.items() if isinstance(given, dict) and key in given]
    if len(kinds) != 1:
        raise ValueError(f"give module:function, or a mapping with one of: {', '.join(TOOL_KINDS)}")
    return kinds[0].model_validate(given)


class AgentConfig(Section):
    scene: Reference
    """The chat scene, under `scenes`, that the agent calls at each step."""
    description: str | None = None
    """Shown in the list of agents, and to a model that has this agent as a tool."""
    tools: list[SerializeAsAny[Annotated[ToolConfig, BeforeValidator(_tool)]]] = Field(
        default_factory=list
    )
    """Each tool is a mapping with one of the keys `run`, `scene`, `agent` and `mcp`. A plain
    `module:function` is short for `{run: module:function}`."""
    keep_open: bool = False
    """Whether the agent waits for the next message after each answer."""
    max_steps: int = Field(AgentRequest.max_steps, ge=1, le=100_000)
    """The most calls of the scene, from one question to its answer."""
    approval_timeout_seconds: Seconds = AgentRequest.approval_timeout_seconds
    """How long an approval may wait. Then the model is told that no one approved."""
    idle_timeout_seconds: Seconds = AgentRequest.idle_timeout_seconds
    """How long an open agent waits for a message before it ends."""
    flow_budget: Decimal | None = Field(None, ge=0, le=MAX_AMOUNT)
    """A cap for the agent's flow, over all of its turns."""
    http: bool = True
    """Whether a tenant's token may start the agent."""
    tenant_approves: bool = False
    """Whether a tenant's token may approve the tools of its own agent. See
    docs/agents-http.md#who-may-approve."""


def agent_problems(
    agents: Mapping[str, AgentConfig], chat_scenes: Collection[str], store_messages: bool
) -> list[Problem]:
    problems = []
    for name, agent in agents.items():
        if agent.keep_open and not store_messages:
            problems.append((["agents", name, "keep_open"], "it needs privacy.store_messages"))
    found = [*problems, *_dead_references(agents, chat_scenes)]
    return found or list(_nesting_problems(agents)) or list(_ways_round_approvals(agents))


def _dead_references(
    agents: Mapping[str, AgentConfig], chat_scenes: Collection[str]
) -> Iterator[Problem]:
    for name, agent in agents.items():
        scenes: list[tuple[KeyPath, str]] = [(["agents", name, "scene"], agent.scene)]
        for index, tool in enumerate(agent.tools):
            if isinstance(tool, SceneToolConfig):
                scenes.append((["agents", name, "tools", index, "scene"], tool.scene))
        for place, scene in scenes:
            if scene not in chat_scenes:
                yield place, f"`scenes` has no chat scene '{scene}'"
        for place, tool in _agents_below(name, agent):
            if tool.agent not in agents:
                yield (
                    place,
                    f"there is no agent '{tool.agent}'. The agents are: {', '.join(agents)}",
                )
            elif not (tool.description or agents[tool.agent].description):
                yield place, f"give it, or agent '{tool.agent}', a description for the model"


def _nesting_problems(agents: Mapping[str, AgentConfig]) -> Iterator[Problem]:
    """Yield the first cycle, or the first chain of agents that is too long."""
    chains = {name: [name] for name in agents}  # One way to each agent, a level deeper each round.
    while chains:
        deeper = {}
        for name, chain in chains.items():
            for place, tool in _agents_below(name, agents[name]):
                deeper[tool.agent] = longer = [*chain, tool.agent]
                if tool.agent in chain:
                    yield place, f"an agent cannot be its own tool: {' > '.join(longer)}"
                    return
                if len(chain) > MAX_AGENT_DEPTH:
                    yield place, f"agents nest only {MAX_AGENT_DEPTH} deep: {' > '.join(longer)}"
                    return
        chains = deeper


def _ways_round_approvals(agents: Mapping[str, AgentConfig]) -> Iterator[Problem]:
    for name, agent in agents.items():
        for place, tool in _agents_below(name, agent):
            below = agents[tool.agent]
            if tool.approval and "http" not in below.model_fields_set:
                problem = f"a tenant could start '{tool.agent}' itself, with no approval."
                yield place, f"{problem} Give that agent `http: false`, or `http: true` to allow it"
            if agent.tenant_approves and not below.tenant_approves and _asks(agents, below):
                problem = f"'{name}' has tenant_approves, which would cover the tools of"
                yield place, f"{problem} '{tool.agent}'. Set it on both agents, or on neither"


def _asks(agents: Mapping[str, AgentConfig], agent: AgentConfig) -> bool:
    """Return whether the agent, or any below it, has a tool that may need approval."""
    return any(
        tool.approval or (isinstance(tool, AgentToolConfig) and _asks(agents, agents[tool.agent]))
        for tool in agent.tools
    )


def _agents_below(name: str, agent: AgentConfig) -> Iterator[tuple[KeyPath, AgentToolConfig]]:
    for index, tool in enumerate(agent.tools):
        if isinstance(tool, AgentToolConfig):
            yield ["agents", name, "tools", index, "agent"], tool
