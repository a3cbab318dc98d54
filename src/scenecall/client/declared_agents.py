"""Make the agents in scenecall.yaml into the options that `start_agent` takes."""

import contextlib
import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from scenecall.content.tools import AnyTool, ApprovalRule, Tool
from scenecall.contract.agent_tools import WorkflowTool, is_activity, is_workflow
from scenecall.contract.agents import AgentOptions, build_agent_request
from scenecall.contract.child_tools import SceneTool, SubAgent
from scenecall.contract.mcp_tools import McpTools
from scenecall.errors import ConfigError, InvalidInput, UnknownScene
from scenecall.helpers.text import read_text, shorten
from scenecall.helpers.yamltext import Document, KeyPath
from scenecall.project import Project
from scenecall.project.agent_config import (
    AgentConfig,
    AgentToolConfig,
    ChildToolConfig,
    CodeToolConfig,
    McpToolConfig,
    SceneToolConfig,
    ToolConfig,
)
from scenecall.project.config import Config
from scenecall.project.loading import make_importable

NAME_MEMO = "scenecall.declared_agent"


class DeclaredAgents:
    """An agent's tools are imported when it is first asked for."""

    def __init__(self, config: Config | None, config_path: Path) -> None:
        self.settings = config.agents if config else {}
        self._mcp_servers = config.mcp_servers if config else {}
        self._config_path = config_path
        self._tools: dict[str, list[AnyTool]] = {}
        self.code: list[tuple[KeyPath, Any, str | None]] = []
        """Each activity and workflow imported so far, with its place and its task queue."""

    def get(self, name: str) -> AgentConfig:
        if name not in self.settings:
            known = shorten(", ".join(self.settings) or "none", 500)
            raise UnknownScene(
                f"The config declares no agent '{shorten(name, 120)}'. Its agents are: {known}."
            )
        return self.settings[name]

    def options(self, name: str) -> AgentOptions:
        agent = self.get(name)
        return {
            "tools": self.tools(name),
            "keep_open": agent.keep_open,
            "max_steps": agent.max_steps,
            "approval_timeout": agent.approval_timeout_seconds,
            "idle_timeout": agent.idle_timeout_seconds,
            "flow_budget": agent.flow_budget,
        }

    def tools(self, name: str) -> list[AnyTool]:
        if name not in self._tools:
            tools = []
            for index, settings in enumerate(self.get(name).tools):
                place: KeyPath = ["agents", name, "tools", index]
                with self.located(place):
                    tools.append(tool := self._tool(settings, place))
                    build_agent_request("any", {}, None, {"tools": [tool]})
            self._tools[name] = tools
        return self._tools[name]

    def _tool(self, settings: ToolConfig, place: KeyPath) -> AnyTool:
        if isinstance(settings, McpToolConfig):
            return self._mcp_tools(settings, place)
        approval = self._rule(settings.approval, place, settings)
        shared: dict[str, Any] = {"approval": approval, "task_queue": settings.task_queue}
        match settings:
            case CodeToolConfig():
                return self._code_tool(settings, place, shared)
            case SceneToolConfig(scene=scene, description=description):
                return SceneTool(scene, description, settings.input, name=settings.name, **shared)
            case AgentToolConfig(agent=name):
                agent = self.get(name)
                return SubAgent(
                    scene=agent.scene,
                    description=settings.description or agent.description or "",
                    input=settings.input,
                    name=settings.name or name,
                    tools=self.tools(name),
                    max_steps=agent.max_steps,
                    **shared,
                )
        raise NotImplementedError(type(settings).__name__)

    def _rule(self, given: Any, place: KeyPath, tool: ToolConfig) -> ApprovalRule:
        is_activity_name = isinstance(given, str)
        rule: ApprovalRule = (
            self._import(given, [*place, "approval"], tool) if is_activity_name else given
        )
        return rule

    def _mcp_tools(self, settings: McpToolConfig, place: KeyPath) -> McpTools:
        # The workers of another task queue have a config of their own.
        if settings.mcp not in self._mcp_servers and settings.task_queue is None:
            raise self.error_at([*place, "mcp"], f"`mcp_servers` has no server '{settings.mcp}'")
        approval: Any = settings.approval
        if isinstance(approval, dict):
            approval = {name: self._rule(rule, place, settings) for name, rule in approval.items()}
        return McpTools(
            settings.mcp,
            only=settings.only,
            prefix=settings.prefix,
            approval=approval,
            timeout=timedelta(seconds=settings.timeout_seconds),
            attempts=settings.attempts,
            task_queue=settings.task_queue,
        )

    def _code_tool(
        self, settings: CodeToolConfig, place: KeyPath, shared: dict[str, Any]
    ) -> Tool | WorkflowTool:
        found = self._import(settings.run, [*place, "run"], settings)
        for index, path in enumerate(settings.activities):
            self._import(path, [*place, "activities", index], settings)
        tool: Tool | WorkflowTool
        if is_activity(found):
            tool = Tool(found, attempts=settings.attempts, **shared)
        elif "attempts" in settings.model_fields_set:
            raise InvalidInput("a workflow runs once, so it has no `attempts`")
        else:
            tool = WorkflowTool(found, **shared)
        seconds = settings.timeout_seconds
        return replace(tool, timeout=timedelta(seconds=seconds)) if seconds else tool

    def _import(self, path: str, place: KeyPath, tool: ToolConfig) -> Any:
        make_importable(self._config_path.parent)
        try:
            found = pkgutil.resolve_name(path)
        except (Exception, SystemExit) as error:
            problem = f"importing {path} raised {type(error).__name__}: {error}"
            raise self.error_at(place, problem) from error
        if not (is_activity(found) or is_workflow(found)):
            raise self.error_at(place, f"{path} has neither @activity.defn nor @workflow.defn")
        self.code.append((place, found, tool.task_queue))
        return found

    @contextlib.contextmanager
    def located(self, place: KeyPath) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            raise self.error_at(place, str(error)) from None

    def error_at(self, place: KeyPath, problem: str) -> ConfigError:
        path = self._config_path
        document = Document.parse(read_text(path) if path.exists() else "", str(path))
        return ConfigError(document.locate(place, problem))


def load_agents(project: Project) -> DeclaredAgents:
    """Import every agent's tools. Raise ConfigError with what is wrong in each agent."""
    agents, problems = DeclaredAgents(project.config, project.path), []
    for name, agent in agents.settings.items():
        try:
            with agents.located(["agents", name, "tools"]):
                build_agent_request(agent.scene, {}, None, agents.options(name))
            _require_inputs(project, agents, name)
        except ConfigError as error:
            problems.append(str(error))
    problems += map(str, _name_clashes(agents))
    if problems:
        raise ConfigError("\n".join(dict.fromkeys(problems)))
    return agents


def temporal_name(code: Any) -> tuple[str, str | None]:
    """Return whether this is an activity or a workflow, and the name that it is served under."""
    kind = "activity" if is_activity(code) else "workflow"
    return kind, getattr(code, f"__temporal_{kind}_definition").name


def _require_inputs(project: Project, agents: DeclaredAgents, name: str) -> None:
    both = zip(agents.get(name).tools, agents.tools(name), strict=True)
    for index, (settings, tool) in enumerate(both):
        if isinstance(settings, ChildToolConfig) and isinstance(tool, SceneTool):
            scene = project.scene(tool.scene)
            if settings.input is None and scene.chat_variable is None:
                raise agents.error_at(
                    ["agents", name, "tools", index],
                    f"scene '{scene.name}' has no single input for the model's request to fill. "
                    "Give the tool `input`, a JSON Schema, or the scene a chat_variable",
                )


def _name_clashes(agents: DeclaredAgents) -> Iterator[ConfigError]:
    first: dict[object, Any] = {}
    for place, code, queue in agents.code:
        kind, name = temporal_name(code)
        if (other := first.setdefault((kind, name, queue), code)) != code:
            problem = f"{other.__module__} has another {kind} named '{name}'. Rename one"
            yield agents.error_at(place, problem)
